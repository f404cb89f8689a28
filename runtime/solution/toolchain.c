/* Importing PyTorch takes seconds, so Python is asked only where its packages lie, and the rest is
 * read from their files. */
#include "runtime/solution/toolchain.h"

#include <stdlib.h>
#include <string.h>

#include "einsum/support/files.h"
#include "einsum/support/json.h"
#include "einsum/support/process.h"
#include "einsum/support/store.h"
#include "solar/torch/fork_server.h"

static const struct {
    const char *setting, *names[2], *package;
} compilers[] = {
    [COMPILER_C] = {"SOL_CC", {"cc", "gcc"}, "the package gcc"},
    [COMPILER_CXX] = {"SOL_CXX", {"c++", "g++"}, "the package g++"},
    [COMPILER_CUDA] = {"SOL_NVCC",
                       {"nvcc", "/usr/local/cuda/bin/nvcc"},
                       "the CUDA Toolkit (package cuda-toolkit)"},
};

/* It is to run in another folder. Its own name is kept, since a wrapper may act on that. */
static const char *from_anywhere(Arena *arena, const char *program)
{
    return path_join(arena, path_absolute(arena, path_folder(arena, program)),
                     path_name(arena, program));
}

const char *compiler_find(Arena *arena, Compiler compiler, Diag *diag)
{
    const char *setting = compilers[compiler].setting, *const *names = compilers[compiler].names;
    const char *chosen = getenv(setting), *home = getenv("CUDA_HOME");
    bool is_chosen = chosen && *chosen;
    const char *found = process_find(arena, is_chosen ? chosen : names[0]);
    if (!found && !is_chosen && home && compiler == COMPILER_CUDA)
        found = process_find(arena, path_join(arena, home, "bin/nvcc"));
    if (!found && !is_chosen)
        found = process_find(arena, names[1]);
    if (!found)
        diag_error(diag, NOWHERE, "cannot find %s: install %s, or name the compiler in %s",
                   is_chosen ? chosen : names[0], compilers[compiler].package, setting);
    return found ? from_anywhere(arena, found) : NULL;
}

const char *program_prefix(Arena *arena, const char *program)
{
    return path_folder(arena, path_folder(arena, path_absolute(arena, program)));
}

/* An editable install is found by find_spec alone. */
static const char question[] =
    "import importlib.util, json, os, site, sys, sysconfig\n"
    "specs = [importlib.util.find_spec(name) for name in ('torch', 'tvm_ffi')]\n"
    "homes = [os.path.dirname(os.path.dirname(s.origin)) for s in specs if s and s.origin]\n"
    "user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []\n"
    "print('\\n' + json.dumps({'version': sys.version.split()[0], 'prefix': sys.prefix,\n"
    "    'base_prefix': sys.base_prefix, 'include': sysconfig.get_path('include', "
    "'posix_prefix'),\n"
    "    'folders': [p for p in sys.path + homes + user if os.path.isabs(p)]}), end='')\n";

Hash versions_hash(WordList paths, WordList variables)
{
    Hash hash = {0};
    for (int i = 0; i < paths.count; i++)
        hash_file_version(&hash, paths.items[i]);
    for (int i = 0; i < variables.count; i++) {
        const char *value = getenv(variables.items[i]);
        hash_string(&hash, value ? value : "");
    }
    return hash;
}

Digest files_version(WordList paths)
{
    Hash hash = versions_hash(paths, (WordList){0});
    return hash_digest(&hash);
}

static Python *read_answer(Arena *arena, const char *program, const Json *json)
{
    if (!json_get(json, "folders"))
        return NULL;
    Python *python = ARENA_NEW(arena, Python);
    *python = (Python){.program = program,
                       .version = json_get_string(json, "version", ""),
                       .prefix = json_get_string(json, "prefix", ""),
                       .base_prefix = json_get_string(json, "base_prefix", ""),
                       .include = json_get_string(json, "include", "")};
    JSON_EACH (item, json_get(json, "folders")) {
        if (json_is(item, JSON_STRING) && !words_have(python->folders, item->string))
            words_add(arena, &python->folders, item->string);
    }
    return python;
}

const Python *python_find(Arena *arena, Diag *diag)
{
    const char *program = python_program(arena);
    if (!program)
        return diag_fail_null(diag, NOWHERE,
                              "cannot find Python: install python3, or name it in SOL_PYTHON");
    program = from_anywhere(arena, program);
    Hash key = versions_hash(WORDS("/proc/self/exe", program),
                             WORDS("PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE", "PYENV_VERSION",
                                   "HOME", "PYTHONUSERBASE"));
    hash_string(&key, program);
    const char *entry = store_entry(arena, "python-folders", &key);
    const Json *stored = store_get(arena, entry);
    const Python *python = read_answer(arena, program, json_get(stored, "answer"));
    /* Installing or removing a package changes its folder's time. */
    if (python &&
        strcmp(files_version(python->folders).hex, json_get_string(stored, "digest", "")) == 0)
        return python;

    /* Not in the working folder, whose files could stand in for the modules above. */
    const char *argv[] = {program, "-c", question, NULL};
    ProcessResult run =
        process_run(arena, &(Command){.argv = argv, .folder = "/", .timeout_s = 60});
    const char *last_line = strrchr(run.output, '\n'), *answer = last_line ? last_line : "";
    const Source *source = source_from_text(arena, program, answer, strlen(answer));
    python = read_answer(arena, program, json_parse(arena, source, NULL));
    if (!python)
        return diag_fail_null(diag, NOWHERE,
                              "'%s' did not say where its packages are, and %s\n%.2000s", program,
                              run.summary, run.errors);
    Digest digest = files_version(python->folders);
    store_put(entry,
              arena_printf(arena, "{\"digest\": \"%s\", \"answer\": %s}", digest.hex, answer),
              NULL);
    return python;
}

const char *python_locate(Arena *arena, const Python *python, const char *path)
{
    for (int i = 0; python && i < python->folders.count; i++) {
        const char *found = path_join(arena, python->folders.items[i], path);
        if (path_is_file(found) || path_is_folder(found))
            return found;
    }
    return NULL;
}

/* A file's text from the marker on; or NULL. */
static const char *find_in_file(Arena *arena, const char *path, const char *marker)
{
    const Source *source = source_read(arena, path, NULL);
    return source ? strstr(source->text, marker) : NULL;
}

const char *package_standard(Arena *arena, const char *script, const char *before)
{
    const char *flag = find_in_file(arena, script, arena_printf(arena, "%s-std=c++", before));
    return flag ? arena_strndup(arena, flag + strlen(before), strlen("-std=c++20")) : "-std=c++20";
}

/* The string that a Python file assigns to a name; or NULL. */
static const char *assigned_string(Arena *arena, const char *path, const char *name)
{
    const char *line = find_in_file(arena, path, arena_printf(arena, "\n%s", name));
    const char *quote = line ? strpbrk(line + 1, "'\"\n") : NULL;
    if (!quote || *quote == '\n')
        return NULL;
    return arena_strndup(arena, quote + 1, strcspn(quote + 1, "'\"\n"));
}

const Torch *torch_find(Arena *arena, const Python *python, Diag *diag)
{
    const char *versions = python_locate(arena, python, "torch/version.py");
    if (!versions)
        return diag_fail_null(diag, NOWHERE,
                              "'%s' has no PyTorch: pip install torch, or set SOL_PYTHON",
                              python->program);
    Torch *torch = ARENA_NEW(arena, Torch);
    torch->folder = path_folder(arena, versions);
    const char *version = assigned_string(arena, versions, "__version__");
    torch->version = version ? version : "unknown";
    torch->cuda = assigned_string(arena, versions, "cuda");
    torch->standard = package_standard(
        arena, path_join(arena, torch->folder, "utils/cpp_extension.py"), "'-fPIC', '");
    return torch;
}

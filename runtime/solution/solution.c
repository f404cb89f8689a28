/* Reads solutions. A solution.json follows SOL-ExecBench's schema, with sources that export the
 * native call. */
#include "runtime/solution/solution.h"

#include "einsum/emit/emit.h"
#include "einsum/support/files.h"
#include "einsum/support/json.h"

/* Finds the next #include from *cursor on, and returns its name with the < or " in front. */
static const char *next_include(const char **cursor, size_t *length)
{
    for (const char *p = strchr(*cursor, '#'); p; p = strchr(p, '#')) {
        p += 1 + strspn(p + 1, " \t");
        if (strncmp(p, "include", 7) != 0)
            continue;
        p += 7 + strspn(p + 7, " \t");
        if (*p == '<' || *p == '"') {
            *length = strcspn(p + 1, ">\"\n");
            *cursor = p;
            return p;
        }
    }
    return NULL;
}

bool solution_includes(const Solution *solution, const char *prefix)
{
    for (int i = 0; i < solution->nfiles; i++) {
        const char *cursor = solution->files[i].text;
        size_t length = 0;
        for (const char *name; (name = next_include(&cursor, &length));)
            if (strncmp(name + 1, prefix, strlen(prefix)) == 0)
                return true;
    }
    return false;
}

static const SourceFile *find_file(const Solution *solution, const char *path)
{
    for (int i = 0; i < solution->nfiles; i++)
        if (strcmp(solution->files[i].path, path) == 0)
            return &solution->files[i];
    return NULL;
}

/* Files are staged under their absolute paths, so that includes with ".." find each other. */
static bool add_with_includes(Arena *arena, Solution *solution, const char *path, Diag *diag)
{
    const char *folder = path_absolute(arena, path_folder(arena, path));
    const char *staged = arena_printf(arena, ".%s/%s", folder, path_name(arena, path));
    if (find_file(solution, staged))
        return true;
    const Source *source = source_read(arena, path, diag);
    if (!source)
        return false;
    ARENA_PUSH(arena, solution->files, solution->nfiles,
               (SourceFile){staged, source->text, .compiled = solution->nfiles == 0});
    const char *cursor = source->text;
    size_t length = 0;
    for (const char *name; (name = next_include(&cursor, &length));) {
        const char *included = arena_printf(arena, "%s/%.*s", folder, (int)length, name + 1);
        if (*name == '"' && path_is_file(included) &&
            !add_with_includes(arena, solution, included, diag))
            return false;
    }
    return true;
}

static bool load_bare(Arena *arena, Solution *solution, const char *path, Diag *diag)
{
    const char *name = path_name(arena, path);
    solution->name = arena_strndup(arena, name, (size_t)(strrchr(name, '.') - name));
    solution->device = path_has_suffix(path, ".c") ? DEVICE_CPU : DEVICE_CUDA;
    if (!add_with_includes(arena, solution, path, diag))
        return false;
    solution->folder = path_folder(arena, solution->files[0].path);
    return true;
}

static bool stays_inside(const char *path)
{
    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0)
            return false;
        part += length;
    }
    return path[0] != '/' && path[0] && !path_has_suffix(path, "/");
}

static bool is_compiled(const char *path)
{
    static const char *const suffixes[] = {".c", ".cu", ".cpp", ".cc", ".cxx"};
    for (int i = 0; i < COUNT_OF(suffixes); i++)
        if (path_has_suffix(path, suffixes[i]))
            return !strchr(path, '/');
    return false;
}

static void read_source(Arena *arena, Solution *solution, const Json *item, Diag *diag)
{
    const Json *path =
        json_expect(item, JSON_OBJECT, diag) ? json_require(item, "path", JSON_STRING, diag) : NULL;
    if (!path)
        return;
    if (!stays_inside(path->string) || find_file(solution, path->string)) {
        diag_error(diag, path->span, "a source's path must be relative, unique and without '..'");
        return;
    }
    const Json *content = json_optional(item, "content", JSON_STRING, diag);
    const char *text = content ? content->string : "";
    if (!*text) {
        const char *folder = path_folder(arena, solution->origin);
        const Source *source = source_read(arena, path_join(arena, folder, path->string), diag);
        text = source ? source->text : "";
    }
    bool compiled = is_compiled(path->string);
    if (compiled && !path_has_suffix(path->string, ".c"))
        solution->device = DEVICE_CUDA;
    ARENA_PUSH(arena, solution->files, solution->nfiles,
               (SourceFile){path->string, text, compiled});
}

static bool is_identifier(const char *name)
{
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return *name && !name[strspn(name, allowed)] && !strchr("0123456789", *name);
}

static void read_entry_point(Arena *arena, Solution *solution, const Json *entry, Diag *diag)
{
    const char *colons = strstr(entry->string, "::");
    if (!colons || !is_identifier(colons + 2)) {
        diag_error(diag, entry->span, "the entry point must have the form FILE::FUNCTION");
        return;
    }
    const char *file = arena_strndup(arena, entry->string, (size_t)(colons - entry->string));
    solution->function = colons + 2;
    if (!find_file(solution, file))
        diag_error(diag, entry->span, "'%s' is not among the sources", file);
    else if (path_has_suffix(file, ".py") || solution_includes(solution, "torch/"))
        diag_unsupported(diag, entry->span,
                         "solrun runs C and CUDA solutions with the native call, "
                         "and no Python or PyTorch extensions");
}

static Words read_flags(Arena *arena, const Json *options, const char *key, Diag *diag)
{
    Words words = {0};
    const Json *list = json_optional(options, key, JSON_ARRAY, diag);
    JSON_EACH (item, list) {
        if (json_expect(item, JSON_STRING, diag))
            ARENA_PUSH(arena, words.items, words.count, item->string);
    }
    return words;
}

static void read_options(Arena *arena, Solution *solution, const Json *options, Diag *diag)
{
    Words *flags = &solution->compile_flags, host = read_flags(arena, options, "cflags", diag);
    solution->link_flags = read_flags(arena, options, "ld_flags", diag);
    if (solution->device == DEVICE_CPU) {
        *flags = host;
        return;
    }
    *flags = read_flags(arena, options, "cuda_cflags", diag);
    if (!json_get(options, "cuda_cflags"))
        ARENA_PUSH(arena, flags->items, flags->count, "--use_fast_math");
    for (int i = 0; i < host.count; i++)
        ARENA_PUSH(arena, flags->items, flags->count,
                   arena_printf(arena, "-Xcompiler=%s", host.items[i]));
}

static bool load_json(Arena *arena, Solution *solution, const char *path, Diag *diag)
{
    int failures = diag_failures(diag);
    const Json *json = json_read(arena, path, diag);
    if (!json || !json_expect(json, JSON_OBJECT, diag))
        return false;
    const Json *name = json_require(json, "name", JSON_STRING, diag);
    const Json *sources = json_require(json, "sources", JSON_ARRAY, diag);
    const Json *spec = json_require(json, "spec", JSON_OBJECT, diag);
    if (!name || !sources || !spec)
        return false;
    solution->name = name->string;
    JSON_EACH (item, sources) {
        read_source(arena, solution, item, diag);
    }
    const Json *entry = json_require(spec, "entry_point", JSON_STRING, diag);
    if (entry && diag_failures(diag) == failures)
        read_entry_point(arena, solution, entry, diag);
    if (diag_failures(diag) == failures && !json_get_bool(spec, "destination_passing_style", true))
        diag_error(diag, spec->span, "the native call always has destination_passing_style");
    const Json *options = json_optional(spec, "compile_options", JSON_OBJECT, diag);
    if (options)
        read_options(arena, solution, options, diag);
    return diag_failures(diag) == failures;
}

Solution *solution_load(Arena *arena, const char *path, Diag *diag)
{
    Solution *solution = ARENA_NEW(arena, Solution);
    *solution =
        (Solution){.origin = path, .function = "run", .folder = ".", .destination_passing = true};
    if (path_has_suffix(path, ".json"))
        return load_json(arena, solution, path, diag) ? solution : NULL;
    if (path_has_suffix(path, ".c") || path_has_suffix(path, ".cu"))
        return load_bare(arena, solution, path, diag) ? solution : NULL;
    diag_error(diag, NOWHERE, "'%s' is no solution: expected a .c, .cu or .json file", path);
    return NULL;
}

Solution *solution_of_kernel(Arena *arena, const Kernel *kernel, DeviceKind device)
{
    Text text = {0};
    emit_kernel(&text, kernel, device == DEVICE_CPU ? EMIT_C : EMIT_CUDA);
    Solution *solution = ARENA_NEW(arena, Solution);
    *solution = (Solution){.name = "reference",
                           .origin = "reference",
                           .device = device,
                           .destination_passing = true,
                           .function = "run",
                           .folder = "."};
    ARENA_PUSH(arena, solution->files, solution->nfiles,
               (SourceFile){device == DEVICE_CPU ? "reference.c" : "reference.cu",
                            text_finish(&text, arena), .compiled = true});
    return solution;
}

Solution *solution_of_python(Arena *arena, const char *name, const char *source,
                             const char *function)
{
    Solution *solution = ARENA_NEW(arena, Solution);
    *solution = (Solution){.name = name,
                           .origin = name,
                           .calling = CALLING_PYTHON,
                           .device = DEVICE_CUDA,
                           .any_device = true,
                           .entry_file = "solution.py",
                           .function = function,
                           .folder = "."};
    ARENA_PUSH(arena, solution->files, solution->nfiles,
               (SourceFile){solution->entry_file, source, .compiled = false});
    return solution;
}

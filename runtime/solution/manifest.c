/* solution.json, in three dialects: SOL-ExecBench's has spec.languages and FlashInfer-Bench's has
 * spec.language, each with its own rules. Sources that export the native call need neither. */
#include <string.h>
#include <strings.h>

#include "einsum/support/files.h"
#include "einsum/support/json.h"
#include "runtime/solution/loader.h"

typedef struct Manifest {
    Arena *arena;
    Solution *solution;
    const Json *json, *spec, *entry_point;
    bool flashinfer;
    Diag *diag;
} Manifest;

/* The kind is a string or an array. */
static const Json *require(const Manifest *m, const Json *object, const char *key, JsonKind kind)
{
    const Json *json = json_require(object, key, kind, m->diag);
    if (!json || (kind == JSON_STRING ? *json->string : json->count))
        return json;
    diag_error(m->diag, json->span, "'%s' must not be empty", key);
    return kind == JSON_STRING ? NULL : json;
}

static bool stays_inside(Arena *arena, const char *path)
{
    return path[0] != '/' && !path_has_suffix(path, "/") &&
           !strstr(arena_printf(arena, "/%s/", path), "/../");
}

/* True if the path is a source's, or if one of the two would have to be a folder. */
static bool is_taken(const Solution *solution, const char *path)
{
    for (int i = 0; i < solution->nfiles; i++) {
        const char *a = path, *b = solution->files[i].path;
        while (*a && *a == *b)
            a++, b++;
        if ((!*a && (!*b || *b == '/')) || (!*b && *a == '/'))
            return true;
    }
    return false;
}

static const char *read_content(const Manifest *m, const Json *item, const Json *path)
{
    const Json *content = json_optional(item, "content", JSON_STRING, m->diag);
    if (content && *content->string)
        return content->string;
    const char *folder = path_folder(m->arena, m->solution->origin);
    const char *beside = path_join(m->arena, folder, path->string);
    const Source *source = NULL;
    if (path_is_file(beside))
        source = solution_read(m->arena, m->solution, beside, true, m->diag);
    else
        diag_error(m->diag, path->span, "this source has no content, and there is no file '%s'",
                   beside);
    return source ? source->text : "";
}

static void read_source(const Manifest *m, const Json *item)
{
    const Json *given =
        json_expect(item, JSON_OBJECT, m->diag) ? require(m, item, "path", JSON_STRING) : NULL;
    if (!given)
        return;
    const char *path = path_normal(m->arena, given->string);
    if (!stays_inside(m->arena, given->string) || !*path || is_taken(m->solution, path)) {
        diag_error(m->diag, given->span,
                   "a source's path must be relative, unique and without '..'");
        return;
    }
    const char *text = read_content(m, item, given);
    bool compiled = path_is_compiled(path) && (m->flashinfer || !strchr(path, '/'));
    ARENA_PUSH(m->arena, m->solution->files, m->solution->nfiles,
               (SourceFile){path, text, compiled});
}

static bool is_identifier(const char *name, bool ascii)
{
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    for (const char *c = name; *c; c++)
        if (!strchr(allowed, *c) && (ascii || (unsigned char)*c < 0x80))
            return false;
    return *name && !strchr("0123456789", *name);
}

static void read_entry_point(const Manifest *m)
{
    const char *text = m->entry_point->string, *colons = strstr(text, "::");
    const char *file = colons ? arena_strndup(m->arena, text, (size_t)(colons - text)) : "";
    if (!colons || !is_identifier(colons + 2, !path_has_suffix(file, ".py"))) {
        diag_error(m->diag, m->entry_point->span,
                   "the entry point must have the form FILE::FUNCTION");
        return;
    }
    m->solution->entry_file = path_normal(m->arena, file);
    m->solution->function = colons + 2;
    if (!solution_file(m->solution, m->solution->entry_file))
        diag_error(m->diag, m->entry_point->span, "'%s' is not among the sources", file);
}

/* Mixing Python and C++ is refused too, since the entry file suits only one of them. */
static void read_language(const Manifest *m, const Json *item)
{
    if (!json_expect(item, JSON_STRING, m->diag))
        return;
    Text names = {0};
    const Language *language = NULL;
    for (const Language *known = languages; known->name; known++) {
        if (!(known->dialects & (m->flashinfer ? IN_FLASHINFER : IN_SOL_EXECBENCH)))
            continue;
        language = strcasecmp(item->string, known->name) == 0 ? known : language;
        text_printf(&names, "%s%s", names.length ? ", " : "", known->name);
    }
    if (!language && m->solution->calling != CALLING_NATIVE)
        diag_error(m->diag, item->span, "unknown language '%s'; expected one of %s", item->string,
                   text_string(&names));
    else if (language && language->python != (m->solution->calling == CALLING_PYTHON))
        diag_error(m->diag, item->span, "'%s' needs an entry point in a %s file, not in '%s'",
                   item->string, language->python ? ".py" : "C++ or CUDA", m->solution->entry_file);
    else if (language)
        solution_use_language(m->arena, m->solution, language);
    text_free(&names);
}

static void read_languages(const Manifest *m)
{
    const Json *list = json_get(m->spec, "languages");
    if (m->flashinfer)
        read_language(m, json_get(m->spec, "language"));
    else if (m->solution->calling != CALLING_NATIVE)
        list = json_require(m->spec, "languages", JSON_ARRAY, m->diag);
    JSON_EACH (item, list) {
        read_language(m, item);
    }
}

static Calling read_calling(const Manifest *m)
{
    const Json *binding = json_optional(m->spec, "binding", JSON_STRING, m->diag);
    bool torch = binding && strcmp(binding->string, "torch") == 0;
    if (binding && !torch && (!m->flashinfer || strcmp(binding->string, "tvm-ffi") != 0))
        diag_error(m->diag, binding->span, "the binding must be \"torch\"%s",
                   m->flashinfer ? " or \"tvm-ffi\""
                                 : "; \"tvm-ffi\" goes with FlashInfer-Bench's \"language\"");
    const char *file = m->solution->entry_file, *suffix = strrchr(file, '.');
    if (path_has_suffix(file, ".py"))
        return CALLING_PYTHON;
    if (!path_is_compiled(file) && !(suffix && words_have(WORDS(".h", ".hpp", ".cuh"), suffix)))
        diag_error(m->diag, m->entry_point->span, "'%s' is no Python, C, C++ or CUDA file", file);
    if (m->flashinfer)
        return torch ? CALLING_EXTENSION : CALLING_TVM_FFI;
    return solution_binding(m->arena, m->solution);
}

static void read_targets(const Manifest *m)
{
    Solution *solution = m->solution;
    bool native = solution->calling == CALLING_NATIVE, only_cpu = true;
    const Json *list = native ? json_get(m->spec, "target_hardware")
                              : require(m, m->spec, "target_hardware", JSON_ARRAY);
    JSON_EACH (item, list) {
        if (!json_expect(item, JSON_STRING, m->diag))
            continue;
        bool b200 = strcasecmp(item->string, "B200") == 0;
        solution->targets_b200 |= b200;
        solution->targets_local |= strcasecmp(item->string, "LOCAL") == 0;
        only_cpu &= strcasecmp(item->string, "cpu") == 0;
        if (!native && !m->flashinfer && !b200 && strcasecmp(item->string, "LOCAL") != 0)
            diag_error(m->diag, item->span, "unknown target '%s'; expected B200 or LOCAL",
                       item->string);
    }
    if (solution->any_device)
        solution->device = only_cpu ? DEVICE_CPU : DEVICE_CUDA;
    solution->plain_architecture = !native && !m->flashinfer;
}

static void read_style(const Manifest *m)
{
    const Json *style = json_get(m->spec, "destination_passing_style");
    if (!style)
        return;
    bool text = json_is(style, JSON_STRING);
    if (text && (strcasecmp(style->string, "true") == 0 || strcasecmp(style->string, "false") == 0))
        m->solution->destination_passing = strcasecmp(style->string, "true") == 0;
    else if ((json_is(style, JSON_INTEGER) && (uint64_t)style->integer < 2) ||
             json_expect(style, JSON_BOOL, m->diag))
        m->solution->destination_passing = style->integer;
    if (m->solution->calling == CALLING_NATIVE && !m->solution->destination_passing)
        diag_error(m->diag, style->span,
                   "the native call always has destination_passing_style; "
                   "a PyTorch extension needs PYBIND11_MODULE");
}

/* PyTorch joins the flags into a shell's line, so one item of an extension's may hold several. */
static WordList read_flags(const Manifest *m, const Json *options, const char *key, bool for_nvcc)
{
    WordList words = {0};
    const Json *list = json_optional(options, key, JSON_ARRAY, m->diag);
    JSON_EACH (item, list) {
        if (!json_expect(item, JSON_STRING, m->diag))
            continue;
        if (for_nvcc && strpbrk(item->string, "$`;&|<>\n"))
            diag_error(m->diag, item->span,
                       "nvcc hands its flags to a shell, so they may hold none of $ ` ; & | < >");
        else if (m->solution->calling == CALLING_NATIVE)
            words_add(m->arena, &words, item->string);
        else
            words_split(m->arena, &words, item->string);
    }
    return words;
}

static void read_options(const Manifest *m)
{
    Solution *solution = m->solution;
    const Json *options = json_optional(m->spec, "compile_options", JSON_OBJECT, m->diag);
    bool native = solution->calling == CALLING_NATIVE, cuda = solution_needs_cuda(solution);
    if (options) {
        solution->host_flags = read_flags(m, options, "cflags", native && cuda);
        solution->cuda_flags = read_flags(m, options, "cuda_cflags", true);
        solution->link_flags = read_flags(m, options, "ld_flags", native && cuda);
    }
    if (options && !json_get(options, "cuda_cflags"))
        words_add_all(m->arena, &solution->cuda_flags, WORDS("-O3", "--use_fast_math"));
    if (cuda && !native && !json_get(options, "ld_flags"))
        words_add(m->arena, &solution->link_flags, "-lcuda");
}

/* The fields that have no effect, but without which the benchmarks would refuse the file. */
static void check_inert_fields(const Manifest *m)
{
    require(m, m->json, "definition", JSON_STRING);
    require(m, m->json, "author", JSON_STRING);
    json_optional(m->json, "description", JSON_STRING, m->diag);
    const Json *dependencies = json_optional(m->spec, "dependencies", JSON_ARRAY, m->diag);
    JSON_EACH (item, dependencies) {
        if (json_expect(item, JSON_STRING, m->diag) && !*item->string)
            diag_error(m->diag, item->span, "a dependency must not be empty");
    }
}

static void check_something_compiles(const Manifest *m)
{
    for (int i = 0; i < m->solution->nfiles; i++)
        if (m->solution->files[i].compiled)
            return;
    diag_error(m->diag, m->entry_point->span, "there is no .cu, .cpp, .cc, .cxx or .c file%s",
               m->flashinfer ? "" : " at the top level; those in folders are not compiled");
}

static void read_spec(const Manifest *m)
{
    solution_set_calling(m->arena, m->solution, read_calling(m));
    read_languages(m);
    read_targets(m);
    read_style(m);
    if (m->solution->calling != CALLING_NATIVE)
        check_inert_fields(m);
    if (m->solution->calling != CALLING_PYTHON) {
        check_something_compiles(m);
        read_options(m);
    }
}

bool manifest_load(Arena *arena, Solution *solution, Diag *diag)
{
    int failures = diag_failures(diag);
    const Source *source = solution_read(arena, solution, solution->origin, true, diag);
    Manifest m = {arena, solution, source ? json_parse(arena, source, diag) : NULL, .diag = diag};
    if (!m.json || !json_expect(m.json, JSON_OBJECT, diag))
        return false;
    const Json *name = require(&m, m.json, "name", JSON_STRING);
    const Json *sources = require(&m, m.json, "sources", JSON_ARRAY);
    m.spec = json_require(m.json, "spec", JSON_OBJECT, diag);
    if (sources && sources->count > MOST_SOURCES)
        diag_error(diag, sources->span, "a solution may have at most %d sources", MOST_SOURCES);
    if (!name || !sources || !m.spec || sources->count > MOST_SOURCES)
        return false;
    solution->name = name->string;
    m.flashinfer = json_get(m.spec, "language") && !json_get(m.spec, "languages");
    JSON_EACH (item, sources) {
        read_source(&m, item);
    }
    m.entry_point = require(&m, m.spec, "entry_point", JSON_STRING);
    if (m.entry_point && diag_failures(diag) == failures)
        read_entry_point(&m);
    if (m.entry_point && diag_failures(diag) == failures)
        read_spec(&m);
    return diag_failures(diag) == failures;
}

/* Recognises and loads PyTorch problems. */
#include <string.h>

#include "einsum/support/files.h"
#include "solar/torch/torch.h"

bool torch_takes(const char *path)
{
    return path_has_suffix(path, ".json") || path_has_suffix(path, ".py");
}

static bool is_kernelbench(const Source *file)
{
    return strstr(file->text, "class Model") && strstr(file->text, "def get_inputs");
}

bool torch_finds(const char *path)
{
    if (!torch_takes(path))
        return false;
    Arena *scratch = arena_new();
    Diag ignored = {0};
    const Source *file = source_read(scratch, path, &ignored);
    bool found = file && (path_has_suffix(path, ".py") ? is_kernelbench(file)
                                                       : strstr(file->text, "\"reference\"") &&
                                                             strstr(file->text, "\"axes\""));
    text_free(&ignored.log);
    arena_free(scratch);
    return found;
}

/* Messages point into reference.py if that is a true copy, since an editor can open it. */
static const Source *reference_source(Arena *arena, const Problem *problem, const char *text)
{
    const char *beside = path_join(arena, problem->folder, "reference.py");
    Diag ignored = {0};
    const Source *copy = path_is_file(beside) ? source_read(arena, beside, &ignored) : NULL;
    text_free(&ignored.log);
    if (copy && strcmp(copy->text, text) == 0)
        return copy;
    return source_from_text(arena, arena_printf(arena, "%s(reference)", problem->path), text,
                            strlen(text));
}

/* A FlashInfer-Bench trace set keeps the workloads of definitions/X.json in workloads/X.jsonl, or
 * else under the definition's op_type and name. Its root is the problem's folder, where the paths
 * of data files start. */
static bool find_trace_set(Arena *arena, Problem *problem, const Definition *definition)
{
    const char *full = path_absolute(arena, problem->path), *part = "/definitions/";
    for (const char *at = full; (at = strstr(at, part)); at++) {
        const char *root = arena_strndup(arena, full, (size_t)(at - full));
        const char *paths[] = {
            arena_printf(arena, "%s/workloads/%sl", root, at + strlen(part)),
            arena_printf(arena, "%s/workloads/%s/%s.jsonl", root,
                         definition->op_type ? definition->op_type : ".", definition->name),
            arena_printf(arena, "%s/workloads/%s.jsonl", root, definition->name)};
        if (!path_is_folder(arena_printf(arena, "%s/workloads", root)))
            continue;
        problem->folder = *root ? root : "/";
        for (int i = 0; i < COUNT_OF(paths) && !problem->workloads; i++)
            problem->workloads = path_is_file(paths[i]) ? paths[i] : NULL;
        return true;
    }
    return false;
}

static bool load_definition(Arena *arena, Problem *problem, TorchProblem *torch, Diag *diag)
{
    Definition *definition = definition_parse(arena, torch->file, diag);
    if (!definition)
        return false;
    const char *beside = path_join(arena, problem->folder, "workload.jsonl");
    if (strcmp(path_name(arena, problem->path), "definition.json") == 0)
        problem->workloads = path_is_file(beside) ? beside : NULL;
    else if (find_trace_set(arena, problem, definition))
        definition->dialect = DIALECT_FLASHINFER;
    problem->name = definition->name;
    problem->definition = definition;
    torch->reference = reference_source(arena, problem, definition->reference);
    Text text = {0};
    definition_put_json(&text, NULL, definition);
    torch->text = text_finish(&text, arena);
    return true;
}

static bool load_kernelbench(Arena *arena, Problem *problem, TorchProblem *torch, Diag *diag)
{
    if (!is_kernelbench(torch->file)) {
        diag_error(diag, NOWHERE,
                   "'%s' is no KernelBench problem: it must define Model, get_inputs and "
                   "get_init_inputs",
                   problem->path);
        return false;
    }
    const char *name = path_name(arena, problem->path);
    problem->name = arena_strndup(arena, name, strlen(name) - strlen(".py"));
    torch->kernelbench = true;
    torch->reference = torch->file;
    torch->text = torch->file->text;
    return true;
}

Problem *torch_load(Arena *arena, const char *path, Diag *diag)
{
    TorchProblem *torch = ARENA_NEW(arena, TorchProblem);
    torch->file = source_read(arena, path, diag);
    if (!torch->file)
        return NULL;
    Problem *problem = ARENA_NEW(arena, Problem);
    *problem =
        (Problem){.path = torch->file->path, .folder = path_folder(arena, path), .torch = torch};
    bool loaded = path_has_suffix(path, ".py") ? load_kernelbench(arena, problem, torch, diag)
                                               : load_definition(arena, problem, torch, diag);
    if (!loaded)
        return NULL;
    Hash hash = {0};
    hash_string(&hash, torch->text);
    torch->digest = hash_digest(&hash);
    return problem;
}

bool torch_check_define(const Problem *problem, const char *name, Diag *diag)
{
    if (problem->torch->kernelbench)
        return true; /* Its names are known only once it runs. */
    const Definition *definition = problem->definition;
    const DefinedAxis *axis = definition_axis(definition, name);
    if (axis && axis->kind == AXIS_EXPR) {
        diag_error(diag, axis->span, "-D cannot set '%s', which is derived", name);
        return false;
    }
    if (axis)
        return true;
    NearMiss miss = {.word = name};
    for (int i = 0; i < definition->naxes; i++)
        near_miss_offer(&miss, definition->axes[i].name);
    diag_error(diag, NOWHERE, "-D: '%s' has no axis '%s'", problem->name, name);
    diag_near_miss(diag, &miss);
    return false;
}

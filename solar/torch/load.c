/* Recognises and loads PyTorch problems. Only the outline of a definition is checked here; its
 * shapes, dtypes and expressions are the bridge's to read. */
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

/* A FlashInfer-Bench trace set keeps the workloads of definitions/X.json in workloads/X.jsonl, and
 * its root is the problem's folder, where the paths of data files start. */
static const char *find_workloads(Arena *arena, Problem *problem)
{
    const char *path = path_join(arena, problem->folder, "workload.jsonl");
    if (strcmp(path_name(arena, problem->path), "definition.json") == 0)
        return path_is_file(path) ? path : NULL;
    const char *full = path_absolute(arena, problem->path), *part = "/definitions/";
    for (const char *at = full; (at = strstr(at, part)); at++) {
        path = arena_printf(arena, "%.*s/workloads/%sl", (int)(at - full), full, at + strlen(part));
        if (path_is_file(path)) {
            problem->folder = arena_strndup(arena, full, (size_t)(at - full));
            return path;
        }
    }
    return NULL;
}

static void check_tensors(const Json *tensors, Diag *diag)
{
    JSON_EACH (tensor, tensors) {
        if (!json_expect(tensor, JSON_OBJECT, diag))
            continue;
        json_require(tensor, "dtype", JSON_STRING, diag);
        const Json *shape = json_optional(tensor, "shape", JSON_ARRAY, diag);
        JSON_EACH (extent, shape)
            json_expect(extent, JSON_STRING, diag);
    }
}

static bool load_definition(Arena *arena, Problem *problem, TorchProblem *torch, Diag *diag)
{
    int failures = diag_failures(diag);
    const Json *json = json_parse(arena, torch->file, diag);
    if (!json || !json_expect(json, JSON_OBJECT, diag))
        return false;
    const Json *name = json_require(json, "name", JSON_STRING, diag);
    const Json *reference = json_require(json, "reference", JSON_STRING, diag);
    json_optional(json, "custom_inputs_entrypoint", JSON_STRING, diag);
    torch->axes = json_require(json, "axes", JSON_OBJECT, diag);
    JSON_EACH (axis, torch->axes)
        json_expect(axis, JSON_OBJECT, diag);
    check_tensors(json_require(json, "inputs", JSON_OBJECT, diag), diag);
    check_tensors(json_require(json, "outputs", JSON_OBJECT, diag), diag);
    if (!name || !reference || diag_failures(diag) > failures)
        return false;
    problem->name = name->string;
    problem->workloads = find_workloads(arena, problem);
    torch->reference = reference_source(arena, problem, reference->string);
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
    return true;
}

Problem *torch_load(Arena *arena, const char *path, Diag *diag)
{
    TorchProblem *torch = ARENA_NEW(arena, TorchProblem);
    torch->file = source_read(arena, path, diag);
    if (!torch->file)
        return NULL;
    Hash hash = {0};
    hash_string(&hash, torch->file->text);
    torch->digest = hash_digest(&hash);

    Problem *problem = ARENA_NEW(arena, Problem);
    *problem =
        (Problem){.path = torch->file->path, .folder = path_folder(arena, path), .torch = torch};
    bool loaded = path_has_suffix(path, ".py") ? load_kernelbench(arena, problem, torch, diag)
                                               : load_definition(arena, problem, torch, diag);
    return loaded ? problem : NULL;
}

bool torch_check_define(const Problem *problem, const char *name, Diag *diag)
{
    if (problem->torch->kernelbench)
        return true; /* Its names are known only once it runs. */
    const Json *axis = json_get(problem->torch->axes, name);
    if (json_get(axis, "expression")) {
        diag_error(diag, axis->span, "-D cannot set '%s', which is derived", name);
        return false;
    }
    if (axis)
        return true;
    NearMiss miss = {.word = name};
    JSON_EACH (other, problem->torch->axes)
        near_miss_offer(&miss, other->key);
    diag_error(diag, NOWHERE, "-D: '%s' has no axis '%s'", problem->name, name);
    diag_near_miss(diag, &miss);
    return false;
}

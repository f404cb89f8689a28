/* Finds and loads problems, and counts their workloads. */
#include "solar/problem/problem.h"

#include "einsum/support/files.h"
#include "einsum/support/table.h"
#include "solar/count/count.h"
#include "solar/problem/formats.h"
#include "solar/problem/inputs.h"

typedef struct Search {
    Arena *arena;
    Diag *diag;
    int npaths;
    const char **paths;
    HashTable folders; /* Those entered, with links resolved. */
} Search;

const char *problem_file(Arena *arena, const char *path)
{
    return path_is_folder(path) ? format_file_in(arena, path) : path;
}

static bool enter_once(Search *search, const char *folder)
{
    void **entered =
        table_slot(search->arena, &search->folders, path_absolute(search->arena, folder));
    bool first = !*entered;
    *entered = search;
    return first;
}

static void search_path(Search *search, const char *path)
{
    Arena *arena = search->arena;
    if (!path_is_folder(path) || format_file_in(arena, path)) {
        ARENA_PUSH(arena, search->paths, search->npaths, path);
        return;
    }
    const char **names = enter_once(search, path) ? folder_list(arena, path, search->diag) : NULL;
    for (; names && *names; names++) {
        const char *child = path_join(arena, path, *names);
        if (path_is_folder(child) || format_detects(child))
            search_path(search, child);
    }
}

const char **problems_find(Arena *arena, const char *path, Diag *diag)
{
    Search search = {.arena = arena, .diag = diag};
    search_path(&search, path);
    if (search.npaths == 0)
        diag_error(diag, NOWHERE, "there is no problem in '%s' or below it", path);
    ARENA_PUSH(arena, search.paths, search.npaths, NULL);
    return search.paths;
}

bool problems_load(Arena *arena, const char *path, ProblemList *problems, Diag *diag)
{
    int failures = diag_failures(diag);
    *problems = (ProblemList){0};
    for (const char **found = problems_find(arena, path, diag); *found; found++) {
        const char *file = problem_file(arena, *found);
        if (file)
            format_load_file(arena, file, problems, diag);
    }
    return diag_failures(diag) == failures;
}

void problem_name_workload(const Workload *workload, Diag *diag)
{
    if (workload->span.source)
        diag_note(diag, workload->span, "in workload '%s'", workload->uuid);
    else if (workload->naxes)
        diag_note(diag, NOWHERE, "with -D %s", workload->uuid);
}

Sizes *problem_sizes(Arena *arena, const Problem *problem, const Workload *workload, Diag *diag)
{
    INVARIANT(problem->kernel);
    Sizes *sizes = sizes_bind(arena, problem->kernel, workload->axes, workload->naxes, diag);
    if (!sizes)
        problem_name_workload(workload, diag);
    return sizes;
}

/* What the counter may ask for. */
typedef struct ValueSupply {
    Arena *arena;
    const Problem *problem;
    const Workload *workload;
    const Sizes *sizes;
    Diag *diag;
    int64_t budget;        /* Of values that may still be generated. */
    const Values **listed; /* By Tensor.id: what the workload lists, inline or in a file. */
    bool trust_locals;
} ValueSupply;

/* Distinct values that only pick rows touch as many whichever they are, so none need be drawn. */
static bool any_draw_counts_alike(const ValueSupply *supply, const Tensor *tensor, int64_t count)
{
    Interval values = supply->sizes->values[tensor->id];
    return tensor->distinct == DISTINCT_ALL && count <= values.hi - values.lo &&
           !input_is_fixed(supply->workload, tensor) &&
           input_freedom(supply->sizes->kernel, tensor) == FREEDOM_RELABEL;
}

static const Values *supply_values(void *context, const Tensor *tensor)
{
    ValueSupply *supply = context;
    if (supply->listed[tensor->id])
        return supply->listed[tensor->id];
    bool known = tensor_is_local(tensor)
                     ? supply->trust_locals && input_is_fixed(supply->workload, tensor)
                     : tensor->role != ROLE_OUTPUT;
    int64_t count = known ? input_elements(supply->sizes, tensor) : -1;
    if (count >= 0 && any_draw_counts_alike(supply, tensor, count))
        return arena_copy(supply->arena, &(Values){NULL, count, .basis = BASIS_EXACT}, 1,
                          sizeof(Values));
    if (count < 0 || count > supply->budget)
        return NULL;
    supply->budget -= count;
    return input_integers(supply->arena, supply->problem, supply->workload, supply->sizes, tensor,
                          supply->diag);
}

static FixedValues supply_fixed(void *context, const Tensor *tensor)
{
    const ValueSupply *supply = context;
    const InputSpec *input = workload_input(supply->workload, tensor->name);
    if (input && input->kind == INPUT_SCALAR)
        return (FixedValues){true, .constant = input->value.real};
    if (input && input->kind == INPUT_VALUES)
        return (FixedValues){.values = supply->listed[tensor->id]};
    if (tensor->generator.kind != GEN_CONSTANT || (input && input->kind == INPUT_SAFETENSORS))
        return (FixedValues){0};
    return (FixedValues){true, .constant = sizes_real(supply->sizes, tensor->generator.args[0])};
}

/* Checks what the workload gives, whether the counter will ask for it or not. */
static void check_given(ValueSupply *supply, const Tensor *tensor)
{
    const InputSpec *input = workload_input(supply->workload, tensor->name);
    bool integer = formats[tensor->format].integer;
    if (!input || tensor->role == ROLE_OUTPUT ||
        (tensor_is_local(tensor) && !(integer && supply->trust_locals)))
        return;
    if (integer && (input->kind == INPUT_VALUES || input->kind == INPUT_SAFETENSORS) &&
        (tensor->limit || tensor->distinct ||
         input_freedom(supply->sizes->kernel, tensor) != FREEDOM_ANY))
        supply->listed[tensor->id] = input_integers(
            supply->arena, supply->problem, supply->workload, supply->sizes, tensor, supply->diag);
    else
        input_check(supply->workload, supply->sizes, tensor, supply->diag);
}

Cost *problem_cost(Arena *arena, const Problem *problem, const Workload *workload,
                   bool trust_locals, Diag *diag)
{
    const Sizes *sizes = problem_sizes(arena, problem, workload, diag);
    if (!sizes)
        return NULL;
    const Kernel *kernel = sizes->kernel;
    int failures = diag_failures(diag);
    ValueSupply supply = {.arena = arena,
                          .problem = problem,
                          .workload = workload,
                          .sizes = sizes,
                          .diag = diag,
                          .budget = MOST_GENERATED_VALUES,
                          .listed = ARENA_ARRAY(arena, const Values *, kernel->ntensors),
                          .trust_locals = trust_locals};
    for (int i = 0; i < kernel->ntensors; i++)
        check_given(&supply, kernel->tensors[i]);
    Cost *cost = NULL;
    if (diag_failures(diag) == failures)
        cost =
            count_kernel(arena, sizes, (ValueSource){supply_values, &supply, supply_fixed}, diag);
    if (cost && diag_failures(diag) == failures)
        return cost;
    problem_name_workload(workload, diag);
    return NULL;
}

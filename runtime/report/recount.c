/* A workload is taken from the problem's own file if it is there, since a trace leaves out inline
 * values, and else from the trace. */
#include "runtime/report/recount.h"

#include "einsum/support/files.h"
#include "solar/bounder/bounder.h"
#include "solar/report/result.h"

typedef struct KnownProblem {
    const char *path; /* As traces name it; NULL for a problem of the tree. */
    const char *name;
    const Problem *problem; /* NULL if it could not be read. */
    bool has_workloads;
    WorkloadList workloads;
} KnownProblem;

struct Recounter {
    Arena *arena;
    bool has_tree;
    int count;
    KnownProblem **known, *last;
    Bounder *bounder;
};

static KnownProblem *remember(Recounter *recounter, KnownProblem known)
{
    KnownProblem *kept = arena_copy(recounter->arena, &known, 1, sizeof known);
    ARENA_PUSH(recounter->arena, recounter->known, recounter->count, kept);
    return kept;
}

Recounter *recounter_make(Arena *arena, const char *tree, Diag *diag)
{
    Recounter *recounter = ARENA_NEW(arena, Recounter);
    *recounter = (Recounter){.arena = arena, .has_tree = tree != NULL};
    recounter->bounder = bounder_open(arena, (BounderOptions){.progress = diag});
    ProblemList problems = {0};
    if (tree && !problems_load(arena, tree, &problems, diag) && problems.count == 0)
        return NULL;
    for (int i = 0; i < problems.count; i++)
        remember(recounter,
                 (KnownProblem){.name = problems.items[i]->name, .problem = problems.items[i]});
    return recounter;
}

static const Problem *load_named(Recounter *recounter, const Trace *trace)
{
    const char *file = problem_file(recounter->arena, trace->problem);
    ProblemList problems = {0};
    Diag ignored = {0};
    if (file && path_has_suffix(file, ".ein") && path_is_file(file))
        problems_load(recounter->arena, file, &problems, &ignored);
    text_free(&ignored.log);
    for (int i = 0; i < problems.count; i++)
        if (strcmp(problems.items[i]->name, trace->definition) == 0)
            return problems.items[i];
    return NULL;
}

static bool is_for(const KnownProblem *known, const Trace *trace)
{
    return known && strcmp(known->name, trace->definition) == 0 &&
           (!known->path || (trace->problem && strcmp(known->path, trace->problem) == 0));
}

static KnownProblem *find_problem(Recounter *recounter, const Trace *trace)
{
    for (int i = 0; i < recounter->count && !is_for(recounter->last, trace); i++)
        recounter->last = recounter->known[i];
    if (is_for(recounter->last, trace))
        return recounter->last;
    if (recounter->has_tree || !trace->problem)
        return NULL;
    return remember(recounter, (KnownProblem){.path = trace->problem,
                                              .name = trace->definition,
                                              .problem = load_named(recounter, trace)});
}

static Workload *find_workload(Arena *arena, Recounter *recounter, KnownProblem *known,
                               const Trace *trace)
{
    if (!known->has_workloads && known->problem->workloads)
        problem_workloads(recounter->arena, known->problem, NULL, NULL, 0, &known->workloads, NULL);
    known->has_workloads = true;
    for (int i = 0; i < known->workloads.count; i++) {
        Workload *own = &known->workloads.items[i];
        if (strcmp(own->uuid, trace->uuid) == 0 &&
            strcmp(workload_axes(arena, own), trace->axes) == 0)
            return own;
    }
    Workload *workload = ARENA_NEW(arena, Workload);
    const Json *record = trace_json(arena, trace);
    return record && workload_parse(arena, record, 1, workload, NULL) ? workload : NULL;
}

void recount_expect(Recounter *recounter, const Trace *trace)
{
    KnownProblem *known = find_problem(recounter, trace);
    if (!known || !known->problem || !known->problem->torch)
        return;
    Arena *arena = arena_new();
    Workload *workload = find_workload(arena, recounter, known, trace);
    if (workload)
        bounder_expect(recounter->bounder, known->problem, &(WorkloadList){1, workload});
    arena_free(arena);
}

static bool differs(double recorded, double counted)
{
    return fabs(recorded - counted) > 1e-9 * counted;
}

const Cost *recount(Arena *arena, Recounter *recounter, const Trace *trace, const char **why)
{
    KnownProblem *known = find_problem(recounter, trace);
    *why = recounter->has_tree ? "--problems has no problem of this name"
                               : "give --problems to have them counted";
    if (!known || !known->problem)
        return NULL;
    const Problem *problem = known->problem;
    const Workload *workload = find_workload(arena, recounter, known, trace);
    Diag ignored = {0};
    const Cost *cost =
        workload ? bounder_cost(arena, recounter->bounder, problem, workload, &ignored) : NULL;
    text_free(&ignored.log);
    *why = cost ? "the problem no longer gives the counts that this trace has"
                : "the workload cannot be counted; solarc says why";
    Result result = {.cost = cost};
    return !cost || differs(trace->bytes, result_bytes(&result)) ||
                   differs(trace->flops, result_flops(&result))
               ? NULL
               : cost;
}

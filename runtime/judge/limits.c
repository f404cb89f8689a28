#include "runtime/judge/limits.h"

#include "solar/bounder/bounder.h"

struct Limits {
    Arena *arena;
    const Trial *trial;
    Arena *tracing; /* Holds the bounder, while there is tracing to wait for. */
    Bounder *bounder;
    Limit **items;
};

static void stop_tracing(void *object)
{
    Limits *limits = object;
    if (limits->tracing)
        arena_free(limits->tracing);
    limits->tracing = NULL;
}

Limits *limits_start(Arena *arena, const Trial *trial)
{
    Limits *limits = ARENA_NEW(arena, Limits);
    *limits = (Limits){.arena = arena, .trial = trial};
    limits->items = ARENA_ARRAY(arena, Limit *, trial->workloads.count);
    if (trial->problem->torch && trial->anchors)
        return limits;
    limits->tracing = trial->problem->torch ? arena_new() : NULL;
    arena_defer(arena, stop_tracing, limits);
    limits->bounder = bounder_open(limits->tracing ? limits->tracing : arena, (BounderOptions){0});
    bounder_expect(limits->bounder, trial->problem, &trial->workloads);
    bounder_begin(limits->bounder);
    return limits;
}

/* Counting a .ein problem also checks the rules that its reference relies on. */
static const Cost *count(Arena *arena, const Limits *limits, const Workload *workload, Diag *diag)
{
    const Problem *problem = limits->trial->problem;
    const Cost *cost =
        limits->bounder ? bounder_cost(arena, limits->bounder, problem, workload, diag) : NULL;
    if (!cost || !cost->draw_invalid || problem->torch)
        return cost;
    diag_error(diag, workload->span, "the generated inputs break the problem's own rules");
    for (int i = 0; i < cost->nnotes; i++)
        diag_note(diag, NOWHERE, "%s", cost->notes[i].text);
    return NULL;
}

static Limit *derive(const Limits *limits, const Roof *roof, const Workload *workload)
{
    Arena *scratch = arena_new();
    Diag diag = {0};
    const Cost *cost = count(scratch, limits, workload, &diag);
    Limit *limit = ARENA_NEW(limits->arena, Limit);
    *limit = (Limit){.counted = cost != NULL,
                     .invalid = !cost && limits->trial->problem->kernel,
                     .why_not = text_finish(&diag.log, limits->arena),
                     .precision = roof->precision};
    if (cost) {
        const Work *work = &cost->work;
        limit->bound = roof_bound(limits->arena, roof, cost);
        limit->basis = cost->basis;
        limit->precision = limit->bound.precision;
        limit->flops =
            mpz_get_d(work->contraction) + mpz_get_d(work->vector) + mpz_get_d(work->special);
        limit->written = mpz_get_d(cost->written);
        limit->bytes = mpz_get_d(cost->read) + limit->written;
        for (const TensorCost *t = cost->tensors; t < cost->tensors + cost->ntensors; t++)
            if (t->role == ROLE_INPUT && t->rank > 0 && t->basis != BASIS_LEAST &&
                mpz_sgn(t->declared) && !mpz_sgn(t->read))
                words_add(limits->arena, &limit->unread, arena_strdup(limits->arena, t->name));
    }
    arena_free(scratch);
    return limit;
}

const Limit *limits_get(Limits *limits, const Roof *roof, int workload)
{
    const WorkloadList *workloads = &limits->trial->workloads;
    for (int i = 0; limits->tracing && i < workloads->count; i++)
        limits->items[i] = derive(limits, roof, &workloads->items[i]);
    stop_tracing(limits);
    if (!limits->items[workload])
        limits->items[workload] = derive(limits, roof, &workloads->items[workload]);
    return limits->items[workload];
}

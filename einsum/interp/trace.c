/* Records a run, then marks the steps that the outputs need and counts them one by one. */
#include "einsum/interp/trace.h"

#include <stdlib.h>
#include <string.h>

int trace_current(const Trace *trace)
{
    return trace ? trace->current : 0;
}

void trace_resume(Trace *trace, int step)
{
    if (trace)
        trace->current = step;
}

void trace_step(Trace *trace, const Stmt *stmt, bool control)
{
    if (!trace)
        return;
    ARENA_PUSH(trace->arena, trace->steps, trace->nsteps,
               (Step){stmt, trace->current, control, false});
    trace->current = trace->nsteps - 1;
}

void trace_access(Trace *trace, Access access)
{
    if (!trace)
        return;
    access.step = trace->current;
    ARENA_PUSH(trace->arena, trace->accesses, trace->naccesses, access);
}

void trace_visit(Trace *trace, const Expr *site, bool side, const int64_t *point)
{
    if (!trace)
        return;
    Visit visit = {.step = trace->current, .site = site, .side = side};
    memcpy(visit.point, point, sizeof visit.point);
    ARENA_PUSH(trace->arena, trace->visits, trace->nvisits, visit);
}

static bool need(Trace *trace, int step)
{
    bool changed = false;
    for (; step && !trace->steps[step].needed; step = trace->steps[step].parent)
        changed = trace->steps[step].needed = true;
    return changed;
}

/* A statement that writes an external tensor, and is needed everywhere, needs its bounds and guards
 * wherever they were evaluated: also where they said no. */
static bool need_controls(Trace *trace, const Stmt *stmt)
{
    if (!stmt->target || tensor_is_local(stmt->target))
        return false;
    for (int i = 1; i < trace->nsteps; i++)
        if (trace->steps[i].stmt == stmt && !trace->steps[i].control && !trace->steps[i].needed)
            return false;
    bool changed = false;
    for (int i = 1; i < trace->nsteps; i++)
        if (trace->steps[i].control && stmt_within(stmt, trace->steps[i].stmt))
            changed |= need(trace, i);
    return changed;
}

static void mark_needed(Trace *trace, const Kernel *kernel)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = trace->naccesses; i-- > 0;) {
            const Access *access = &trace->accesses[i];
            if (access->final)
                changed |= need(trace, access->step);
            else if (trace->steps[access->step].needed)
                changed |= need(trace, access->writer);
        }
        for (int i = 0; !changed && i < kernel->nstmts; i++)
            changed = need_controls(trace, kernel->stmts[i]);
    }
}

typedef struct Tuple {
    int64_t items[MAX_INDICES];
} Tuple;

static int compare_tuples(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Tuple));
}

/* Sorts the tuples and drops repeats; returns how many are left. */
static int keep_distinct(Tuple *tuples, int count)
{
    qsort(tuples, (size_t)count, sizeof(Tuple), compare_tuples);
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (kept == 0 || compare_tuples(&tuples[kept - 1], &tuples[i]) != 0)
            tuples[kept++] = tuples[i];
    return kept;
}

struct Region {
    const Expr *site;
    bool side;
};

typedef struct TraceMeter {
    Meter meter;
    const Trace *trace;
    Tuple *tuples; /* Room for every visit or access. */
} TraceMeter;

static Region *split(Meter *meter, Region *region, const Expr *site, bool side)
{
    (void)region;
    return arena_copy(meter->arena, &(Region){site, side}, 1, sizeof(Region));
}

static Region *enter(Meter *meter, Region *region, const Expr *reduce)
{
    return split(meter, region, reduce, false);
}

static void measure(Meter *meter, Region *region, const Key *key, mpz_ptr points)
{
    const TraceMeter *self = (const TraceMeter *)meter;
    int count = 0;
    for (int i = 0; i < self->trace->nvisits; i++) {
        const Visit *visit = &self->trace->visits[i];
        const Step *step = &self->trace->steps[visit->step];
        if (!step->needed || step->stmt != meter->stmt || visit->site != region->site ||
            visit->side != region->side)
            continue;
        Tuple *tuple = &self->tuples[count++];
        for (int slot = 0; slot < MAX_INDICES; slot++)
            tuple->items[slot] =
                key->mask >> slot & 1
                    ? functions[FN_FLOOR_DIV].integer(visit->point[slot], key->grain[slot])
                    : 0;
    }
    mpz_set_si(points, keep_distinct(self->tuples, count));
}

static void tally_work(TraceMeter *self)
{
    const Stmt *stmt = self->meter.stmt;
    if (stmt->target) {
        meter_assignment(&self->meter, &(Region){0});
    } else if (stmt->kind == STMT_INTRINSIC) {
        mpz_ptr rows = arena_mpz(self->meter.arena);
        for (int i = 1; i < self->trace->nsteps; i++)
            mpz_add_ui(rows, rows,
                       self->trace->steps[i].stmt == stmt && self->trace->steps[i].needed);
        meter_intrinsic(&self->meter, rows);
    }
}

/* Counts, by tensor, the distinct elements read or written: by the needed points of one statement,
 * or, without one, across the boundary of the call. */
static int64_t *count_elements(TraceMeter *self, const Stmt *stmt, bool writes)
{
    const Trace *trace = self->trace;
    int count = 0;
    for (int i = 0; i < trace->naccesses; i++) {
        const Access *access = &trace->accesses[i];
        const Step *step = &trace->steps[access->step];
        bool concerns = stmt ? step->stmt == stmt && !step->control
                             : !tensor_is_local(access->tensor) && !access->writer;
        if (concerns && step->needed && access->writes == writes &&
            !tensor_is_scalar(access->tensor))
            self->tuples[count++] = (Tuple){{access->tensor->id, access->element}};
    }
    int64_t *counts =
        ARENA_ARRAY(self->meter.arena, int64_t, self->meter.reliance->sizes->kernel->ntensors);
    for (int i = keep_distinct(self->tuples, count); i-- > 0;)
        counts[self->tuples[i].items[0]]++;
    return counts;
}

Tally *trace_tally(Arena *arena, Trace *trace, const Sizes *sizes)
{
    const Kernel *kernel = sizes->kernel;
    mark_needed(trace, kernel);
    TraceMeter self = {
        {arena, reliance_new(arena, sizes), .enter = enter, .split = split, .measure = measure},
        trace,
        ARENA_ARRAY(trace->arena, Tuple, trace->nvisits + trace->naccesses)};
    Tally *tally = ARENA_NEW(arena, Tally);
    *tally = (Tally){ARENA_ARRAY(arena, Work, kernel->nstmts),
                     ARENA_ARRAY(arena, int64_t, kernel->nstmts),
                     count_elements(&self, NULL, false), count_elements(&self, NULL, true)};
    for (int i = 0; i < kernel->nstmts; i++) {
        tally->work[i] = work_new(arena);
        self.meter.stmt = kernel->stmts[i];
        self.meter.work = &tally->work[i];
        tally_work(&self);
        for (int writes = 0; writes < 2; writes++) {
            const int64_t *counts = count_elements(&self, kernel->stmts[i], writes);
            for (int t = 0; t < kernel->ntensors; t++)
                tally->unfused[i] +=
                    format_bytes(tensor_stored_format(kernel->tensors[t]), counts[t]);
        }
    }
    return tally;
}

/* Records a run, then marks the steps that the outputs need and counts them one by one. */
#include "einsum/interp/record.h"

#include <stdlib.h>
#include <string.h>

int record_current(const RunRecord *record)
{
    return record ? record->current : 0;
}

void record_resume(RunRecord *record, int step)
{
    if (record)
        record->current = step;
}

void record_step(RunRecord *record, const Stmt *stmt, bool control)
{
    if (!record)
        return;
    ARENA_PUSH(record->arena, record->steps, record->nsteps,
               (RecordedStep){stmt, record->current, control, false});
    record->current = record->nsteps - 1;
}

void record_access(RunRecord *record, RecordedAccess access)
{
    if (!record)
        return;
    access.step = record->current;
    ARENA_PUSH(record->arena, record->accesses, record->naccesses, access);
}

void record_visit(RunRecord *record, const Expr *site, bool side, const int64_t *point)
{
    if (!record)
        return;
    RecordedVisit visit = {.step = record->current, .site = site, .side = side};
    memcpy(visit.point, point, sizeof visit.point);
    ARENA_PUSH(record->arena, record->visits, record->nvisits, visit);
}

static bool need(RunRecord *record, int step)
{
    bool changed = false;
    for (; step && !record->steps[step].needed; step = record->steps[step].parent)
        changed = record->steps[step].needed = true;
    return changed;
}

/* A statement that writes an external tensor, and is needed everywhere, needs its bounds and guards
 * wherever they were evaluated: also where they said no. */
static bool need_controls(RunRecord *record, const Stmt *stmt)
{
    if (!stmt->target || tensor_is_local(stmt->target))
        return false;
    for (int i = 1; i < record->nsteps; i++)
        if (record->steps[i].stmt == stmt && !record->steps[i].control && !record->steps[i].needed)
            return false;
    bool changed = false;
    for (int i = 1; i < record->nsteps; i++)
        if (record->steps[i].control && stmt_within(stmt, record->steps[i].stmt))
            changed |= need(record, i);
    return changed;
}

static void mark_needed(RunRecord *record, const Kernel *kernel)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = record->naccesses; i-- > 0;) {
            const RecordedAccess *access = &record->accesses[i];
            if (access->final)
                changed |= need(record, access->step);
            else if (record->steps[access->step].needed)
                changed |= need(record, access->writer);
        }
        for (int i = 0; !changed && i < kernel->nstmts; i++)
            changed = need_controls(record, kernel->stmts[i]);
    }
}

typedef struct Tuple {
    int64_t items[MAX_PLACES + 1];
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

typedef struct SiteRegion {
    const Expr *site;
    bool side;
} SiteRegion;

typedef struct RecordMeter {
    Meter meter;
    const RunRecord *record;
    Tuple *tuples; /* Room for every visit or access. */
    int nshared;
    Tuple *shared; /* The terms counted so far, each with its hash last. */
} RecordMeter;

static Region *split(Meter *meter, Region *region, const Expr *site, bool side)
{
    (void)region;
    return arena_copy(meter->arena, &(SiteRegion){site, side}, 1, sizeof(SiteRegion));
}

static Region *enter(Meter *meter, Region *region, const Expr *reduce)
{
    return split(meter, region, reduce, false);
}

static bool is_needed_at(const RecordMeter *self, const RecordedVisit *visit, const SiteRegion *at)
{
    const RecordedStep *step = &self->record->steps[visit->step];
    return step->needed && step->stmt == self->meter.stmt && visit->site == at->site &&
           visit->side == at->side;
}

static void measure(Meter *meter, Region *region, const Key *key, mpz_ptr points)
{
    const RecordMeter *self = (const RecordMeter *)meter;
    int count = 0;
    for (int i = 0; i < self->record->nvisits; i++) {
        const RecordedVisit *visit = &self->record->visits[i];
        if (!is_needed_at(self, visit, region))
            continue;
        Tuple *tuple = &self->tuples[count++];
        *tuple = (Tuple){0};
        for (int slot = 0; slot < MAX_INDICES; slot++)
            tuple->items[slot] =
                key->mask >> slot & 1
                    ? functions[FN_FLOOR_DIV].integer(visit->point[slot], key->grain[slot])
                    : 0;
    }
    mpz_set_si(points, keep_distinct(self->tuples, count));
}

static bool truth_at(const Values *runs, int64_t place)
{
    int64_t run = 0;
    while (run < runs->count && place >= runs->data[run])
        place -= runs->data[run++];
    return run < runs->count && run % 2;
}

/* The value of an argument of a formula. */
static int64_t value_at(const Dependence *deps, const Expr *expr, const int64_t *point)
{
    if (!expr->uses)
        return sizes_integer(deps->sizes, expr);
    if (expr->kind == EXPR_INDEX)
        return point[deps->slots[expr->index->id]];
    if (expr->kind == EXPR_READ) {
        int64_t place = 0;
        for (int i = 0; i < expr->nargs; i++)
            place = place * sizes_extent(deps->sizes, expr->tensor, i) +
                    value_at(deps, expr->args[i], point) -
                    deps->sizes->indices[expr->tensor->axes[i]->id].lo;
        return tensor_is_mask(expr->tensor) ? truth_at(expr->tensor->values, place)
                                            : listed_values(deps, expr->tensor)->data[place];
    }
    int64_t x = value_at(deps, expr->args[0], point);
    if (expr->kind == EXPR_SELECT)
        return value_at(deps, expr->args[x ? 1 : 2], point);
    return functions[expr->function].integer(
        x, expr->nargs > 1 ? value_at(deps, expr->args[1], point) : 0);
}

static Tuple term_at(const Dependence *deps, const ProductTerms *terms, const int64_t *point)
{
    Tuple term = {.items[MAX_PLACES] = (int64_t)terms->hash};
    for (int i = 0; i < terms->count; i++) {
        const Place *place = &terms->places[i];
        term.items[i] = place->expr
                            ? value_at(deps, place->expr, point)
                            : functions[FN_FLOOR_DIV].integer(point[place->slot], place->grain);
    }
    Tuple swapped = term;
    for (int i = 0; i < 2 * terms->nswapped; i++)
        swapped.items[i] = term.items[(i + terms->nswapped) % (2 * terms->nswapped)];
    return compare_tuples(&term, &swapped) <= 0 ? term : swapped;
}

static void measure_terms(Meter *meter, Region *region, const ProductTerms *terms, bool shares,
                          mpz_ptr count)
{
    RecordMeter *self = (RecordMeter *)meter;
    int distinct = 0, before = self->nshared;
    for (int i = 0; i < self->record->nvisits; i++)
        if (is_needed_at(self, &self->record->visits[i], region))
            self->tuples[distinct++] =
                term_at(meter->dependence, terms, self->record->visits[i].point);
    distinct = keep_distinct(self->tuples, distinct);
    for (int i = 0; shares && i < distinct; i++)
        if (!before ||
            !bsearch(&self->tuples[i], self->shared, (size_t)before, sizeof(Tuple), compare_tuples))
            ARENA_PUSH(self->record->arena, self->shared, self->nshared, self->tuples[i]);
    distinct = shares ? self->nshared - before : distinct;
    if (self->nshared > before)
        keep_distinct(self->shared, self->nshared);
    if (mpz_cmp_si(count, distinct) > 0)
        mpz_set_si(count, distinct);
}

static void count_work(RecordMeter *self)
{
    const Stmt *stmt = self->meter.stmt;
    if (stmt->target) {
        meter_assignment(&self->meter, &(SiteRegion){0});
    } else if (stmt->kind == STMT_INTRINSIC) {
        mpz_ptr rows = arena_mpz(self->meter.arena);
        for (int i = 1; i < self->record->nsteps; i++)
            mpz_add_ui(rows, rows,
                       self->record->steps[i].stmt == stmt && self->record->steps[i].needed);
        meter_intrinsic(&self->meter, rows);
    }
}

/* Counts, by tensor, the distinct elements read or written: by the needed points of one statement,
 * or, without one, across the boundary of the call. */
static int64_t *count_elements(RecordMeter *self, const Stmt *stmt, bool writes)
{
    const RunRecord *record = self->record;
    int count = 0;
    for (int i = 0; i < record->naccesses; i++) {
        const RecordedAccess *access = &record->accesses[i];
        const RecordedStep *step = &record->steps[access->step];
        bool concerns = stmt     ? step->stmt == stmt && !step->control
                        : writes ? access->final
                                 : !tensor_is_local(access->tensor) && !access->writer;
        if (concerns && step->needed && access->writes == writes &&
            !tensor_is_scalar(access->tensor))
            self->tuples[count++] = (Tuple){{access->tensor->id, access->element}};
    }
    int64_t *counts =
        ARENA_ARRAY(self->meter.arena, int64_t, self->meter.dependence->sizes->kernel->ntensors);
    for (int i = keep_distinct(self->tuples, count); i-- > 0;)
        counts[self->tuples[i].items[0]]++;
    return counts;
}

RunCounts *record_counts(Arena *arena, RunRecord *record, const Sizes *sizes)
{
    const Kernel *kernel = sizes->kernel;
    mark_needed(record, kernel);
    RecordMeter self = {{arena, record->dependence, .enter = enter, .split = split,
                         .measure = measure, .measure_terms = measure_terms},
                        record,
                        .tuples =
                            ARENA_ARRAY(record->arena, Tuple, record->nvisits + record->naccesses)};
    RunCounts *counts = ARENA_NEW(arena, RunCounts);
    *counts = (RunCounts){ARENA_ARRAY(arena, Work, kernel->nstmts),
                          ARENA_ARRAY(arena, int64_t, kernel->nstmts),
                          count_elements(&self, NULL, false), count_elements(&self, NULL, true)};
    for (int i = kernel->nstmts; i-- > 0;) { /* Equal work goes to the last, as in the counter. */
        counts->work[i] = work_new(arena);
        self.meter.stmt = kernel->stmts[i];
        self.meter.work = &counts->work[i];
        count_work(&self);
        for (int writes = 0; writes < 2; writes++) {
            const int64_t *elements = count_elements(&self, kernel->stmts[i], writes);
            for (int t = 0; t < kernel->ntensors; t++)
                counts->unfused[i] +=
                    format_bytes(tensor_stored_format(kernel->tensors[t]), elements[t]);
        }
    }
    return counts;
}

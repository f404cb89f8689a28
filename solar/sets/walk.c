/* Nested loops over a cell. Each level takes its interval from every row on its variable, with the
 * variables of deeper levels at their most lenient; a row is exact at its deepest level. */
#include <math.h>

#include "solar/sets/cell.h"

/* coef * variable + rest >= 0, where rest uses only outer levels. */
typedef struct LoopBound {
    int64_t coef;
    Wide constant;
    Affine rest;
} LoopBound;

typedef struct Loop {
    int var, nbounds;
    LoopBound *bounds;
} Loop;

typedef struct LoopNest {
    Algebra *z;
    const SetCell *cell;
    int nloops, last;
    VarMask filters; /* The memberships, each required or forbidden, that move with last. */
    Loop loops[MAX_VARS];
    int64_t values[MAX_VARS];
    RunVisitor visit;
    void *context;
} LoopNest;

/* True if the placed variables leave v at most one value. */
static bool is_determined(const SetCell *cell, int v, VarMask placed)
{
    if (cell->derived & VAR_BIT(v))
        return !(cell->vars[v].source->mask & ~placed);
    for (int i = 0; i < cell->nrows; i++)
        if (cell->rows[i].equality && (cell->rows[i].mask & ~placed) == VAR_BIT(v))
            return true;
    return false;
}

/* The bit of the longest variable, which an equality is best left to settle; or 0. */
static VarMask longest(const SetCell *cell, VarMask mask)
{
    int best = -1;
    FOR_VARS (v, mask)
        if (best < 0 || var_length(&cell->vars[v]) > var_length(&cell->vars[best]))
            best = (int)v;
    return best < 0 ? 0 : VAR_BIT(best);
}

/* First whatever has only one value left; then what others are derived from; the shortest first. */
static int pick_next(const SetCell *cell, VarMask placed, VarMask open)
{
    FOR_VARS (v, open)
        if (is_determined(cell, (int)v, placed))
            return (int)v;
    VarMask plain = open & ~cell->derived, sources = plain & cell_sources(cell), results = 0;
    for (int i = 0; i < cell->nrows; i++)
        if (cell->rows[i].equality)
            results |= longest(cell, cell->rows[i].mask & plain);
    VarMask first = sources & ~results ? sources & ~results
                    : plain & ~results ? plain & ~results
                                       : plain;
    int best = -1;
    FOR_VARS (v, first)
        if (best < 0 || var_length(&cell->vars[v]) < var_length(&cell->vars[best]))
            best = (int)v;
    INVARIANT(best >= 0);
    return best;
}

/* Bounds v by each row on it. A variable that is not placed yet stands at the end that favours the
 * row, so no point is lost; the row is exact in the loop of its last variable. */
static void add_loop(LoopNest *nest, int v, VarMask placed)
{
    const SetCell *cell = nest->cell;
    Loop loop = {.var = v};
    for (int i = 0; i < cell->nrows; i++) {
        Affine row = cell->rows[i];
        for (int copies = row.mask & VAR_BIT(v) ? 1 + row.equality : 0; copies > 0; copies--) {
            LoopBound bound = {.constant = row.constant, .rest = row};
            bound.coef = affine_remove(&bound.rest, v);
            FOR_VARS (u, bound.rest.mask & ~placed) {
                int64_t coef = affine_remove(&bound.rest, (int)u);
                bound.constant += (Wide)coef * (coef > 0 ? cell->vars[u].hi : cell->vars[u].lo);
            }
            ARENA_PUSH(nest->z->arena, loop.bounds, loop.nbounds, bound);
            affine_scale(nest->z, &row, -1);
        }
    }
    nest->loops[nest->nloops++] = loop;
}

static inline WideRange interval_at(const LoopNest *nest, const Loop *loop)
{
    const Var *var = &nest->cell->vars[loop->var];
    WideRange range = {var->lo, var->hi};
    if (var->source) {
        Wide at = affine_terms_at(var->source, nest->values) + var->source->constant;
        Wide value = !var->lookup ? floor_div(at, var->divisor)
                                  : lookup_at(var->lookup, at == (int64_t)at ? (int64_t)at : -1);
        range = (WideRange){value, value >= var->lo && value <= var->hi ? value : value - 1};
    }
    for (int i = 0; i < loop->nbounds; i++) {
        const LoopBound *bound = &loop->bounds[i];
        Wide rest = affine_terms_at(&bound->rest, nest->values) + bound->constant;
        Wide end = floor_div(rest, bound->coef > 0 ? bound->coef : -bound->coef);
        if (bound->coef > 0 && -end > range.lo)
            range.lo = -end;
        else if (bound->coef < 0 && end < range.hi)
            range.hi = end;
    }
    return range;
}

/* Visits the parts of the range that lie inside the runs of each required membership, and outside
 * those of each forbidden one. */
static void visit_filtered(const LoopNest *nest, VarMask filters, WideRange range)
{
    if (range.lo > range.hi)
        return;
    if (!filters) {
        nest->visit(nest->values, (int64_t)range.lo, (int64_t)range.hi, nest->context);
        return;
    }
    const Var *filter = &nest->cell->vars[__builtin_ctzll(filters)];
    const Lookup *members = filter->lookup;
    VarMask others = filters & (filters - 1);
    /* last stays 0 in values. */
    Wide base = affine_terms_at(filter->source, nest->values) + filter->source->constant;
    Wide start = MIN(base + range.lo, members->size);
    for (size_t i = lookup_first_run(members, (int64_t)MAX(start, 0));
         i < members->nruns && members->runs[i].lo <= base + range.hi; i++) {
        Wide lo = members->runs[i].lo - base, hi = members->runs[i].hi - 1 - base;
        WideRange run = {MAX(lo, range.lo), MIN(hi, range.hi)};
        visit_filtered(nest, others, filter->lo ? run : (WideRange){range.lo, run.lo - 1});
        range.lo = run.hi + 1;
    }
    if (!filter->lo)
        visit_filtered(nest, others, range);
}

/* Returns false once the budget is spent. */
static bool descend(LoopNest *nest, int depth)
{
    for (; depth < nest->nloops; depth++) {
        const Loop *loop = &nest->loops[depth];
        WideRange range = interval_at(nest, loop);
        if (range.lo > range.hi)
            return true;
        if (loop->var == nest->last) {
            visit_filtered(nest, nest->filters, range);
            return true;
        }
        for (int64_t value = (int64_t)range.lo; value < range.hi; value++) {
            nest->values[loop->var] = value;
            if (!algebra_spend(nest->z, 2) || !descend(nest, depth + 1))
                return false;
        }
        nest->values[loop->var] = (int64_t)range.hi;
    }
    nest->visit(nest->values, 0, 0, nest->context);
    return true;
}

/* How many values a variable has left: two opposite rows may hold it closer than its bounds do. */
static double choices(const SetCell *cell, int v, VarMask placed)
{
    double count = is_determined(cell, v, placed) ? 1 : (double)var_length(&cell->vars[v]);
    for (int i = 0; i < cell->nrows; i++) {
        const Affine *a = &cell->rows[i];
        for (int j = 0; j < cell->nrows && (a->mask & ~placed) == VAR_BIT(v); j++) {
            const Affine *b = &cell->rows[j];
            if (affine_coef(a, v) > 0 && affine_parallel(a, b) < 0)
                count = fmin(count,
                             1 + (double)(a->constant + b->constant) / (double)affine_coef(a, v));
        }
    }
    return count;
}

double cell_walk_size(const SetCell *cell, VarMask group)
{
    double size = 1;
    for (VarMask placed = 0; placed != group;) {
        int v = pick_next(cell, placed, group & ~placed);
        size *= choices(cell, v, placed);
        placed |= VAR_BIT(v);
    }
    return size;
}

bool cell_can_run_along(const SetCell *cell, int var)
{
    VarMask moving = cell_dependents(cell, VAR_BIT(var)) & cell->derived;
    if (!moving)
        return true;
    bool filters = !(moving & cell_sources(cell));
    FOR_VARS (v, moving) {
        const Var *test = &cell->vars[v];
        filters &= test->lookup && !test->lookup->values && test->lo == test->hi &&
                   affine_coef(test->source, var) == 1;
    }
    for (int i = 0; i < cell->nrows; i++)
        filters &= !(cell->rows[i].mask & moving);
    return filters;
}

int cell_longest_run_var(const SetCell *cell, VarMask mask)
{
    VarMask runnable = 0;
    FOR_VARS (v, mask & ~cell->derived)
        runnable |= cell_can_run_along(cell, (int)v) ? VAR_BIT(v) : 0;
    return runnable ? __builtin_ctzll(longest(cell, runnable)) : -1;
}

void cell_walk(Algebra *z, const SetCell *cell, int last, RunVisitor visit, void *context)
{
    LoopNest nest = {.z = z, .cell = cell, .last = last, .visit = visit, .context = context};
    VarMask held = last < 0 ? 0 : cell_dependents(cell, VAR_BIT(last));
    VarMask placed = 0, open = cell->live & ~held;
    nest.filters = held & cell->derived;
    while (open) {
        int v = pick_next(cell, placed, open);
        add_loop(&nest, v, placed);
        placed |= VAR_BIT(v);
        open &= ~VAR_BIT(v);
    }
    if (last >= 0)
        add_loop(&nest, last, placed);
    descend(&nest, 0);
}

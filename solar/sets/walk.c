/* Nested loops over a cell. Each level takes its interval from every row on its variable, with the
 * variables of deeper levels at their most lenient; a row is exact at its deepest level. */
#include <math.h>

#include "solar/sets/cell.h"

/* coef * variable + rest >= 0, where rest uses only outer levels. */
typedef struct Limit {
    int64_t coef;
    Wide constant;
    Affine rest;
} Limit;

typedef struct Level {
    int var, nlimits;
    Limit *limits;
} Level;

typedef struct Walk {
    Algebra *z;
    const Cell *cell;
    int nlevels, last;
    VarMask filters; /* The memberships, each required or forbidden, that move with last. */
    Level levels[MAX_VARS];
    int64_t values[MAX_VARS];
    RunVisitor visit;
    void *context;
} Walk;

static bool is_pinned(const Cell *cell, int v, VarMask placed)
{
    if (cell->derived & VAR_BIT(v))
        return !(cell->vars[v].source->mask & ~placed);
    for (int i = 0; i < cell->nrows; i++)
        if (cell->rows[i].equality && (cell->rows[i].mask & ~placed) == VAR_BIT(v))
            return true;
    return false;
}

/* The variable that an equality is best left to settle. */
static VarMask widest(const Cell *cell, const Affine *row, VarMask open)
{
    int best = -1;
    FOR_VARS (v, row->mask & open)
        if (best < 0 || var_length(&cell->vars[v]) > var_length(&cell->vars[best]))
            best = (int)v;
    return best < 0 ? 0 : VAR_BIT(best);
}

/* First whatever has only one value left; then what others are derived from; the shortest first. */
static int pick_next(const Cell *cell, VarMask placed, VarMask open)
{
    FOR_VARS (v, open)
        if (is_pinned(cell, (int)v, placed))
            return (int)v;
    VarMask plain = open & ~cell->derived, sources = plain & cell_sources(cell), results = 0;
    for (int i = 0; i < cell->nrows; i++)
        if (cell->rows[i].equality)
            results |= widest(cell, &cell->rows[i], plain);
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

static void add_level(Walk *walk, int v, VarMask placed)
{
    const Cell *cell = walk->cell;
    Level level = {.var = v};
    for (int i = 0; i < cell->nrows; i++) {
        Affine row = cell->rows[i];
        for (int copies = row.mask & VAR_BIT(v) ? 1 + row.equality : 0; copies > 0; copies--) {
            Limit limit = {.constant = row.constant, .rest = row};
            limit.coef = affine_remove(&limit.rest, v);
            FOR_VARS (u, limit.rest.mask & ~placed) {
                int64_t coef = affine_remove(&limit.rest, (int)u);
                limit.constant += (Wide)coef * (coef > 0 ? cell->vars[u].hi : cell->vars[u].lo);
            }
            ARENA_PUSH(walk->z->arena, level.limits, level.nlimits, limit);
            affine_scale(walk->z, &row, -1);
        }
    }
    walk->levels[walk->nlevels++] = level;
}

static inline Wide evaluate(const Affine *form, Wide constant, const int64_t *values)
{
    for (int i = 0; i < form->nterms; i++)
        constant += (Wide)form->coef[i] * values[form->var[i]];
    return constant;
}

static inline Extent interval_at(const Walk *walk, const Level *level)
{
    const Var *var = &walk->cell->vars[level->var];
    Extent range = {var->lo, var->hi};
    if (var->source) {
        Wide at = evaluate(var->source, var->source->constant, walk->values);
        Wide value = !var->lookup ? floor_div(at, var->divisor)
                                  : lookup_at(var->lookup, at == (int64_t)at ? (int64_t)at : -1);
        range = (Extent){value, value >= var->lo && value <= var->hi ? value : value - 1};
    }
    for (int i = 0; i < level->nlimits; i++) {
        const Limit *limit = &level->limits[i];
        Wide rest = evaluate(&limit->rest, limit->constant, walk->values);
        Wide bound = floor_div(rest, limit->coef > 0 ? limit->coef : -limit->coef);
        if (limit->coef > 0 && -bound > range.lo)
            range.lo = -bound;
        else if (limit->coef < 0 && bound < range.hi)
            range.hi = bound;
    }
    return range;
}

static void visit_filtered(const Walk *walk, VarMask filters, Extent range)
{
    if (range.lo > range.hi)
        return;
    if (!filters) {
        walk->visit(walk->values, (int64_t)range.lo, (int64_t)range.hi, walk->context);
        return;
    }
    const Var *filter = &walk->cell->vars[__builtin_ctzll(filters)];
    const Lookup *members = filter->lookup;
    VarMask others = filters & (filters - 1);
    /* last stays 0 in values. */
    Wide base = evaluate(filter->source, filter->source->constant, walk->values);
    Wide start = base + range.lo < members->size ? base + range.lo : members->size;
    for (size_t i = lookup_first_run(members, (int64_t)(start > 0 ? start : 0));
         i < members->nruns && members->runs[i].begin <= base + range.hi; i++) {
        Wide lo = members->runs[i].begin - base, hi = members->runs[i].end - 1 - base;
        Extent run = {lo > range.lo ? lo : range.lo, hi < range.hi ? hi : range.hi};
        visit_filtered(walk, others, filter->lo ? run : (Extent){range.lo, run.lo - 1});
        range.lo = run.hi + 1;
    }
    if (!filter->lo)
        visit_filtered(walk, others, range);
}

/* Returns false once the budget is spent. */
static bool descend(Walk *walk, int depth)
{
    for (; depth < walk->nlevels; depth++) {
        const Level *level = &walk->levels[depth];
        Extent range = interval_at(walk, level);
        if (range.lo > range.hi)
            return true;
        if (level->var == walk->last) {
            visit_filtered(walk, walk->filters, range);
            return true;
        }
        for (int64_t value = (int64_t)range.lo; value < range.hi; value++) {
            walk->values[level->var] = value;
            if (!algebra_spend(walk->z, 2) || !descend(walk, depth + 1))
                return false;
        }
        walk->values[level->var] = (int64_t)range.hi;
    }
    walk->visit(walk->values, 0, 0, walk->context);
    return true;
}

/* How many values a variable has left: two opposite rows may hold it closer than its bounds do. */
static double choices(const Cell *cell, int v, VarMask placed)
{
    double count = is_pinned(cell, v, placed) ? 1 : (double)var_length(&cell->vars[v]);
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

double cell_walk_size(const Cell *cell, VarMask group)
{
    double size = 1;
    for (VarMask placed = 0; placed != group;) {
        int v = pick_next(cell, placed, group & ~placed);
        size *= choices(cell, v, placed);
        placed |= VAR_BIT(v);
    }
    return size;
}

bool cell_can_run_along(const Cell *cell, int var)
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

void cell_walk(Algebra *z, const Cell *cell, int last, RunVisitor visit, void *context)
{
    Walk walk = {.z = z, .cell = cell, .last = last, .visit = visit, .context = context};
    VarMask held = last < 0 ? 0 : cell_dependents(cell, VAR_BIT(last));
    VarMask placed = 0, open = cell->live & ~held;
    walk.filters = held & cell->derived;
    while (open) {
        int v = pick_next(cell, placed, open);
        add_level(&walk, v, placed);
        placed |= VAR_BIT(v);
        open &= ~VAR_BIT(v);
    }
    if (last >= 0)
        add_level(&walk, last, placed);
    descend(&walk, 0);
}

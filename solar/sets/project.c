/* The exact image of a cell. The variables that are not to be axes are hidden, and go one by one:
 * by an equality, by Fourier-Motzkin elimination where that is exact on integers, or by becoming a
 * quotient of the others. A group for which none of these works is left to gather.c. */
#include <math.h>
#include <stdlib.h>

#include "solar/sets/cell.h"

enum { MOST_PAIRS = 24, MOST_STEPS = 400, LONGEST_SPLIT = 64, LONG_WALK = 1 << 16 };

/* The inequalities on one variable, its bounds among them, without that variable's term. */
typedef struct Side {
    int count;
    int64_t size[MOST_PAIRS]; /* Of its coefficient. */
    Affine rest[MOST_PAIRS];
} Side;

typedef struct Sides {
    Side lower, upper; /* size * x + rest >= 0, and rest - size * x >= 0. */
} Sides;

static bool side_add(Side *side, int64_t size, const Affine *rest)
{
    if (side->count == MOST_PAIRS)
        return false;
    side->size[side->count] = size;
    side->rest[side->count++] = *rest;
    return true;
}

/* Adds the variable's own bound, unless a row on that side implies it. */
static bool side_add_bound(const Cell *cell, Side *side, int64_t constant)
{
    for (int i = 0; i < side->count; i++)
        if (floor_div(cell_extent(cell, &side->rest[i]).hi, side->size[i]) <= constant)
            return true;
    Affine bound = affine_constant(constant);
    return side_add(side, 1, &bound);
}

static bool gather_sides(Algebra *z, const Cell *cell, int x, Sides *sides)
{
    sides->lower.count = sides->upper.count = 0;
    for (int i = 0; i < cell->nrows; i++) {
        if (!(cell->rows[i].mask & VAR_BIT(x)))
            continue;
        Affine rest = cell->rows[i];
        int64_t coef = affine_remove(&rest, x);
        rest.equality = false;
        for (int copies = 1 + cell->rows[i].equality; copies > 0; copies--) {
            if (!side_add(coef > 0 ? &sides->lower : &sides->upper, llabs(coef), &rest))
                return false;
            affine_scale(z, &rest, -1);
            coef = -coef;
        }
    }
    return side_add_bound(cell, &sides->lower, -cell->vars[x].lo) &&
           side_add_bound(cell, &sides->upper, cell->vars[x].hi) &&
           sides->lower.count * sides->upper.count <= MOST_PAIRS;
}

/* The real shadow of lower bound i and upper bound j. */
static Affine shadow(Algebra *z, const Sides *sides, int i, int j)
{
    Affine row = sides->lower.rest[i];
    affine_scale(z, &row, sides->upper.size[j]);
    affine_add(z, &row, sides->lower.size[i], &sides->upper.rest[j]);
    return row;
}

/* True if an integer lies between the two bounds whenever a real does: a coefficient is 1, or the
 * gap is always as wide as Pugh's dark shadow asks. */
static bool shadow_is_exact(Algebra *z, const Cell *cell, const Sides *sides, int i, int j)
{
    int64_t a = sides->lower.size[i], b = sides->upper.size[j];
    if (a == 1 || b == 1)
        return true;
    Affine row = shadow(z, sides, i, j);
    return cell_extent(cell, &row).lo >= (Wide)(a - 1) * (b - 1);
}

static void drop_rows_on(Cell *cell, int x)
{
    for (int i = cell->nrows; i-- > 0;)
        if (cell->rows[i].mask & VAR_BIT(x))
            cell_remove_row(cell, i);
    cell->live &= ~VAR_BIT(x);
}

/* Where a pair's shadow is not exact, the greatest x under its upper bound is put into its lower
 * one. That takes a quotient, which must not depend on anything hidden. */
static bool eliminate(Algebra *z, Cell *cell, int x, VarMask unsettled, bool may_divide)
{
    Sides sides;
    if (!gather_sides(z, cell, x, &sides))
        return false;
    int nlower = sides.lower.count, npairs = nlower * sides.upper.count;
    uint32_t inexact = 0;
    for (int p = 0; p < npairs; p++) {
        int i = p % nlower, j = p / nlower;
        if (shadow_is_exact(z, cell, &sides, i, j))
            continue;
        if (!may_divide ||
            (sides.lower.rest[i].mask & unsettled && sides.upper.rest[j].mask & unsettled))
            return false;
        inexact |= 1U << p;
    }
    drop_rows_on(cell, x);
    for (int p = 0; p < npairs; p++) {
        int i = p % nlower, j = p / nlower;
        Affine row = shadow(z, &sides, i, j);
        if (inexact >> p & 1) {
            bool flip = sides.upper.rest[j].mask & unsettled;
            Affine extreme = flip ? sides.lower.rest[i] : sides.upper.rest[j];
            cell_divide(z, cell, &extreme, flip ? sides.lower.size[i] : sides.upper.size[j]);
            row = flip ? sides.upper.rest[j] : sides.lower.rest[i];
            affine_add(z, &row, flip ? sides.upper.size[j] : sides.lower.size[i], &extreme);
        }
        cell_add_row(z, cell, &row);
    }
    return true;
}

static bool release_one(Algebra *z, Cell *cell, VarMask unsettled)
{
    FOR_VARS (v, unsettled & cell->derived) {
        if (!cell->vars[v].lookup) {
            cell_release(z, cell, (int)v);
            return true;
        }
    }
    return false;
}

static bool eliminate_one(Algebra *z, Cell *cell, VarMask hidden)
{
    VarMask unsettled = cell_dependents(cell, hidden);
    if (cell_solve(z, cell, hidden) || release_one(z, cell, unsettled))
        return true;
    for (int may_divide = 0; may_divide < 2; may_divide++)
        FOR_VARS (x, hidden & ~cell_sources(cell))
            if (eliminate(z, cell, (int)x, unsettled, may_divide))
                return true;
    return false;
}

/* Elimination that gets stuck may have left a group harder to walk than it found it. */
static void gather_stuck(Algebra *z, Cell *cell, CellBuffer *start, VarMask axes, int hidden)
{
    VarMask group = cell_component(cell, hidden), before = 0;
    FOR_VARS (v, group & axes)
        before |= cell_component(&start->cell, (int)v);
    if (before && 2 * cell_walk_size(&start->cell, before) < cell_walk_size(cell, group)) {
        cell_assign(cell, &start->cell);
        group = before;
    }
    cell_gather(z, cell, group, axes);
    cell_open(start, cell);
}

/* A short hidden variable, such as the taps of a dilated window, in a group that is long to walk.
 */
static int worth_splitting(const Cell *cell, const Cell *start, VarMask axes, int hidden)
{
    VarMask group = cell_component(cell, hidden), before = 0;
    FOR_VARS (v, group & axes)
        before |= cell_component(start, (int)v);
    FOR_VARS (v, before & start->derived)
        if (start->vars[v].lookup)
            return -1;
    int best = -1;
    FOR_VARS (v, before & ~axes & ~start->derived) {
        int64_t length = var_length(&start->vars[v]);
        if (length > 1 && length <= LONGEST_SPLIT &&
            (best < 0 || length < var_length(&start->vars[best])))
            best = (int)v;
    }
    return best >= 0 && fmin(cell_walk_size(start, before), cell_walk_size(cell, group)) > LONG_WALK
               ? best
               : -1;
}

static int project(Algebra *z, Cell *cell, VarMask axes)
{
    CellBuffer start;
    bool walked = false;
    for (int step = 0;; step++) {
        VarMask tied = cell_sources(cell);
        for (int i = 0; i < cell->nrows; i++)
            tied |= cell->rows[i].mask;
        cell->live &= axes | tied | cell->derived;
        VarMask hidden = cell->live & ~axes & ~cell->derived;
        if (!hidden)
            return -1;
        if (step == 0)
            cell_open(&start, cell);
        if (step > MOST_STEPS || !eliminate_one(z, cell, hidden)) {
            int split =
                walked ? -1 : worth_splitting(cell, &start.cell, axes, __builtin_ctzll(hidden));
            if (split >= 0)
                return split;
            gather_stuck(z, cell, &start, axes, __builtin_ctzll(hidden));
            walked = true;
        }
        if (!cell_simplify(z, cell))
            return -1;
    }
}

/* Intervals alone do not see that x - c * (x // c) lies between 0 and c - 1. */
static Extent extent_with_remainders(Algebra *z, const Cell *cell, Affine form)
{
    Extent best = cell_extent(cell, &form), remainders = {0, 0};
    FOR_VARS (v, form.mask & cell->derived) {
        const Var *quotient = &cell->vars[v];
        int64_t coef = affine_coef(&form, (int)v);
        if (quotient->lookup || coef % quotient->divisor != 0)
            continue;
        int64_t times = -coef / quotient->divisor;
        affine_remove(&form, (int)v);
        affine_add(z, &form, -times, quotient->source);
        *(times > 0 ? &remainders.hi : &remainders.lo) += (Wide)times * (quotient->divisor - 1);
        Extent rest = cell_extent(cell, &form);
        best.lo = rest.lo + remainders.lo > best.lo ? rest.lo + remainders.lo : best.lo;
        best.hi = rest.hi + remainders.hi < best.hi ? rest.hi + remainders.hi : best.hi;
    }
    return best;
}

int cell_map(Algebra *z, Cell *cell, const Affine *forms, int nforms)
{
    VarMask axes = 0;
    bool tied = false;
    cell->rank = 0;
    for (int i = 0; i < nforms; i++) {
        const Affine *form = &forms[i];
        int var = form->nterms == 1 && form->coef[0] == 1 && !form->constant ? form->var[0] : -1;
        if (var < 0 || (axes | cell->derived) & VAR_BIT(var)) {
            Extent extent = extent_with_remainders(z, cell, *form);
            Affine row = *form;
            var = cell_add_var(z, cell, extent.lo, extent.hi);
            row.equality = tied = true;
            affine_add_term(z, &row, -1, var);
            cell_add_row(z, cell, &row);
        }
        axes |= VAR_BIT(var);
        cell->axes[cell->rank++] = (uint8_t)var;
    }
    bool alive = tied || cell->derived ? cell_simplify(z, cell) : !cell->empty && !z->overflow;
    return alive ? project(z, cell, axes) : -1;
}

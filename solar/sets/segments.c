/* Rows of a ragged tensor: if start[b] <= t < start[b + 1] and the starts never fall, then t tells
 * b. An image that drops b has as many points as one that keeps it, which needs no walk along t. */
#include "solar/sets/set.h"

/* sign * table[position] + rest >= 0. Both forms are over axes, so that cells can be compared. */
typedef struct SegmentBound {
    const Lookup *table;
    int64_t sign;
    Affine position, rest;
} SegmentBound;

static bool over_axes(Algebra *z, const SetCell *cell, Affine form, Affine *result)
{
    *result = affine_constant(form.constant);
    for (int axis = 0; axis < cell->rank; axis++)
        if (form.mask & VAR_BIT(cell->axes[axis]))
            affine_add_term(z, result, affine_remove(&form, cell->axes[axis]), axis);
    return !form.mask;
}

/* False unless the row is an inequality on axes and one element of a table. */
static bool read_bound(Algebra *z, const SetCell *cell, int row, SegmentBound *bound)
{
    Affine rest = cell->rows[row];
    VarMask derived = rest.mask & cell->derived;
    if (rest.equality || !derived)
        return false;
    const Var *var = &cell->vars[__builtin_ctzll(derived)];
    bound->table = var->lookup;
    bound->sign = affine_remove(&rest, __builtin_ctzll(derived));
    return var->lookup && var->lookup->values &&
           over_axes(z, cell, *var->source, &bound->position) &&
           over_axes(z, cell, rest, &bound->rest);
}

static bool cell_has_bound(Algebra *z, const SetCell *cell, const SegmentBound *bound)
{
    SegmentBound own;
    for (int row = 0; row < cell->nrows; row++)
        if (read_bound(z, cell, row, &own) && own.table == bound->table &&
            own.sign == bound->sign && affine_equal(&own.position, &bound->position) &&
            affine_equal(&own.rest, &bound->rest))
            return true;
    return false;
}

/* True if that row of the first cell is a border of all cells. */
static bool shared_bound(Algebra *z, Set set, int row, SegmentBound *bound)
{
    bool shared = read_bound(z, set.cells[0], row, bound);
    for (int i = 1; shared && i < set.count; i++)
        shared = cell_has_bound(z, set.cells[i], bound);
    return shared;
}

/* True for table[p] <= x < table[p + 1], or narrower. */
static bool enclose(const SegmentBound *lower, const SegmentBound *upper)
{
    return lower->table == upper->table && lower->sign == -1 && upper->sign == 1 &&
           affine_parallel(&lower->position, &upper->position) > 0 &&
           upper->position.constant == lower->position.constant + 1 &&
           affine_parallel(&lower->rest, &upper->rest) < 0 &&
           lower->rest.constant + upper->rest.constant < 0;
}

/* Then segments are disjoint: beyond its ends a table gives its least value, which leaves the
 * segments there empty. False too if the budget does not last. */
static bool is_monotone(Algebra *z, const Lookup *table)
{
    int64_t i = 1;
    while (i < table->size && i < z->budget && table->values[i - 1] <= table->values[i])
        i++;
    z->budget -= i / 8;
    return i >= table->size;
}

uint32_t set_determined_axes(Algebra *z, Set set, uint32_t axes)
{
    VarMask determined = 0, unknown = ~(VarMask)axes;
    int nrows = set.count ? set.cells[0]->nrows : 0;
    SegmentBound lower, upper;
    for (int i = 0; i < nrows; i++) {
        if (!shared_bound(z, set, i, &lower) || lower.rest.mask & unknown)
            continue;
        VarMask open = lower.position.mask & unknown;
        for (int j = 0; j < nrows && __builtin_popcountll(open & ~determined) == 1; j++)
            if (shared_bound(z, set, j, &upper) && enclose(&lower, &upper) &&
                is_monotone(z, lower.table))
                determined |= open;
    }
    return (uint32_t)determined;
}

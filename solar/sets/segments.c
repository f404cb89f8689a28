/* Rows of a ragged tensor: if start[b] <= t < start[b + 1] and the starts never fall, then t tells
 * b. An image that drops b has as many points as one that keeps it, which needs no walk along t. */
#include "solar/sets/set.h"

/* sign * table[position] + rest >= 0. Both forms are over axes, so that cells can be compared. */
typedef struct Border {
    const Lookup *table;
    int64_t sign;
    Affine position, rest;
} Border;

static bool over_axes(Algebra *z, const Cell *cell, Affine form, Affine *result)
{
    *result = affine_constant(form.constant);
    for (int axis = 0; axis < cell->rank; axis++)
        if (form.mask & VAR_BIT(cell->axes[axis]))
            affine_add_term(z, result, affine_remove(&form, cell->axes[axis]), axis);
    return !form.mask;
}

static bool read_border(Algebra *z, const Cell *cell, int row, Border *border)
{
    Affine rest = cell->rows[row];
    VarMask derived = rest.mask & cell->derived;
    if (rest.equality || !derived)
        return false;
    const Var *var = &cell->vars[__builtin_ctzll(derived)];
    border->table = var->lookup;
    border->sign = affine_remove(&rest, __builtin_ctzll(derived));
    return var->lookup && var->lookup->values &&
           over_axes(z, cell, *var->source, &border->position) &&
           over_axes(z, cell, rest, &border->rest);
}

static bool same_form(const Affine *a, const Affine *b)
{
    return affine_parallel(a, b) > 0 && a->constant == b->constant;
}

static bool cell_has_border(Algebra *z, const Cell *cell, const Border *border)
{
    Border own;
    for (int row = 0; row < cell->nrows; row++)
        if (read_border(z, cell, row, &own) && own.table == border->table &&
            own.sign == border->sign && same_form(&own.position, &border->position) &&
            same_form(&own.rest, &border->rest))
            return true;
    return false;
}

/* True if that row of the first cell is a border of all cells. */
static bool shared_border(Algebra *z, Set set, int row, Border *border)
{
    bool shared = read_border(z, set.cells[0], row, border);
    for (int i = 1; shared && i < set.count; i++)
        shared = cell_has_border(z, set.cells[i], border);
    return shared;
}

/* True for table[p] <= x < table[p + 1], or narrower. */
static bool enclose(const Border *lower, const Border *upper)
{
    return lower->table == upper->table && lower->sign == -1 && upper->sign == 1 &&
           affine_parallel(&lower->position, &upper->position) > 0 &&
           upper->position.constant == lower->position.constant + 1 &&
           affine_parallel(&lower->rest, &upper->rest) < 0 &&
           lower->rest.constant + upper->rest.constant < 0;
}

/* Beyond its ends a table gives its least value, which leaves the segments there empty. */
static bool never_falls(Algebra *z, const Lookup *table)
{
    int64_t i = 1;
    while (i < table->size && i < z->budget && table->values[i - 1] <= table->values[i])
        i++;
    z->budget -= i / 8;
    return i >= table->size;
}

uint32_t set_axes_told_by(Algebra *z, Set set, uint32_t axes)
{
    VarMask told = 0, unknown = ~(VarMask)axes;
    int nrows = set.count ? set.cells[0]->nrows : 0;
    Border lower, upper;
    for (int i = 0; i < nrows; i++) {
        if (!shared_border(z, set, i, &lower) || lower.rest.mask & unknown)
            continue;
        VarMask open = lower.position.mask & unknown;
        for (int j = 0; j < nrows && __builtin_popcountll(open & ~told) == 1; j++)
            if (shared_border(z, set, j, &upper) && enclose(&lower, &upper) &&
                never_falls(z, lower.table))
                told |= open;
    }
    return (uint32_t)told;
}

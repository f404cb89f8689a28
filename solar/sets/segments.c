/* Rows of a ragged tensor: if start[b] <= t < start[b + 1] and the starts never fall, then t tells
 * b. An image that drops b has as many points as one that keeps it, which needs no walk along t. */
#include "solar/sets/set.h"

/* The one lookup of values in an inequality, if it has that coefficient and the rest is known. */
static const Var *lone_lookup(const Cell *cell, const Affine *row, int64_t coef, VarMask known)
{
    VarMask open = row->mask & ~known;
    if (row->equality || !open || open & (open - 1))
        return NULL;
    int v = __builtin_ctzll(open);
    const Var *var = &cell->vars[v];
    bool is_lookup = cell->derived & open && var->lookup && var->lookup->values;
    return is_lookup && affine_coef(row, v) == coef ? var : NULL;
}

/* True for x - first >= 0 and next - x - 1 >= 0, or narrower, with the same x. */
static bool encloses(const Affine *lower, const Affine *upper, VarMask known)
{
    FOR_VARS (v, (lower->mask | upper->mask) & known)
        if (affine_coef(lower, (int)v) != -affine_coef(upper, (int)v))
            return false;
    return lower->constant + upper->constant < 0;
}

/* The variable that steps through the table, if the two are neighbouring entries of one. */
static VarMask stepping_var(const Var *first, const Var *next, VarMask known)
{
    VarMask open = first->source->mask & ~known;
    bool neighbours = first->lookup == next->lookup &&
                      affine_parallel(first->source, next->source) > 0 &&
                      next->source->constant == first->source->constant + 1;
    return neighbours && !(open & (open - 1)) ? open : 0;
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

static VarMask told_vars(Algebra *z, const Cell *cell, VarMask known)
{
    VarMask told = 0;
    for (const Affine *lower = cell->rows; lower < cell->rows + cell->nrows; lower++) {
        const Var *first = lone_lookup(cell, lower, -1, known);
        for (const Affine *upper = cell->rows; first && upper < cell->rows + cell->nrows; upper++) {
            const Var *next = lone_lookup(cell, upper, 1, known);
            VarMask var = next ? stepping_var(first, next, known) : 0;
            if (var & ~told && encloses(lower, upper, known) && never_falls(z, first->lookup))
                told |= var;
        }
    }
    return told;
}

uint32_t set_axes_told_by(Algebra *z, Set set, uint32_t axes)
{
    if (set.count != 1 || !set.cells[0]->derived)
        return 0;
    const Cell *cell = set.cells[0];
    VarMask known = 0;
    FOR_VARS (axis, axes)
        known |= VAR_BIT(cell->axes[axis]);
    VarMask vars = told_vars(z, cell, known);
    uint32_t told = 0;
    for (int axis = 0; axis < cell->rank; axis++)
        told |= vars & VAR_BIT(cell->axes[axis]) ? UINT32_C(1) << axis : 0;
    return told;
}

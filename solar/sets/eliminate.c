/* Changes of variables that keep the number of points. */
#include <stdlib.h>

#include "solar/sets/cell.h"

int cell_release(Algebra *z, SetCell *cell, int var)
{
    Var quotient = cell->vars[var];
    int remainder = cell_add_var(z, cell, 0, quotient.divisor - 1);
    Affine row = *quotient.source;
    row.equality = true;
    affine_add_term(z, &row, -quotient.divisor, var);
    affine_add_term(z, &row, -1, remainder);
    cell_add_row(z, cell, &row);
    cell->vars[var].source = NULL;
    cell->derived &= ~VAR_BIT(var);
    return remainder;
}

/* The variables of an equality that it can be solved for: not those that its lookups depend on. */
static VarMask solvable(const SetCell *cell, const Affine *row, VarMask removable)
{
    VarMask mask = row->equality ? row->mask & removable & ~cell->derived : 0;
    FOR_VARS (v, row->mask & cell->derived ? mask : 0)
        if (cell_dependents(cell, VAR_BIT(v)) & row->mask & cell->derived)
            mask &= ~VAR_BIT(v);
    return mask;
}

/* The one with the smallest coefficient, and among those the widest. */
static int pick_pivot(const SetCell *cell, const Affine *row, VarMask candidates)
{
    int best = -1;
    for (int i = 0; i < row->nterms; i++) {
        if (!(candidates & VAR_BIT(row->var[i])))
            continue;
        if (best < 0 || llabs(row->coef[i]) < llabs(row->coef[best]) ||
            (llabs(row->coef[i]) == llabs(row->coef[best]) &&
             var_length(&cell->vars[row->var[i]]) > var_length(&cell->vars[row->var[best]])))
            best = i;
    }
    return best;
}

/* With c = 1 or -1, c x + f = 0 gives the integer x = -c f. The bounds of x become rows on that. */
static void remove_by_row(Algebra *z, SetCell *cell, int r, int var)
{
    Affine value = cell->rows[r];
    cell_remove_row(cell, r);
    affine_scale(z, &value, -affine_remove(&value, var));
    cell_substitute(z, cell, var, &value);
    cell_confine(z, cell, &value, cell->vars[var].lo, cell->vars[var].hi);
    cell->live &= ~VAR_BIT(var);
}

/* A step of Euclid's algorithm: a x + b y = a x' + (b - q a) y for x' = x + q y, with q = b / a.
 * The change is unimodular, so integer points match one to one. */
static void reduce_by_row(Algebra *z, SetCell *cell, Affine row, int x, VarMask others)
{
    int64_t pivot = affine_coef(&row, x);
    Affine shifted = affine_var(x), value = affine_var(x);
    FOR_VARS (y, others) {
        int64_t q = affine_coef(&row, (int)y) / pivot;
        affine_add_term(z, &shifted, q, (int)y);
        affine_add_term(z, &value, -q, (int)y);
    }
    Var old = cell->vars[x];
    WideRange range = cell_range(cell, &shifted);
    cell_substitute(z, cell, x, &value);
    cell->vars[x] = (Var){.lo = algebra_narrow(z, range.lo), .hi = algebra_narrow(z, range.hi)};
    cell_confine(z, cell, &value, old.lo, old.hi);
}

bool cell_solve(Algebra *z, SetCell *cell, VarMask removable)
{
    for (int unit = 1; unit >= 0; unit--) {
        for (int r = 0; r < cell->nrows; r++) {
            const Affine *row = &cell->rows[r];
            VarMask candidates = solvable(cell, row, removable);
            int pivot = pick_pivot(cell, row, candidates);
            if (pivot < 0)
                continue;
            int var = row->var[pivot];
            if (llabs(row->coef[pivot]) == 1) {
                remove_by_row(z, cell, r, var);
                return true;
            }
            if (!unit && candidates != VAR_BIT(var)) {
                reduce_by_row(z, cell, *row, var, candidates & ~VAR_BIT(var));
                return true;
            }
        }
    }
    return false;
}

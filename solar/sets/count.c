/* Counts a cell as the product of its independent groups. One variable is an interval and two are a
 * polygon. A larger group is split on its shortest variable, or walked if that is cheaper.
 * Each multiply_by function multiplies count by a number of points, or by less if it gives up. */
#include <stdlib.h>

#include "solar/sets/cell.h"

enum { BRANCH_STEPS = 64 }; /* What one value of a split costs. */

static void multiply_wide(mpz_ptr count, Wide factor)
{
    if (factor <= INT64_MAX) {
        mpz_mul_ui(count, count, (unsigned long)factor);
        return;
    }
    mpz_t wide;
    mpz_init(wide);
    mpz_import(wide, 1, -1, sizeof factor, 0, 0, &factor);
    mpz_mul(count, count, wide);
    mpz_clear(wide);
}

static void add_run(const int64_t *values, int64_t lo, int64_t hi, void *total)
{
    (void)values;
    *(Wide *)total += hi - lo + 1;
}

/* True if the group is one decided membership, whose source numbers the group's box in mixed radix
 * from 0 to size - 1. That map is one to one, so the count is that of the (non-)members. */
static bool count_members(const SetCell *cell, Wide *count)
{
    if (cell->nrows || !cell->derived || cell->derived & (cell->derived - 1))
        return false;
    const Var *test = &cell->vars[__builtin_ctzll(cell->derived)];
    if (!test->lookup || test->lookup->values || test->lo != test->hi ||
        cell_range(cell, test->source).lo != 0)
        return false;
    Wide stride = 1;
    for (VarMask open = test->source->mask, before = 0; open;) {
        if (open == before || stride > LARGEST_NUMBER)
            return false;
        before = open;
        FOR_VARS (v, before) {
            if (affine_coef(test->source, (int)v) == stride || var_length(&cell->vars[v]) == 1) {
                stride *= var_length(&cell->vars[v]);
                open &= ~VAR_BIT(v);
            }
        }
    }
    *count = test->lo ? test->lookup->members : test->lookup->size - test->lookup->members;
    return stride == test->lookup->size;
}

static void multiply_by_cell(Algebra *z, SetCell *cell, mpz_ptr count);

/* |cell| = the sum over t of |cell with var = t|. Terms left out make it a lower bound. */
static void multiply_by_branches(Algebra *z, const SetCell *cell, int var, mpz_ptr count)
{
    mpz_t sum, part;
    mpz_inits(sum, part, NULL);
    Arena *arena = z->arena;
    z->arena = arena_new();
    for (int64_t value = cell->vars[var].lo;
         value <= cell->vars[var].hi && algebra_spend(z, BRANCH_STEPS); value++) {
        CellBuffer buffer;
        SetCell *branch = cell_open(&buffer, cell);
        Affine constant = affine_constant(value);
        cell_substitute(z, branch, var, &constant);
        branch->live &= ~VAR_BIT(var);
        mpz_set_ui(part, 1);
        multiply_by_cell(z, branch, part);
        mpz_add(sum, sum, part);
        arena_reset(z->arena);
    }
    arena_free(z->arena);
    z->arena = arena;
    mpz_mul(count, count, sum);
    mpz_clears(sum, part, NULL);
}

/* For a group without a closed form: sums over one variable, or walks it if it is small. */
static void multiply_by_search(Algebra *z, const SetCell *cell, mpz_ptr count)
{
    VarMask plain = cell->live & ~cell->derived, sources = plain & cell_sources(cell);
    int last = cell_longest_run_var(cell, plain), split = -1;
    sources &= ~(last < 0 ? 0 : VAR_BIT(last));
    FOR_VARS (v, sources ? sources : plain)
        if (split < 0 || var_length(&cell->vars[v]) <= var_length(&cell->vars[split]))
            split = (int)v;
    double walked = 1; /* For each value of split. */
    FOR_VARS (v, plain)
        if ((int)v != last && (int)v != split)
            walked *= (double)var_length(&cell->vars[v]);
    if (split >= 0 && split != last && walked > BRANCH_STEPS / 2.0) {
        multiply_by_branches(z, cell, split, count);
        return;
    }
    Wide total = 0;
    cell_walk(z, cell, last, add_run, &total);
    multiply_wide(count, total);
}

static void multiply_by_memo(Algebra *z, const SetCell *cell, mpz_ptr count)
{
    void **memo = cell_memo(z, cell, NULL);
    mpz_ptr own = *memo;
    if (!own) {
        bool gave_up = z->gave_up;
        mpz_set_ui(own = arena_mpz(z->lasting), 1);
        z->gave_up = false;
        z->searching = true;
        multiply_by_search(z, cell, own);
        z->searching = false;
        *memo = z->gave_up ? NULL : own;
        z->gave_up |= gave_up;
    }
    mpz_mul(count, count, own);
}

static bool has_longer_unit(const SetCell *cell, const Affine *row, int64_t length)
{
    for (int i = 0; i < row->nterms; i++)
        if (llabs(row->coef[i]) == 1 && var_length(&cell->vars[row->var[i]]) > length)
            return true;
    return false;
}

/* Opposite rows say 0 <= a <= w, which is a = t for one new t in [0, w]. Solving that equality then
 * replaces a longer variable by t. */
static bool substitute_band(Algebra *z, SetCell *cell)
{
    for (int j = 1; j < cell->nrows; j++) {
        for (int i = 0; i < j; i++) {
            Affine *a = &cell->rows[i], *b = &cell->rows[j];
            int64_t width = a->constant + b->constant;
            if (a->equality || b->equality || affine_parallel(a, b) >= 0 ||
                !has_longer_unit(cell, a, width + 1))
                continue;
            affine_add_term(z, a, -1, cell_add_var(z, cell, 0, width));
            a->equality = true;
            cell_remove_row(cell, j);
            return true;
        }
    }
    return false;
}

/* Takes one one-to-one step towards a box or a polygon: on quotients, an equality or a band. False
 * if the group has none of them, or a lookup. */
static bool linearise(Algebra *z, SetCell *cell)
{
    FOR_VARS (v, cell->derived)
        if (cell->vars[v].lookup)
            return false;
    if (!cell->derived)
        return cell_solve(z, cell, cell->live) || (algebra_spend(z, 1) && substitute_band(z, cell));
    FOR_VARS (v, cell->derived)
        cell_release(z, cell, (int)v);
    return true;
}

static bool is_polygon(const SetCell *cell, VarMask group)
{
    VarMask others = group & (group - 1);
    if (group & cell->derived || others & (others - 1))
        return false;
    for (int i = 0; i < cell->nrows; i++)
        if (cell->rows[i].mask & group && cell->rows[i].equality)
            return false;
    return others != 0;
}

static void multiply_by_group(Algebra *z, const SetCell *cell, VarMask group, mpz_ptr count)
{
    CellBuffer buffer;
    SetCell *part = cell_open(&buffer, cell);
    cell_restrict(part, group);
    Wide members;
    if (count_members(part, &members))
        multiply_wide(count, members);
    else if (linearise(z, part))
        multiply_by_cell(z, part, count);
    else
        (z->searching ? multiply_by_search : multiply_by_memo)(z, part, count);
}

static void multiply_by_groups(Algebra *z, const SetCell *cell, mpz_ptr count)
{
    VarMask tied = cell_used(cell) | cell->derived;
    FOR_VARS (v, cell->live & ~tied)
        mpz_mul_ui(count, count, (unsigned long)var_length(&cell->vars[v]));
    while (tied && mpz_sgn(count)) {
        int first = __builtin_ctzll(tied);
        VarMask group = cell_component(cell, first);
        if (is_polygon(cell, group))
            multiply_wide(count, polygon_count(cell, first, 63 - __builtin_clzll(group)));
        else
            multiply_by_group(z, cell, group, count);
        tied &= ~group;
    }
}

/* For an open cell, of which nothing is counted after an overflow. */
static void multiply_by_cell(Algebra *z, SetCell *cell, mpz_ptr count)
{
    if (cell_simplify(z, cell))
        multiply_by_groups(z, cell, count);
    else
        mpz_set_ui(count, 0);
    z->gave_up |= z->overflow;
    z->overflow = false;
}

void cell_count(Algebra *z, const SetCell *cell, mpz_ptr count)
{
    mpz_set_ui(count, 1);
    multiply_by_groups(z, cell, count);
}

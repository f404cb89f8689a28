/* Interval propagation. Bounds are constraints in their own right, so a row that they imply can go,
 * whatever they were derived from. */
#include "solar/sets/cell.h"

enum { MOST_ROUNDS = 12 }; /* Two rows can chase each other's bounds one step at a time. */

/* Intersects the bounds with [lo, hi]. True if they shrank and are not empty. */
static bool tighten(SetCell *cell, int v, Wide lo, Wide hi)
{
    Var *var = &cell->vars[v];
    if (lo <= var->lo && hi >= var->hi)
        return false;
    if (lo > var->hi || hi < var->lo || lo > hi) {
        cell->empty = true;
        return false;
    }
    var->lo = (int64_t)MAX(lo, var->lo);
    var->hi = (int64_t)MIN(hi, var->hi);
    return true;
}

static void insert_fixed(Algebra *z, const SetCell *cell, Affine *form)
{
    for (int i = form->nterms; i-- > 0;) {
        const Var *var = &cell->vars[form->var[i]];
        if (var->lo == var->hi)
            form->constant = algebra_narrow(
                z, form->constant + (Wide)var->lo * affine_remove(form, form->var[i]));
    }
}

/* On integers, g s + c >= 0 iff s + c // g >= 0; and g s + c = 0 needs g to divide c. */
static void normalise(SetCell *cell, Affine *row)
{
    int64_t gcd = affine_gcd(row, 0);
    if (gcd <= 1)
        return;
    cell->empty |= row->equality && row->constant % gcd != 0;
    row->constant = (int64_t)floor_div(row->constant, gcd);
    for (int i = 0; i < row->nterms; i++)
        row->coef[i] /= gcd;
}

/* No term can fall further below its greatest value than the row has slack, and in an equality none
 * can rise further above its least. */
static bool propagate(SetCell *cell, const Affine *row, WideRange range)
{
    bool changed = false;
    for (int i = 0; i < row->nterms; i++) {
        Var var = cell->vars[row->var[i]];
        int64_t size = row->coef[i] > 0 ? row->coef[i] : -row->coef[i];
        Wide whole = (Wide)size * (var.hi - var.lo);
        Wide fall = range.hi < whole ? floor_div(range.hi, size) : whole;
        Wide rise = row->equality && -range.lo < whole ? floor_div(-range.lo, size) : whole;
        changed |= row->coef[i] > 0 ? tighten(cell, row->var[i], var.hi - fall, var.lo + rise)
                                    : tighten(cell, row->var[i], var.hi - rise, var.lo + fall);
    }
    return changed;
}

/* A row goes if the bounds imply it, as they do one of a single term once it is propagated. */
static bool simplify_rows(Algebra *z, SetCell *cell)
{
    bool changed = false;
    for (int i = cell->nrows; i-- > 0 && !cell->empty;) {
        Affine *row = &cell->rows[i];
        insert_fixed(z, cell, row);
        normalise(cell, row);
        WideRange range = cell_range(cell, row);
        cell->empty |= range.hi < 0 || (row->equality && range.lo > 0);
        bool implied = range.lo >= 0 && (!row->equality || range.hi == 0);
        if (!implied && !cell->empty)
            changed |= propagate(cell, row, range);
        if (implied || row->nterms == 1)
            cell_remove_row(cell, i);
    }
    return changed;
}

/* Folds row b into the parallel row a, if one row can say both. */
static bool fold(SetCell *cell, Affine *a, const Affine *b, int sign)
{
    if (a->equality || b->equality) {
        const Affine *equality = a->equality ? a : b, *other = a->equality ? b : a;
        int64_t value = other->constant - sign * equality->constant;
        cell->empty |= other->equality ? value != 0 : value < 0;
        *a = *equality;
        return true;
    }
    if (sign > 0) {
        a->constant = MIN(a->constant, b->constant);
        return true;
    }
    cell->empty |= a->constant + b->constant < 0;
    a->equality = a->constant + b->constant == 0;
    return a->equality;
}

static bool fold_parallel_rows(SetCell *cell)
{
    bool changed = false;
    for (int j = cell->nrows; j-- > 1;) {
        for (int i = 0; i < j; i++) {
            Affine *a = &cell->rows[i], *b = &cell->rows[j];
            int sign = a->mask == b->mask ? affine_parallel(a, b) : 0;
            if (sign && fold(cell, a, b, sign)) {
                changed |= a->equality;
                cell_remove_row(cell, j);
                break;
            }
        }
    }
    return changed;
}

static void replace_by_constant(Algebra *z, SetCell *cell, int v, int64_t value)
{
    Affine constant = affine_constant(value);
    cell->empty |= value < cell->vars[v].lo || value > cell->vars[v].hi;
    cell->live &= ~VAR_BIT(v);
    cell->derived &= ~VAR_BIT(v);
    cell_substitute(z, cell, v, &constant);
}

/* lo <= s // d <= hi iff lo d <= s < (hi + 1) d, so an unused or fixed quotient can go. */
static bool simplify_quotient(Algebra *z, SetCell *cell, int v, bool used)
{
    Var *var = &cell->vars[v];
    WideRange range = cell_range(cell, var->source);
    bool changed =
        tighten(cell, v, floor_div(range.lo, var->divisor), floor_div(range.hi, var->divisor));
    if (used && var->lo != var->hi)
        return changed;
    cell_confine(z, cell, var->source, (Wide)var->lo * var->divisor,
                 ((Wide)var->hi + 1) * var->divisor - 1);
    replace_by_constant(z, cell, v, var->lo);
    return true;
}

/* A lookup can go if nothing uses or constrains it, or if its position is fixed. */
static bool simplify_lookup(Algebra *z, SetCell *cell, int v, bool used)
{
    const Var *var = &cell->vars[v];
    if (!used && var->lo <= var->lookup->least && var->hi >= var->lookup->most) {
        replace_by_constant(z, cell, v, var->lo);
        return true;
    }
    WideRange range = cell_range(cell, var->source);
    if (range.lo != range.hi)
        return false;
    replace_by_constant(z, cell, v, lookup_at(var->lookup, algebra_narrow(z, range.lo)));
    return true;
}

static bool simplify_derived(Algebra *z, SetCell *cell)
{
    bool changed = false;
    FOR_VARS (v, cell->derived)
        changed |= (cell->vars[v].lookup ? simplify_lookup : simplify_quotient)(
            z, cell, (int)v, cell_used(cell) >> v & 1);
    return changed;
}

bool cell_simplify(Algebra *z, SetCell *cell)
{
    /* Past the last round only rows are tidied, so that none is left without a variable. */
    for (int round = 0; !cell->empty && !z->overflow && !cell_is_box(cell); round++) {
        bool changed = simplify_rows(z, cell);
        if (round == MOST_ROUNDS)
            break;
        changed |= fold_parallel_rows(cell);
        if (!cell->empty)
            changed |= simplify_derived(z, cell);
        if (!changed)
            break;
    }
    return !cell->empty && !z->overflow;
}

/* Building and changing cells. */
#include "solar/sets/cell.h"

#include <string.h>

void cell_assign(SetCell *cell, const SetCell *from)
{
    Var *vars = cell->vars;
    Affine *rows = cell->rows;
    *cell = *from;
    cell->vars = from->nvars ? memcpy(vars, from->vars, (size_t)from->nvars * sizeof(Var)) : vars;
    cell->rows =
        from->nrows ? memcpy(rows, from->rows, (size_t)from->nrows * sizeof(Affine)) : rows;
}

SetCell *cell_open(CellBuffer *buffer, const SetCell *from)
{
    buffer->cell = (SetCell){.vars = buffer->vars, .rows = buffer->rows};
    if (from)
        cell_assign(&buffer->cell, from);
    return &buffer->cell;
}

const SetCell *cell_copy(Arena *arena, const SetCell *cell, bool deep)
{
    SetCell *copy = arena_copy(arena, cell, 1, sizeof(SetCell));
    copy->nvars = cell->live ? 64 - __builtin_clzll(cell->live) : 0;
    copy->vars = arena_copy(arena, cell->vars, (size_t)copy->nvars, sizeof(Var));
    copy->rows = arena_copy(arena, cell->rows, (size_t)cell->nrows, sizeof(Affine));
    FOR_VARS (v, deep ? cell->derived : 0)
        copy->vars[v].source = arena_copy(arena, cell->vars[v].source, 1, sizeof(Affine));
    return copy;
}

const SetCell *cell_keep(Algebra *z, SetCell *cell)
{
    bool kept = cell_simplify(z, cell);
    if (z->room && arena_size(z->arena) > z->room)
        z->budget = 0;
    z->gave_up |= z->overflow;
    z->overflow = false;
    return kept ? cell_copy(z->arena, cell, false) : NULL;
}

int cell_add_var(Algebra *z, SetCell *cell, Wide lo, Wide hi)
{
    if (!~cell->live) {
        z->overflow = true;
        return 0;
    }
    int var = __builtin_ctzll(~cell->live);
    cell->live |= VAR_BIT(var);
    cell->nvars = MAX(cell->nvars, var + 1);
    cell->vars[var] = (Var){.lo = algebra_narrow(z, lo), .hi = algebra_narrow(z, hi)};
    cell->empty |= lo > hi;
    return var;
}

void cell_add_axis(Algebra *z, SetCell *cell, int64_t lo, int64_t hi)
{
    INVARIANT(cell->rank < MAX_AXES);
    int var = cell_add_var(z, cell, lo, hi);
    cell->axes[cell->rank++] = (uint8_t)var;
}

void cell_add_row(Algebra *z, SetCell *cell, const Affine *row)
{
    if (cell->nrows == MAX_ROWS)
        z->overflow = true;
    else
        cell->rows[cell->nrows++] = *row;
}

void cell_remove_row(SetCell *cell, int row)
{
    if (row != --cell->nrows)
        cell->rows[row] = cell->rows[cell->nrows];
}

WideRange cell_range(const SetCell *cell, const Affine *form)
{
    WideRange range = {form->constant, form->constant};
    for (int i = 0; i < form->nterms; i++) {
        const Var *var = &cell->vars[form->var[i]];
        int64_t coef = form->coef[i];
        range.lo += (Wide)coef * (coef > 0 ? var->lo : var->hi);
        range.hi += (Wide)coef * (coef > 0 ? var->hi : var->lo);
    }
    return range;
}

void cell_confine(Algebra *z, SetCell *cell, const Affine *form, Wide lo, Wide hi)
{
    WideRange range = cell_range(cell, form);
    for (int sign = 1; sign >= -1; sign -= 2) {
        if (sign > 0 ? range.lo >= lo : range.hi <= hi)
            continue;
        Affine row = *form;
        row.equality = false;
        row.constant = algebra_narrow(z, row.constant - (sign > 0 ? lo : hi));
        if (sign < 0)
            affine_scale(z, &row, -1);
        cell_add_row(z, cell, &row);
    }
}

/* Returns the variable for this function of the others, reusing one that the cell has. */
static int derive(Algebra *z, SetCell *cell, Var wanted)
{
    FOR_VARS (v, cell->derived) {
        const Var *var = &cell->vars[v];
        if (var->divisor == wanted.divisor && var->lookup == wanted.lookup &&
            var->source->constant == wanted.source->constant &&
            affine_parallel(var->source, wanted.source) == 1)
            return (int)v;
    }
    int var = cell_add_var(z, cell, wanted.lo, wanted.hi);
    if (z->overflow)
        return var;
    cell->vars[var] = wanted;
    cell->vars[var].source = arena_copy(z->arena, wanted.source, 1, sizeof(Affine));
    cell->derived |= VAR_BIT(var);
    return var;
}

void cell_divide(Algebra *z, SetCell *cell, Affine *form, int64_t divisor)
{
    /* (d w + r) // d = w + r // d, and (g s + c) // (g e) = (s + c // g) // e. */
    Affine whole = affine_constant((int64_t)floor_div(form->constant, divisor));
    Affine rest = affine_constant(form->constant - whole.constant * divisor);
    for (int i = 0; i < form->nterms; i++) {
        bool multiple = form->coef[i] % divisor == 0;
        affine_add_term(z, multiple ? &whole : &rest,
                        multiple ? form->coef[i] / divisor : form->coef[i], form->var[i]);
    }
    int64_t common = affine_gcd(&rest, divisor);
    for (int i = 0; i < rest.nterms; i++)
        rest.coef[i] /= common;
    rest.constant /= common;
    divisor /= common;
    WideRange range = cell_range(cell, &rest);
    int64_t lo = algebra_narrow(z, floor_div(range.lo, divisor));
    int64_t hi = algebra_narrow(z, floor_div(range.hi, divisor));
    if (lo >= hi)
        whole.constant = algebra_narrow(z, (Wide)whole.constant + lo);
    else
        affine_add_term(z, &whole, 1, derive(z, cell, (Var){lo, hi, &rest, divisor, NULL}));
    *form = whole;
}

void cell_look_up(Algebra *z, SetCell *cell, Affine *form, const Lookup *lookup)
{
    Var var = {algebra_narrow(z, lookup->least), algebra_narrow(z, lookup->most), form, 0, lookup};
    if (!form->nterms || var.lo == var.hi)
        *form = affine_constant(algebra_narrow(z, lookup_at(lookup, form->constant)));
    else
        *form = affine_var(derive(z, cell, var));
}

void cell_substitute(Algebra *z, SetCell *cell, int var, const Affine *value)
{
    for (int i = 0; i < cell->nrows; i++)
        affine_substitute(z, &cell->rows[i], var, value);
    FOR_VARS (v, cell->derived) {
        if (cell->vars[v].source->mask & VAR_BIT(var)) {
            Affine *source = arena_copy(z->arena, cell->vars[v].source, 1, sizeof(Affine));
            affine_substitute(z, source, var, value);
            cell->vars[v].source = source;
        }
    }
}

VarMask cell_sources(const SetCell *cell)
{
    VarMask mask = 0;
    FOR_VARS (v, cell->derived)
        mask |= cell->vars[v].source->mask;
    return mask;
}

VarMask cell_used(const SetCell *cell)
{
    VarMask mask = cell_sources(cell);
    for (int i = 0; i < cell->nrows; i++)
        mask |= cell->rows[i].mask;
    return mask;
}

VarMask cell_dependents(const SetCell *cell, VarMask mask)
{
    for (VarMask before = 0; mask != before;) {
        before = mask;
        FOR_VARS (v, cell->derived & ~mask)
            if (cell->vars[v].source->mask & mask)
                mask |= VAR_BIT(v);
    }
    return mask;
}

VarMask cell_component(const SetCell *cell, int var)
{
    VarMask mask = VAR_BIT(var);
    for (VarMask before = 0; mask != before;) {
        before = mask;
        for (int i = 0; i < cell->nrows; i++)
            if (cell->rows[i].mask & mask)
                mask |= cell->rows[i].mask;
        FOR_VARS (v, cell->derived) {
            VarMask tied = cell->vars[v].source->mask | VAR_BIT(v);
            if (tied & mask)
                mask |= tied;
        }
    }
    return mask;
}

void cell_restrict(SetCell *cell, VarMask mask)
{
    cell->live &= mask;
    cell->derived &= mask;
    for (int i = cell->nrows; i-- > 0;)
        if (cell->rows[i].mask & ~mask)
            cell_remove_row(cell, i);
}

/* The image of a group that has no closed form: its points are walked, and the places that they hit
 * in the box of its axes become a list of runs. */
#include <stdlib.h>

#include "solar/sets/cell.h"

typedef struct Collector {
    Affine position; /* Of a point in the box of the group's axes. */
    int last;
    Run *runs;
    size_t count, capacity;
} Collector;

static inline void add_run(Collector *c, Run run)
{
    if (c->count == c->capacity) {
        c->capacity = 4 * c->capacity + 1024;
        Run *runs = realloc(c->runs, c->capacity * sizeof(Run));
        if (!runs)
            out_of_memory();
        c->runs = runs;
    }
    c->runs[c->count++] = run;
}

static void collect(const int64_t *values, int64_t lo, int64_t hi, void *context)
{
    Collector *c = context;
    Wide start = c->position.constant;
    for (int i = 0; i < c->position.nterms; i++)
        if (c->position.var[i] != c->last)
            start += (Wide)c->position.coef[i] * values[c->position.var[i]];
    add_run(c, (Run){(int64_t)(start + lo), (int64_t)(start + hi + 1)});
}

static int64_t add_to_position(Algebra *z, const Cell *cell, Affine *position, int v,
                               int64_t stride)
{
    affine_add_term(z, position, stride, v);
    position->constant = algebra_narrow(z, position->constant - (Wide)stride * cell->vars[v].lo);
    return algebra_narrow(z, (Wide)stride * var_length(&cell->vars[v]));
}

/* The commonest group: the axis last equals a table's value at a hidden variable. */
static bool collect_plain_gather(Algebra *z, const Cell *group, Collector *c)
{
    if (c->last < 0 || group->nrows != 1 || __builtin_popcountll(group->live) != 3 ||
        __builtin_popcountll(group->derived) != 1 || c->position.nterms != 1)
        return false;
    const Affine *row = &group->rows[0];
    const Var *value = &group->vars[__builtin_ctzll(group->derived)], *axis = &group->vars[c->last];
    if (!value->lookup || !row->equality || row->constant || row->coef[0] != -row->coef[1] ||
        row->mask != (group->derived | VAR_BIT(c->last)) || value->source->nterms != 1 ||
        value->source->coef[0] != 1 || axis->lo != value->lo || axis->hi != value->hi)
        return false;
    Extent at = cell_extent(group, value->source);
    if (!algebra_spend(z, algebra_narrow(z, at.hi - at.lo + 1)))
        return true;
    for (int64_t i = (int64_t)at.lo, end = (int64_t)at.hi; i <= end; i++) {
        int64_t x = lookup_at(value->lookup, i);
        if (x >= axis->lo && x <= axis->hi)
            add_run(c, (Run){x - axis->lo, x - axis->lo + 1});
    }
    return true;
}

static const Lookup *find_members(Algebra *z, const Cell *group, Collector *c, int64_t size)
{
    void **memo = cell_memo(z, group, &c->position);
    if (*memo)
        return *memo;
    if (!collect_plain_gather(z, group, c))
        cell_walk(z, group, c->last, collect, c);
    const Lookup *members = lookup_of_runs(z->lasting, c->runs, c->count, size);
    free(c->runs);
    *memo = z->gave_up ? NULL : (void *)members;
    return members;
}

void cell_gather(Algebra *z, Cell *cell, VarMask group, VarMask axes)
{
    Collector c = {.last = -1};
    VarMask plain = group & axes & ~cell_sources(cell);
    for (int i = 0; i < cell->rank; i++)
        if (plain & VAR_BIT(cell->axes[i]))
            c.last = cell->axes[i];
    int64_t size = c.last < 0 ? 1 : add_to_position(z, cell, &c.position, c.last, 1);
    for (int i = cell->rank; i-- > 0;)
        if (group & VAR_BIT(cell->axes[i]) && cell->axes[i] != c.last)
            size = add_to_position(z, cell, &c.position, cell->axes[i], size);
    if (z->overflow)
        return;
    CellBuffer buffer;
    Cell *part = cell_open(&buffer, cell);
    cell_restrict(part, group);
    const Lookup *members = find_members(z, part, &c, size);
    cell_restrict(cell, ~group);
    cell->live |= group & axes;
    cell->empty |= members->members == 0;
    if (members->nruns == 1) {
        cell_confine(z, cell, &c.position, members->runs[0].begin, members->runs[0].end - 1);
    } else if (members->nruns) {
        cell_look_up(z, cell, &c.position, members);
        cell_confine(z, cell, &c.position, 1, 1);
    }
}

/* The image of a group that has no closed form: its points are walked, and the places that they hit
 * in the box of its axes become a list of runs. */
#include "solar/sets/cell.h"

typedef struct RunCollector {
    Affine position; /* Without the term of the last variable. */
    RunList *runs;
    bool hidden; /* The last variable is no part of the position. */
} RunCollector;

static void collect(const int64_t *values, int64_t lo, int64_t hi, void *context)
{
    const RunCollector *c = context;
    Wide start = affine_terms_at(&c->position, values) + c->position.constant;
    Interval run = {(int64_t)(start + (c->hidden ? 0 : lo)),
                    (int64_t)(start + (c->hidden ? 0 : hi) + 1)};
    const Interval *previous = c->runs->count ? &c->runs->items[c->runs->count - 1] : NULL;
    if (!previous || previous->lo != run.lo || previous->hi != run.hi)
        runs_add(c->runs, run);
}

/* The commonest group: the one axis equals a table's value at a hidden variable. Its image is the
 * values in that stretch of the table that lie within the axis. NULL for other groups. */
static const Lookup *plain_gather_image(Algebra *z, const SetCell *group, int last, int64_t size)
{
    if (last < 0 || group->nrows != 1 || __builtin_popcountll(group->live) != 3 ||
        __builtin_popcountll(group->derived) != 1 || size != var_length(&group->vars[last]))
        return NULL;
    const Affine *row = &group->rows[0];
    const Var value = group->vars[__builtin_ctzll(group->derived)], axis = group->vars[last];
    if (!value.lookup || !row->equality || row->constant ||
        row->mask != (group->derived | VAR_BIT(last)) || row->coef[0] != -row->coef[1] ||
        value.source->nterms != 1 || value.source->coef[0] != 1 || value.source->var[0] == last ||
        axis.lo != value.lo || axis.hi != value.hi)
        return NULL;
    WideRange at = cell_range(group, value.source);
    if (at.hi - at.lo >= z->budget || !bitmap_pays(size, at.hi - at.lo + 1))
        return NULL;
    z->budget -= (int64_t)(at.hi - at.lo);
    uint64_t *words = bitmap_new(size);
    const Lookup table = *value.lookup;
    for (int64_t i = (int64_t)at.lo, end = (int64_t)at.hi; i <= end; i++) {
        uint64_t place = (uint64_t)(lookup_at(&table, i) - axis.lo);
        if (place < (uint64_t)size)
            words[place / 64] |= UINT64_C(1) << place % 64;
    }
    return lookup_of_bitmap(z->lasting, words, size);
}

void cell_list_runs(Algebra *z, const SetCell *cell, const Affine *position, int last,
                    RunList *runs)
{
    RunCollector c = {*position, runs, false};
    last = last >= 0 && cell_can_run_along(cell, last) ? last : -1;
    if (last >= 0)
        affine_remove(&c.position, last);
    if (last < 0) {
        last = cell_longest_run_var(cell, cell->live & ~position->mask);
        c.hidden = last >= 0;
    }
    cell_walk(z, cell, last, collect, &c);
}

void cell_require_member(Algebra *z, SetCell *cell, Affine position, const Lookup *members)
{
    cell->empty |= members->members == 0;
    if (members->nruns == 1) {
        cell_confine(z, cell, &position, members->runs[0].lo, members->runs[0].hi - 1);
    } else if (members->nruns) {
        cell_look_up(z, cell, &position, members);
        cell_confine(z, cell, &position, 1, 1);
    }
}

/* The values of position over a group, which lie in [0, size); only some if the walk gives up. */
static const Lookup *find_members(Algebra *z, const SetCell *group, const Affine *position,
                                  int last, int64_t size)
{
    void **memo = cell_memo(z, group, position);
    if (!*memo)
        *memo = (void *)plain_gather_image(z, group, last, size);
    if (*memo)
        return *memo;
    RunList runs = {0};
    cell_list_runs(z, group, position, last, &runs);
    const Lookup *members = lookup_of_runs(z->lasting, &runs, size);
    *memo = z->gave_up ? NULL : (void *)members;
    return members;
}

/* Adds the next digit of a mixed-radix position, and returns the stride of the one after it. */
static int64_t add_to_position(Algebra *z, const SetCell *cell, Affine *position, int v,
                               int64_t stride)
{
    affine_add_term(z, position, stride, v);
    position->constant = algebra_narrow(z, position->constant - (Wide)stride * cell->vars[v].lo);
    return algebra_narrow(z, (Wide)stride * var_length(&cell->vars[v]));
}

void cell_gather(Algebra *z, SetCell *cell, VarMask group, VarMask axes)
{
    int last = -1;
    for (int i = 0; i < cell->rank; i++)
        if (group & VAR_BIT(cell->axes[i]) && cell_can_run_along(cell, cell->axes[i]))
            last = cell->axes[i];
    Affine position = affine_constant(0);
    int64_t size = last < 0 ? 1 : add_to_position(z, cell, &position, last, 1);
    for (int i = cell->rank; i-- > 0;)
        if (group & VAR_BIT(cell->axes[i]) && cell->axes[i] != last)
            size = add_to_position(z, cell, &position, cell->axes[i], size);
    if (z->overflow)
        return;
    CellBuffer buffer;
    SetCell *part = cell_open(&buffer, cell);
    cell_restrict(part, group);
    const Lookup *members = find_members(z, part, &position, last, size);
    cell_restrict(cell, ~group);
    cell->live |= group & axes;
    cell_require_member(z, cell, position, members);
}

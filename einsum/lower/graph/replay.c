/* A tensor that statements write to is read as data, which hides its constant regions. To find them
 * again, the writes are replayed on flags that say "may differ from the constant". What it held at
 * the start, and a value that a write repeats, are found in the same way, to show equal work. */
#include "einsum/lower/graph/graph.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FLAGS = 1 << 26, MOST_FLAGS_IN_ALL = 1 << 30, MOST_LISTED_FLAGS = 1 << 20 };
enum { LARGEST_START = 256 };

typedef struct Replay {
    const Storage *storage;
    Term *constant;
    unsigned axes; /* Those along which the flags change. */
    int64_t size;
    bool too_large;
    bool may_give_up; /* Nothing shows that the region would spare work. */
    Term *untouched;  /* If set, the region is that at the start where this holds. */
} Replay;

static Term *all_elements(Lowering *l, const Storage *storage)
{
    Point formals = window_formals(l->terms, &storage->layout);
    return term_read(l->terms, storage->tensor, storage->format, formals.at, 0);
}

static Point subscripts_of(const StorageWrite *write)
{
    Point at = {.rank = write->element->nargs};
    for (int i = 0; i < at.rank; i++)
        at.at[i] = write->element->args[i];
    return at;
}

/* The structural test that a write spoils the constant. */
static Term *spoils(Terms *t, const Replay *r, const StorageWrite *write)
{
    Point at = subscripts_of(write);
    Term *harmless = write->kind == STMT_ADD ? term_number(t, r->constant->type, 0)
                                             : term_at(t, r->constant, &at);
    return write->value == harmless ? term_bool(t, false)
                                    : term_not(t, term_region(t, write->value, harmless));
}

static unsigned deciding_axes(Terms *t, const Replay *r)
{
    const Window *layout = &r->storage->layout;
    unsigned axes = 0;
    for (const StorageWrite *w = r->storage->written;
         w < r->storage->written + r->storage->nwritten; w++) {
        Term *const *at = w->element->args;
        uint64_t deciding = spoils(t, r, w)->variables | w->survives->variables;
        axes |= indexed_axes(at, layout->rank);
        for (int i = 0; i < layout->rank; i++)
            axes |= (unsigned)(at[i]->most != layout->shape[i] - 1 || at[i]->least ||
                               at[i]->variables & deciding)
                    << i;
    }
    return axes;
}

/* Returns the basis. A point is listed as 3 * place, plus 1 if it clears a flag or 2 if it sets it.
 */
static Basis apply_write(Lowering *l, Replay *r, const StorageWrite *write, bool *flags)
{
    Terms *t = l->terms;
    Arena *scratch = arena_new();
    Term *place = place_on(t, &r->storage->layout, write->element->args, r->axes, &r->size);
    Term *effect = term_select(t, spoils(t, r, write), term_integer(t, 2),
                               term_integer(t, write->kind == STMT_ASSIGN));
    effect = term_select(t, write->survives, effect, term_integer(t, 0));
    Values points = list_places(l, scratch, term_add_scaled(t, effect, place, 3), 3 * r->size);
    for (int64_t n = 0; points.basis != BASIS_LEAST && n < points.count; n++)
        if (points.data[n] % 3)
            flags[points.data[n] / 3] = points.data[n] % 3 == 2;
    arena_free(scratch);
    r->too_large |= points.basis == BASIS_LEAST && !place->data;
    return points.basis;
}

static Term *define_flags(Lowering *l, const Replay *r, const StorageWrite *first, Values runs)
{
    Terms *t = l->terms;
    Point formals = window_formals(t, &r->storage->layout), own = {0};
    for (int i = 0; i < formals.rank; i++)
        if (r->axes >> i & 1 && formals.at[i]->kind == TERM_VARIABLE)
            own.at[own.rank++] = formals.at[i];
    Term *start = term_cast(t, FMT_I64, spoils(t, r, first));
    Term *hits = read_local(l, define_local(l, "hits", ROLE_VAR, &own, start), &own);
    for (int w = 0; w < r->storage->nwritten; w++) {
        const StorageWrite *write = &r->storage->written[w];
        Point at = subscripts_of(write);
        Term *element = term_at(t, hits, &at), *count = term_cast(t, FMT_I64, spoils(t, r, write));
        bool adds = write->kind == STMT_ADD || term_is(count, 1);
        count = adds ? count : term_select(t, write->survives, count, element);
        Point domain = term_axes(term_plain_call(t, FN_ADD, element, count)).variables;
        define_store(l, NULL, adds ? STMT_ADD : STMT_ASSIGN, &domain, element, count);
    }
    return define_mask(l, "hit", &own, term_call(t, FN_GT, hits, term_integer(t, 0)), runs);
}

/* The structural test that an element is the constant after the writes, if the storage held start
 * before them. It is false where their places are unknown. */
static Term *ends_constant(Lowering *l, Replay *r, Term *start)
{
    Terms *t = l->terms;
    StorageWrite first = {all_elements(l, r->storage), STMT_ASSIGN, start, term_bool(t, true)};
    Values runs = {.basis = BASIS_LEAST, .runs = true};
    r->too_large = r->size > MOST_FLAGS || l->nflags > MOST_FLAGS_IN_ALL;
    if (!r->too_large) {
        l->nflags += r->size;
        bool *flags = memory_or_exit(malloc((size_t)r->size));
        Term *differs = spoils(t, r, &first);
        memset(flags, term_is(differs, true), (size_t)r->size);
        Basis basis =
            differs->kind == TERM_CONSTANT ? BASIS_EXACT : apply_write(l, r, &first, flags);
        for (int w = 0; w < r->storage->nwritten && basis != BASIS_LEAST; w++) {
            Basis own = apply_write(l, r, &r->storage->written[w], flags);
            basis = MAX(basis, own);
        }
        runs = basis == BASIS_LEAST ? runs : runs_of(l, flags, r->size, basis);
        free(flags);
    }
    if (runs.basis == BASIS_LEAST ? !r->too_large || r->may_give_up
                                  : runs.count == 2 && runs.data[0] == 0)
        return term_bool(t, false);
    if (runs.basis == BASIS_EXACT && runs.count == 1)
        return term_bool(t, true);
    return term_not(t, define_flags(l, r, &first, runs));
}

/* Where the region at the start changes along other axes than the writes do, it is kept apart. */
static Term *region_after_writes(Lowering *l, Replay *r)
{
    Terms *t = l->terms;
    const Storage *storage = r->storage;
    Term *before = term_region(t, storage->start, r->constant);
    if (before->kind == TERM_CONSTANT ||
        (!(before->variables & ~(uint64_t)r->axes) && r->size <= MOST_LISTED_FLAGS))
        return ends_constant(l, r, storage->start);
    Term *untouched = ends_constant(l, r, r->constant), *region = term_and(t, untouched, before);
    for (const StorageWrite *w = storage->written; w < storage->written + storage->nwritten; w++)
        if (w->kind == STMT_ASSIGN && !term_is(spoils(t, r, w), true))
            return term_or(t, region, ends_constant(l, r, w->element));
    r->untouched = untouched;
    return region;
}

/* A side of the term's outer selects that is data, and the same along one of the variables. */
static Term *repeated_side(Term *term, uint64_t variables)
{
    if (!term_splits(term))
        return term->data && !term->costly && variables & ~term->variables ? term : NULL;
    Term *found = repeated_side(term->args[1], variables);
    return found ? found : repeated_side(term->args[2], variables);
}

/* What a write repeats, in the storage's coordinates; or NULL. */
static Term *repeated_by(Terms *t, const StorageWrite *write, const Point *formals)
{
    Term *side = repeated_side(write->value, write->element->variables),
         *images[MAX_VARIABLES] = {0};
    uint64_t left = side ? side->variables : 0;
    for (int i = 0; i < formals->rank; i++) {
        Term *at = write->element->args[i];
        int64_t offset = at->kind == TERM_LINEAR ? at->integer : 0;
        at = term_shift(t, at, -offset);
        if (at->kind == TERM_VARIABLE) {
            images[at->op] = term_shift(t, formals->at[i], -offset);
            left &= ~at->variables;
        }
    }
    return side && !left ? term_substitute(t, side, images) : NULL;
}

Term *repeated_value(Lowering *l, const Storage *storage)
{
    Point formals = window_formals(l->terms, &storage->layout);
    Term *found = NULL;
    for (int w = 0; w < storage->nwritten && !found; w++)
        if (storage->written[w].kind == STMT_ASSIGN)
            found = repeated_by(l->terms, &storage->written[w], &formals);
    return found;
}

Term *lasting_start(const Storage *storage)
{
    Term *start = storage->nwritten ? storage->start : NULL;
    return start && start->data && !start->costly && start->size <= LARGEST_START ? start : NULL;
}

static Replay replay_for(Lowering *l, const Storage *storage, Term *constant)
{
    Terms *t = l->terms;
    Replay r = {storage, .constant = constant};
    r.axes = deciding_axes(t, &r);
    place_on(t, &storage->layout, window_formals(t, &storage->layout).at, r.axes, &r.size);
    return r;
}

/* Puts the data back in the contents, wherever the storage has it after its writes. */
static void restore_data(Lowering *l, Storage *storage, Term *data, bool repeats)
{
    Replay r = replay_for(l, storage, data);
    r.may_give_up = !repeats;
    Term *region = data == storage->start ? ends_constant(l, &r, data) : region_after_writes(l, &r);
    storage->contents = term_select(l->terms, region, data, storage->contents);
}

bool restore_regions(Lowering *l, Storage *storage)
{
    Terms *t = l->terms;
    Term *repeated = repeated_value(l, storage), *start = lasting_start(storage);
    if (repeated)
        restore_data(l, storage, repeated, true);
    if (start)
        restore_data(l, storage, start, repeated_side(start, all_elements(l, storage)->variables));
    Replay r = {.constant = storage->nwritten ? sparing_constant(t, storage->start) : NULL};
    for (int w = 0; w < storage->nwritten && !r.constant; w++)
        if (storage->written[w].kind == STMT_ASSIGN)
            r.constant = sparing_constant(t, storage->written[w].value);
    Term *region = term_bool(t, false);
    if (r.constant) {
        r = replay_for(l, storage, r.constant);
        region = region_after_writes(l, &r);
    }
    storage_set_region(l, storage, region, r.constant);
    if (repeated || start)
        storage->contents = without_dead_sides(l, storage->contents);
    if (r.untouched && !term_is(region, false)) {
        /* One write stands for all so far, so that the next replay gives one mask and not two. */
        Term *all = all_elements(l, storage), *zero = term_number(t, all->type, 0);
        ARENA_PUSH(l->scratch, storage->written, storage->nwritten,
                   (StorageWrite){all, STMT_ADD, term_select(t, r.untouched, zero, all),
                                  term_bool(t, true)});
    }
    return !term_is(region, false);
}

/* Reads and writes values through their windows.
 *
 * A write to a whole storage replaces its term, so each version costs nothing by itself. A write to
 * a part is a select while that keeps a constant region in sight, and otherwise a statement on a
 * var or an inout. Reads of those are marked while more writes are to come, so that no other
 * storage's term keeps one. */
#include "einsum/lower/graph/graph.h"

#include <string.h>

/* The number of patches keeps the printed mask within the depth that the parser takes. */
enum { LARGEST_PATCHWORK = 12000, MOST_PATCHES = 400, FEW_WRITES = 8 };
enum { LARGEST_KEPT_REGIONS = 1024, LARGEST_OVERWRITTEN = 256 };

static void check_format(Lowering *l, const GraphValue *value)
{
    if (value->format == FMT_COUNT || value->storage->format == FMT_COUNT)
        lower_unsupported(l, "the dtype %s is not supported", value->dtype);
    if (value->format != value->storage->format)
        lower_unsupported(l, "it takes the bits of %s as %s",
                          formats[value->storage->format].long_name, value->dtype);
}

void storage_reload(Lowering *l, Storage *storage)
{
    Tensor *tensor = storage->tensor;
    Point formals = window_formals(l->terms, &storage->layout);
    int64_t state = storage->last_write > l->node ? ++l->states : 0;
    Term *read = term_read(l->terms, tensor, tensor->format, formals.at, state);
    storage->contents = term_cast(l->terms, storage->format, read);
}

void storage_bind_input(Lowering *l, GraphValue *value, const char *name)
{
    Storage *storage = value->storage;
    check_format(l, value);
    if (storage->tensor)
        lower_unsupported(l, "two inputs share their storage");
    storage->layout = window_row_major(&value->window);
    storage->tensor = declare_external(l, name, storage->last_write < 0 ? ROLE_INPUT : ROLE_INOUT,
                                       storage->format, &storage->layout);
    storage_reload(l, storage);
}

Point value_point(Lowering *l, const GraphValue *value)
{
    Point point = {.rank = value->window.rank};
    Term *zero = term_integer(l->terms, 0);
    for (int i = 0; i < MAX_RANK; i++)
        point.at[i] = i < point.rank ? fresh_variable(l, value->window.shape[i]) : zero;
    return point;
}

/* A term in the storage's coordinates as one in the value's formals. */
static Term *seen_through(Lowering *l, const GraphValue *value, Term *contents)
{
    if (!bits_can_convert(value->format) || !bits_can_convert(value->storage->format))
        check_format(l, value);
    if (!contents || window_size(&value->window) == 0)
        return term_number(l->terms, format_arithmetic(value->format), 0);
    if (value->format != value->storage->format)
        return bits_reinterpret(l, value, contents);
    Point coordinates = window_coordinates(l->terms, &value->window, &value->storage->layout);
    return term_at(l->terms, contents, &coordinates);
}

static Term *at_point(Lowering *l, const GraphValue *value, Term *term, const Point *point)
{
    if (point->rank < value->window.rank)
        lower_malformed(l, "an operand of %s has the wrong rank", l->op);
    return term_at(l->terms, term, point);
}

Term *value_read(Lowering *l, const GraphValue *value, const Point *point)
{
    return at_point(l, value, seen_through(l, value, value->storage->contents), point);
}

/* The last subscripts, for a value of the rank. Axes that the point lacks have length 1. */
static Point trailing(Lowering *l, const Point *point, int rank)
{
    Point last = {.rank = rank};
    for (int i = 0; i < rank; i++) {
        int from = point->rank - rank + i;
        last.at[i] = from < 0 ? term_integer(l->terms, 0) : point->at[from];
    }
    return last;
}

Term *value_broadcast(Lowering *l, const GraphValue *value, const Point *point)
{
    Point last = trailing(l, point, value->window.rank);
    return value_read(l, value, &last);
}

Term *value_gather(Lowering *l, const GraphValue *value, const Point *point)
{
    uint64_t looked_up = 0;
    for (int i = 0; i < point->rank; i++)
        looked_up |= (uint64_t)point->at[i]->data << i;
    /* A select on a looked-up subscript would not split, and so would read outside its operands. */
    Term *term = seen_through(l, value, value->storage->contents);
    if (term->kind != TERM_SELECT || !(term->variables & looked_up))
        return at_point(l, value, term, point);
    Term *constants[MAX_REGIONS], *read = at_point(l, value, hold_whole(l, "table", term), point);
    /* Constants that data picks from a table, as the codes of packed weights do, are data. */
    if (!result_is_applied(l) || !term->data || !term_regions(term, constants))
        return read;
    Term *constant = sparing_constant(l->terms, term);
    Term *region = at_point(l, value, term_region(l->terms, term, constant), point);
    return term_select(l->terms, known_test(l, region), constant, read);
}

/* NULL if they are not known. */
static const Values *known_values(Lowering *l, Storage *storage)
{
    Values *values = ARENA_NEW(l->builder.arena, Values);
    const Json *answer = graph_ask(l, "values", storage->version, &values->basis);
    storage->may_be_negative = !answer;
    if (!answer)
        return NULL;
    const Json *data = graph_member(l, answer, "data", JSON_ARRAY);
    if (data->count != window_size(&storage->layout) || values->basis == BASIS_LEAST)
        lower_malformed(l, "known values do not fill their storage");
    int64_t *elements = ARENA_ARRAY(l->builder.arena, int64_t, data->count);
    JSON_EACH (item, data) {
        int64_t n = item->kind == JSON_INTEGER ? item->integer : graph_constant(l, item)->integer;
        elements[values->count++] = n;
        storage->may_be_negative |= n < 0;
    }
    values->data = elements;
    return values;
}

static Term *lookup_of(Lowering *l, Storage *storage)
{
    if (storage->lookup)
        return storage->lookup;
    const Values *values = known_values(l, storage);
    if (values && storage->tensor && storage->tensor->role == ROLE_INPUT) {
        storage->lookup = storage->contents;
    } else {
        Point formals = window_formals(l->terms, &storage->layout);
        Tensor *copy = define_local(l, "position", ROLE_LET, &formals, storage->contents);
        /* Without the cast, the printed let would be read as a mere name for a subscript. */
        if (!values)
            copy->definition->value = build_cast(&l->builder, FMT_I64, copy->definition->value);
        storage->lookup = read_local(l, copy, &formals);
    }
    storage->lookup->tensor->values = values;
    return storage->lookup;
}

Term *value_subscript(Lowering *l, const GraphValue *value, const Point *point, int64_t wrap)
{
    Storage *storage = value->storage;
    check_format(l, value);
    Term *term = seen_through(l, value, storage->contents);
    if (term->type != FMT_I64)
        lower_unsupported(l, "its indices are of the dtype %s", value->dtype);
    bool may_be_negative = term->least < 0;
    if (term->data) {
        term = seen_through(l, value, lookup_of(l, storage));
        may_be_negative = storage->may_be_negative;
    }
    if (storage->version->origin == FROM_INDICES)
        term = as_progression(l, term);
    Point last = trailing(l, point, value->window.rank);
    term = term_at(l->terms, term, &last);
    return wrap && may_be_negative ? term_remainder(l->terms, term, wrap) : term;
}

/* Puts a choice back in place of the let that holds it, if one side is what the target holds now:
 * x.copy_(where(mask, y, x)) changes only a part of x. */
static Term *unheld_choice(Lowering *l, Term *term, const Term *now)
{
    Term *choice = held_work(l, term);
    if (!choice || !term_splits(choice))
        return term;
    if (choice->args[1] == now)
        return term_select(l->terms, choice->args[0], choice->args[1], term);
    return choice->args[2] == now ? term_select(l->terms, choice->args[0], term, choice->args[2])
                                  : term;
}

static bool has_regions(Term *term)
{
    Term *constants[MAX_REGIONS];
    return term->size <= LARGEST_KEPT_REGIONS &&
           (term->kind == TERM_CONSTANT || term_regions(term, constants));
}

Term *value_element(Lowering *l, const GraphValue *value, const Point *subscripts)
{
    Terms *t = l->terms;
    Storage *storage = value->storage;
    check_format(l, value);
    Point formals = window_formals(t, &storage->layout);
    if (!storage->tensor) {
        Term *zero = term_number(t, format_arithmetic(storage->format), 0);
        storage->tensor = define_local(l, l->name, ROLE_VAR, &formals,
                                       storage->contents ? storage->contents : zero);
    }
    Term *element = term_read(t, storage->tensor, storage->format, formals.at, 0);
    element = at_point(l, value, seen_through(l, value, element), subscripts);
    if (!storage->nwritten)
        storage->start = storage->contents ? storage->contents : element;
    ARENA_PUSH(l->scratch, storage->written, storage->nwritten,
               (StorageWrite){element, STMT_ASSIGN, element, term_bool(t, true)});
    return element;
}

void value_scatter(Lowering *l, const GraphValue *value, StmtKind kind, const Point *domain,
                   const Point *subscripts, Term *term)
{
    if (window_size(&value->window) == 0)
        return;
    Term *element = value_element(l, value, subscripts);
    term = term_cast(l->terms, value->format, term);
    StorageWrite *write = &value->storage->written[value->storage->nwritten - 1];
    write->kind = kind;
    write->value = term;
    if (kind == STMT_ASSIGN && subscripts != domain)
        write->survives = write_survives(l, value, domain, subscripts);
    define_store(l, NULL, kind, domain, element,
                 term_select(l->terms, write->survives, term, element));
    storage_reload(l, value->storage);
}

static void forget_writes(Storage *storage)
{
    storage->nwritten = 0;
    storage->written = NULL;
}

void storage_set_region(Lowering *l, Storage *storage, Term *region, Term *constant)
{
    if (constant)
        storage->contents = term_select(l->terms, region, constant, storage->contents);
    forget_writes(storage);
}

/* True if a write to a part is worth keeping as a select: it paints a mask, fills a padded buffer,
 * or is one of few, as the pieces of a cat are. */
static bool is_patch(const Lowering *l, const Storage *storage, const Term *term)
{
    const Term *old = storage->contents;
    if (!old || storage->tensor || old->size > LARGEST_PATCHWORK ||
        storage->npatches == MOST_PATCHES)
        return false;
    return !term->data || (!old->data && storage->last_write == l->node) ||
           (storage->nwrites <= FEW_WRITES && old->size <= LARGEST_OVERWRITTEN);
}

Term *value_coordinates(Lowering *l, const GraphValue *value, const Point *point, Term *term,
                        Term **inside)
{
    Terms *t = l->terms;
    Point subscripts;
    Term *images[MAX_VARIABLES] = {0};
    *inside = window_invert(t, &value->window, &value->storage->layout, &subscripts);
    for (int i = 0; i < subscripts.rank; i++)
        if (point->at[i]->kind == TERM_VARIABLE)
            images[point->at[i]->op] = subscripts.at[i];
    return term_substitute(t, term, images);
}

/* Where a storage is a constant, given where it was, and where a write inside a window is. */
static Term *region_after_write(Lowering *l, Term *before, Term *inside, Term *written)
{
    Terms *t = l->terms;
    Term *lost = term_and(t, inside, term_and(t, before, term_not(t, written)));
    Term *gained = term_and(t, inside, term_and(t, written, term_not(t, before)));
    if (test_never_holds(l, lost) && test_never_holds(l, gained))
        return before;
    return term_select(t, inside, written, before);
}

/* The constant regions of the term stay in sight, and one around the window if it is simple or of
 * use. Otherwise that is left to restore_regions. */
static void store_in_window(Lowering *l, const GraphValue *value, const Point *point, Term *term)
{
    Terms *t = l->terms;
    Storage *storage = value->storage;
    Term *old = storage->contents, *inside = NULL;
    bool whole = window_size(&value->window) == window_size(&storage->layout);
    bool hides = !whole && storage->nwritten;
    Term *constant = whole || hides || !old ? NULL : sparing_constant(t, old);
    value_scatter(l, value, STMT_ASSIGN, point, point, term);
    Term *read = storage->contents, *region = NULL;
    if (constant || has_regions(term))
        term = value_coordinates(l, value, point, term, &inside);
    if (constant) {
        region = region_after_write(l, term_region(t, old, constant), inside,
                                    term_region(t, term, constant));
        hides = region->size > LARGEST_OVERWRITTEN && !t->exists;
        region = region->size > LARGEST_OVERWRITTEN ? term_listed_region(t, region) : region;
    }
    if (inside && has_regions(term) && sparing_constant(t, term) != constant)
        storage->contents = whole ? keep_regions(t, term, read)
                                  : term_select(t, inside, keep_regions(t, term, read), read);
    hides |= !whole && !constant && !has_regions(term) &&
             (lasting_start(storage) || repeated_value(l, storage));
    if (!hides)
        storage_set_region(l, storage, region, constant);
}

void value_write(Lowering *l, const GraphValue *value, const Point *point, Term *term)
{
    Terms *t = l->terms;
    Storage *storage = value->storage;
    check_format(l, value);
    if (window_size(&value->window) == 0)
        return;
    if (!window_is_nested(&value->window))
        lower_unsupported(l, "it writes to a view whose elements overlap");
    uint64_t unbound = term->variables;
    for (int i = 0; i < point->rank && i < value->window.rank; i++)
        unbound &= ~point->at[i]->variables;
    if (point->rank < value->window.rank || unbound)
        lower_malformed(l, "the result of %s has the wrong rank", l->op);
    term = without_dead_sides(l, term_cast(t, value->format, term));
    bool whole = window_size(&value->window) == window_size(&storage->layout);
    bool external = storage->tensor && !tensor_is_local(storage->tensor);
    if (external || !(whole || is_patch(l, storage, term))) {
        store_in_window(l, value, point,
                        external ? unheld_choice(l, term, value_read(l, value, point)) : term);
        return;
    }
    Term *inside = NULL;
    term = value_coordinates(l, value, point, hold(l, l->name, term), &inside);
    storage->contents = whole ? term : term_select(t, inside, term, storage->contents);
    if (!whole && storage->last_write == l->node)
        storage->contents = without_dead_sides(l, storage->contents);
    storage->npatches += !whole;
    storage->tensor = NULL;
    forget_writes(storage);
}

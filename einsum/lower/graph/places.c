/* Where a scatter's subscripts are known, so is which of its writes survive. That becomes a mask.
 */
#include "einsum/lower/graph/graph.h"

#include <stdlib.h>

enum { MOST_POINTS = 1 << 22, MOST_STEPS = 1 << 27, LONGEST_PROGRESSION = 1 << 12 };
#define LARGEST_TARGET (INT64_C(1) << 33)

typedef struct Evaluation {
    Lowering *l;
    int64_t variables[MAX_VARIABLES];
    int64_t steps;
    Basis basis; /* least on failure. */
} Evaluation;

static int64_t evaluate(Evaluation *e, const Term *term);

static int64_t fail(Evaluation *e)
{
    e->basis = BASIS_LEAST;
    return 0;
}

static int64_t evaluate_read(Evaluation *e, const Term *read)
{
    const Values *values = read->tensor->values;
    int64_t place = 0;
    if (!values || !values->data)
        return fail(e);
    e->basis = MAX(e->basis, values->basis);
    for (int i = 0; i < read->nargs; i++) {
        int64_t at = evaluate(e, read->args[i]), extent = read->tensor->axes[i]->hi->integer;
        if (at < 0 || at >= extent)
            return fail(e);
        place = place * extent + at;
    }
    return values->runs ? mask_run_at(e->l, read->tensor, place) % 2 : values->data[place];
}

static int64_t evaluate(Evaluation *e, const Term *term)
{
    if (++e->steps > MOST_STEPS || type_is_real(term->type) || e->basis == BASIS_LEAST)
        return fail(e);
    int64_t x = term->integer;
    switch (term->kind) {
    case TERM_CONSTANT:
        return x;
    case TERM_VARIABLE:
        return e->variables[term->op];
    case TERM_LINEAR:
        for (int i = 0; i < term->nargs; i++)
            x += term->factors[i] * evaluate(e, term->args[i]);
        return x;
    case TERM_READ:
        return evaluate_read(e, term);
    case TERM_CALL:
        x = evaluate(e, term->args[0]);
        return functions[term->op].integer(x, term->nargs > 1 ? evaluate(e, term->args[1]) : 0);
    case TERM_CAST:
        return format_wrap(term->op, evaluate(e, term->args[0]));
    case TERM_SELECT:
        return evaluate(e, term->args[evaluate(e, term->args[0]) ? 1 : 2]);
    default:
        return fail(e);
    }
}

Values list_places(Lowering *l, Arena *arena, Term *place, int64_t limit)
{
    Point variables = term_axes(place).variables;
    Values places = {.count = 1, .basis = BASIS_LEAST};
    for (int i = 0; i < variables.rank; i++) {
        if (variables.at[i]->integer > MOST_POINTS / places.count)
            return places;
        places.count *= variables.at[i]->integer;
    }
    int64_t *data = ARENA_ARRAY(arena, int64_t, places.count);
    Evaluation e = {.l = l};
    for (int64_t n = 0; n < places.count && e.basis != BASIS_LEAST; n++) {
        data[n] = evaluate(&e, place);
        if (data[n] < 0 || data[n] >= limit)
            fail(&e);
        for (int i = variables.rank; i-- > 0;) {
            const Term *variable = variables.at[i];
            if (++e.variables[variable->op] < variable->integer)
                break;
            e.variables[variable->op] = 0;
        }
    }
    return (Values){data, places.count, .basis = e.basis};
}

Term *as_progression(Lowering *l, Term *subscript)
{
    if (subscript->kind == TERM_LINEAR && subscript->args[0]->kind == TERM_VARIABLE)
        return subscript;
    Point axes = term_axes(subscript).variables;
    if (axes.rank != 1 || axes.at[0]->integer > LONGEST_PROGRESSION)
        return subscript;
    Arena *scratch = arena_new();
    Values places = list_places(l, scratch, subscript, INT32_MAX);
    const int64_t *at = places.data;
    bool even = places.basis == BASIS_EXACT;
    for (int64_t n = 2; even && n < places.count; n++)
        even = at[n] - at[n - 1] == at[1] - at[0];
    if (even)
        subscript =
            term_add_scaled(l->terms, term_integer(l->terms, at[0]), axes.at[0], at[1] - at[0]);
    arena_free(scratch);
    return subscript;
}

Values runs_of(Lowering *l, const bool *holds, int64_t count, Basis basis)
{
    int64_t *lengths = NULL;
    int nruns = 0;
    for (int64_t i = 0; i < count; i++) {
        while (!nruns || holds[i] == nruns % 2)
            ARENA_PUSH(l->builder.arena, lengths, nruns, 0);
        lengths[nruns - 1]++;
    }
    return (Values){lengths, nruns, basis, true};
}

Term *known_test(Lowering *l, Term *test)
{
    if (!test->data)
        return test;
    Values truths = list_places(l, l->scratch, test, 2);
    if (truths.basis == BASIS_LEAST)
        return searched_region(l, test);
    bool *holds = ARENA_ARRAY(l->scratch, bool, truths.count);
    for (int64_t n = 0; n < truths.count; n++)
        holds[n] = truths.data[n];
    Values runs = runs_of(l, holds, truths.count, truths.basis);
    Point axes = term_axes(test).variables;
    return runs.count < 2 ? term_bool(l->terms, false)
                          : define_mask(l, "region", &axes, test, runs);
}

Term *place_on(Terms *t, const Window *window, Term *const *subscripts, unsigned axes,
               int64_t *size)
{
    Term *place = term_integer(t, 0);
    *size = 1;
    for (int i = window->rank; i-- > 0;)
        if (axes >> i & 1) {
            place = term_add_scaled(t, place, subscripts[i], *size);
            *size *= window->shape[i];
        }
    return place;
}

unsigned indexed_axes(Term *const *subscripts, int rank)
{
    unsigned axes = 0;
    for (int i = 0; i < rank; i++) {
        bool plain =
            subscripts[i]->kind == TERM_VARIABLE || subscripts[i]->kind == TERM_CONSTANT ||
            (subscripts[i]->kind == TERM_LINEAR && subscripts[i]->nargs == 1 &&
             subscripts[i]->factors[0] == 1 && subscripts[i]->args[0]->kind == TERM_VARIABLE);
        for (int j = 0; j < rank; j++)
            plain &= i == j || !(subscripts[i]->variables & subscripts[j]->variables);
        axes |= (unsigned)!plain << i;
    }
    return axes;
}

/* NULL if no place occurs twice. */
static const bool *last_at_each_place(Lowering *l, const Values *places, int64_t size)
{
    bool *last = ARENA_ARRAY(l->scratch, bool, places->count), repeats = false;
    uint8_t *seen = memory_or_exit(calloc((size_t)size / 8 + 1, 1));
    for (int64_t n = places->count; n-- > 0;) {
        int64_t place = places->data[n];
        last[n] = !(seen[place / 8] >> place % 8 & 1);
        seen[place / 8] |= (uint8_t)(1 << place % 8);
        repeats |= !last[n];
    }
    free(seen);
    return repeats ? last : NULL;
}

Term *write_survives(Lowering *l, const GraphValue *value, const Point *domain,
                     const Point *subscripts)
{
    Terms *t = l->terms;
    const Window *window = &value->window;
    uint64_t used = 0;
    for (int i = 0; i < window->rank; i++)
        used |= subscripts->at[i]->variables;
    Term *survives = term_bool(t, true);
    for (int i = 0; i < domain->rank; i++)
        if (domain->at[i]->variables & ~used)
            survives = term_and(
                t, survives, term_is_zero(t, term_shift(t, domain->at[i], -domain->at[i]->most)));

    int64_t size;
    Term *place =
        place_on(t, window, subscripts->at, indexed_axes(subscripts->at, window->rank), &size);
    Values places = list_places(l, l->scratch, place, size < LARGEST_TARGET ? size : 0);
    const bool *last = places.basis == BASIS_LEAST ? NULL : last_at_each_place(l, &places, size);
    Point axes = term_axes(place).variables;
    double count = 1;
    for (int i = 0; i < axes.rank; i++)
        count *= (double)axes.at[i]->integer;
    /* More writes than places must meet, also where nobody knows which do. */
    if (!last && count <= (double)size)
        return survives;

    /* Each write leaves its number at its place, and survives if that stays there. */
    Point all = {1, {fresh_axis(l, size)}};
    Term *number = term_integer(t, 0);
    for (int i = 0; i < axes.rank; i++)
        number = term_add_scaled(t, axes.at[i], number, axes.at[i]->integer);
    Tensor *position = define_local(l, "position", ROLE_LET, &axes, place);
    Values runs = {.basis = BASIS_LEAST, .runs = true};
    if (last) {
        runs = runs_of(l, last, places.count, places.basis);
        places.data =
            arena_copy(l->builder.arena, places.data, (size_t)places.count, sizeof(int64_t));
        position->values = arena_copy(l->builder.arena, &places, 1, sizeof places);
    }
    Tensor *writers = define_local(l, "writer", ROLE_VAR, &all, term_integer(t, 0));
    Term *writer = term_read(t, writers, FMT_I64, (Term *[]){read_local(l, position, &axes)}, 0);
    define_store(l, NULL, STMT_ASSIGN, &axes, writer, number);
    return term_and(t, survives,
                    define_mask(l, "survives", &axes, term_call(t, FN_EQ, writer, number), runs));
}

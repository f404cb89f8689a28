/* For a mask that is no plain test on indices, the oracle lists where it holds. It becomes a bool
 * let with those runs as its known values, and reading that is a structural test like any other. */
#include "einsum/lower/graph/graph.h"

/* Beyond these, the counter is quicker with runs. */
enum { MOST_TESTED_PATCHES = 100, LARGEST_TEST = 4096 };

static Values read_runs(Lowering *l, const Json *answer, Basis basis, int64_t left)
{
    Values values = {.basis = basis, .runs = true};
    if (basis == BASIS_LEAST)
        return values;
    const Json *runs = graph_member(l, answer, "runs", JSON_ARRAY);
    int64_t *lengths = ARENA_ARRAY(l->builder.arena, int64_t, runs->count);
    JSON_EACH (length, runs) {
        if (length->kind != JSON_INTEGER || length->integer < 0 || length->integer > left)
            lower_malformed(l, "a run of a mask does not fit its storage");
        left -= length->integer;
        lengths[values.count++] = length->integer;
    }
    values.data = lengths;
    return values;
}

Term *define_mask(Lowering *l, const char *name, const Point *axes, Term *holds, Values runs)
{
    Tensor *mask = define_local(l, name, ROLE_LET, axes, holds);
    mask->values = arena_copy(l->builder.arena, &runs, 1, sizeof runs);
    return term_read_mask(l->terms, mask, axes->at);
}

/* A fixed mask that holds in one run, or in none, is a test on indices. NULL for any other. */
static Term *single_run(Lowering *l, const Storage *storage, const Values *runs)
{
    if (storage->version->origin != FROM_INDICES || runs->basis != BASIS_EXACT || runs->count > 3)
        return NULL;
    if (runs->count < 2)
        return term_bool(l->terms, false);
    Point formals = window_formals(l->terms, &storage->layout);
    return term_within(l->terms, window_offset(l->terms, &storage->layout, &formals), runs->data[0],
                       runs->data[0] + runs->data[1]);
}

void mask_resolve(Lowering *l, Storage *storage)
{
    Terms *t = l->terms;
    StorageVersion *version = storage->version;
    Term *contents = storage->contents;
    if (!contents)
        return;
    version->needs_values = version->is_weight || contents->data || contents->size > LARGEST_TEST ||
                            storage->npatches > MOST_TESTED_PATCHES;
    /* Masks that are joined are listed as one, which shows the rows that it covers. */
    for (int i = 0; l->node >= 0 && i < l->nodes[l->node].noperands; i++) {
        const NodeOperand *operand = &l->nodes[l->node].operands[i];
        version->needs_values |=
            !operand->is_mask && operand->version->is_pattern && operand->version->needs_values;
    }
    if (!version->needs_values || !version->want || !version->is_applied)
        return;
    Basis basis;
    const Json *answer = graph_ask(l, version->want, version, &basis);
    if (!answer || (basis == BASIS_LEAST && (version->is_weight || !contents->data)))
        return;
    Values values = read_runs(l, answer, basis, window_size(&storage->layout));
    Term *fill = term_cast(t, storage->format, graph_constant(l, json_get(answer, "fill")));
    Term *holds = contents->type == FMT_BOOL ? contents : term_call(t, FN_NE, contents, fill);
    Point formals = window_formals(t, &storage->layout), axes = variables_of(&formals);
    Term *test = single_run(l, storage, &values);
    test = test ? test : define_mask(l, "mask", &axes, holds, values);
    if (json_get(answer, "other"))
        contents = term_cast(t, storage->format, graph_constant(l, json_get(answer, "other")));
    storage->contents = contents->type == FMT_BOOL ? test : term_select(t, test, contents, fill);
}

static bool leaves_every_row(const Term *test, const Term *along)
{
    bool negated = test->kind == TERM_CALL && test->op == FN_NOT;
    const Term *read = negated ? test->args[0] : test;
    if (!term_is_mask(read) || !read->nargs || read->args[read->nargs - 1] != along)
        return false;
    for (int i = 0; i < read->nargs - 1; i++)
        if (read->args[i]->variables & along->variables)
            return false;
    const Values *values = read->tensor->values;
    int64_t width = along->integer, begin = 0;
    if (read->tensor->axes[read->nargs - 1]->hi->integer != width)
        return false;
    for (int64_t i = 0; i < values->count; begin += values->data[i++]) {
        int64_t next_row = (begin + width - 1) / width * width;
        if (i % 2 != negated && next_row + width <= begin + values->data[i])
            return false;
    }
    return values->count > 0;
}

Term *mask_covers_row(Lowering *l, Term *test, Term *along)
{
    Terms *t = l->terms;
    if (leaves_every_row(test, along))
        return term_bool(t, false);
    Term *covered = term_reduce(t, RED_ALL, &(Point){1, {along}}, NULL, test);
    Point rows = term_axes(covered).variables;
    int64_t *count = ARENA_NEW(l->builder.arena, int64_t);
    *count = 1;
    for (int i = 0; i < rows.rank; i++)
        *count *= rows.at[i]->integer;
    return define_mask(l, "wholly_masked", &rows, covered, (Values){count, 1, BASIS_ASSUMED, true});
}

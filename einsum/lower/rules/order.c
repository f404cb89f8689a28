/* Sorting, top-k and nonzero, by the IR's intrinsics, and searches in what is sorted. */
#include "einsum/lower/rules/rules.h"

#include <string.h>

Point rows_along(Lowering *l, const Point *point, int axis, int64_t extent)
{
    Point rows = {0};
    for (int i = 0; i < point->rank; i++)
        if (i != axis && point->at[i]->kind == TERM_VARIABLE)
            point_push(&rows, point->at[i]);
    point_push(&rows, fresh_axis(l, extent));
    return rows;
}

Term *read_row(Lowering *l, Tensor *tensor, const Point *rows, Term *subscript)
{
    Point at = point_with(rows, rows->rank - 1, subscript);
    return term_read(l->terms, tensor, tensor->format, at.at, 0);
}

/* Sorts each row, or takes its largest elements if count is not 0. */
static Stmt *order(Lowering *l, const Point *rows, Term *key, int64_t count)
{
    key = term_cast(l->terms, type_common(key->type, FMT_I64), key);
    Tensor *keys = define_local(l, "key", ROLE_LET, rows, key);
    return build_intrinsic(&l->builder, count ? INTRINSIC_TOPK : INTRINSIC_SORT, &keys,
                           count ? build_integer(&l->builder, count) : NULL,
                           (const char *[]){"ordered", "order"});
}

static void lower_order(Lowering *l, int is_topk)
{
    GraphValue *self = arg_tensor(l, "self"), *out = result(l, 0);
    int axis = axis_of(l, self, arg_integer(l, "dim", -1));
    bool descending = arg_integer(l, is_topk ? "largest" : "descending", is_topk);
    bool negates = is_topk && !descending;
    Point point = value_point(l, out);
    Point rows = rows_along(l, &point, axis, window_extent(&self->window, axis));
    Point at = point_with(&point, axis, rows.at[rows.rank - 1]);
    Term *key = value_read(l, self, &at), *place = point.rank ? point.at[axis] : integer(l, 0);
    Stmt *stmt = order(l, &rows, negates ? unary(l, FN_NEG, key) : key,
                       is_topk || descending ? window_extent(&out->window, axis) : 0);
    Term *ordered = read_row(l, stmt->results[0], &rows, place);
    value_write(l, out, &point, negates ? unary(l, FN_NEG, ordered) : ordered);
    value_write(l, result(l, 1), &point, read_row(l, stmt->results[1], &rows, place));
}

/* A stable top-k of the truth values lists the true ones in order; the trace says how many. */
static void lower_nonzero(Lowering *l, UNUSED int variant)
{
    GraphValue *self = arg_tensor(l, "self"), *out = result(l, 0);
    Point point = value_point(l, out), rows = {1, {fresh_axis(l, window_size(&self->window))}};
    Point at = window_unravel(l->terms, &self->window, rows.at[0]);
    Term *column = point.at[axis_of(l, out, 1)];
    Term *truth = term_cast(l->terms, FMT_BOOL, value_read(l, self, &at));
    Stmt *stmt = order(l, &rows, truth, out->window.shape[0]);
    Term *position = read_row(l, stmt->results[1], &rows, point.at[0]), *subscript = position;
    if (at.rank > 1) {
        at = window_unravel(l->terms, &self->window, position);
        subscript = at.at[at.rank - 1];
        for (int i = at.rank - 2; i >= 0; i--)
            subscript = choose(l, binary(l, FN_LE, column, integer(l, i)), at.at[i], subscript);
    }
    value_write(l, out, &point, subscript);
}

/* A binary search, one let a step. */
static void lower_search(Lowering *l, int is_bucketize)
{
    Terms *t = l->terms;
    if (arg(l, "sorter"))
        lower_unsupported(l, "it has a sorter");
    GraphValue *sorted = arg_tensor(l, is_bucketize ? "boundaries" : "sorted_sequence");
    bool right = arg_integer(l, "right", false) ||
                 strcmp(json_get_string(l->args, "side", ""), "right") == 0;
    int axis = axis_of(l, sorted, -1);
    int64_t length = window_extent(&sorted->window, axis), step = 1;
    Point point = value_point(l, result(l, 0));
    Term *x = required(l, "self", &point), *below = integer(l, 0);
    while (step <= length / 2)
        step *= 2;
    for (; step > 0 && length > 0; step /= 2) {
        Term *next = binary(l, FN_MIN, term_shift(t, below, step), integer(l, length));
        Point at = point_with(&point, axis, term_shift(t, next, -1));
        at.rank = axis + 1;
        Term *passed = binary(l, right ? FN_LE : FN_LT, value_gather(l, sorted, &at), x);
        below = hold_whole(l, "below", choose(l, passed, next, below));
    }
    value_write(l, result(l, 0), &point, below);
}

const OperatorRule order_rules[] = {
    {"sort", lower_order, false, CHOOSES},
    {"topk", lower_order, true, CHOOSES},
    {"searchsorted", lower_search, false, REAL_ONLY},
    {"bucketize", lower_search, true, REAL_ONLY},
    {"nonzero", lower_nonzero, 0, REAL_ONLY},
    {0},
};

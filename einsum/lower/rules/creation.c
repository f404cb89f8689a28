/* Operators that make a tensor from numbers alone. Their results stay structural where they can, so
 * that masks and positions made from them are index expressions. */
#include "einsum/lower/rules/rules.h"

#include <math.h>

enum { LONGEST_INLINED_LITERAL = 16 };
enum { ZEROS, ONES, GIVEN };

static void lower_empty(Lowering *l, UNUSED int variant)
{
    result(l, 0)->storage->contents = NULL;
}

static void lower_fill(Lowering *l, int variant)
{
    GraphValue *out = result(l, 0);
    Point point = value_point(l, out);
    const char *name = arg(l, "fill_value") ? "fill_value" : arg(l, "s") ? "s" : "value";
    Term *fill = variant == GIVEN ? required(l, name, &(Point){0}) : integer(l, variant == ONES);
    if (out->complex)
        fill = choose(l, point.at[point.rank - 1], integer(l, 0), fill);
    value_write(l, out, &point, fill);
}

/* start + step * i, exact where both are whole. */
static Term *progression(Lowering *l, Term *start, Term *step, Term *i, FormatId format)
{
    double a = term_value(start), b = term_value(step);
    if (a == floor(a) && b == floor(b) && fabs(a) + fabs(b) < 0x1p62)
        return binary(l, FN_ADD, term_cast(l->terms, FMT_I64, start),
                      binary(l, FN_MUL, term_cast(l->terms, FMT_I64, step), i));
    FormatId type = format == FMT_F32 || format == FMT_F64 ? FMT_F64 : FMT_F32;
    return binary(l, FN_ADD, start, binary(l, FN_MUL, step, term_cast(l->terms, type, i)));
}

static void lower_arange(Lowering *l, UNUSED int variant)
{
    GraphValue *out = result(l, 0);
    Point point = {1, {fresh_variable(l, window_size(&out->window))}};
    Term *start = operand(l, "start", &point), *step = operand(l, "step", &point);
    value_write(l, out, &point,
                progression(l, start ? start : integer(l, 0), step ? step : integer(l, 1),
                            point.at[0], out->format));
}

static void lower_linspace(Lowering *l, UNUSED int variant)
{
    GraphValue *out = result(l, 0);
    if (arg_optional(l, "start") || arg_optional(l, "end"))
        lower_unsupported(l, "its ends are tensors");
    int64_t steps = window_size(&out->window);
    double start = arg_real(l, "start", 0), end = arg_real(l, "end", 0);
    Point point = {1, {fresh_variable(l, steps)}};
    Term *step = number(l, steps > 1 ? (end - start) / (double)(steps - 1) : 0);
    value_write(l, out, &point, progression(l, number(l, start), step, point.at[0], out->format));
}

static void lower_eye(Lowering *l, UNUSED int variant)
{
    Point point = value_point(l, result(l, 0));
    if (point.rank != 2)
        lower_malformed(l, "the result of %s is no matrix", l->op);
    value_write(l, result(l, 0), &point, binary(l, FN_EQ, point.at[0], point.at[1]));
}

typedef struct Literal {
    Lowering *l;
    Term **elements;
    Term *position;
} Literal;

/* A search for the elements [begin, end), which ends early at a run in even steps. */
static Term *search(const Literal *literal, int begin, int end)
{
    Lowering *l = literal->l;
    Term *const *elements = literal->elements, *first = elements[begin];
    bool whole = term_is_bounded(first) && term_is_bounded(elements[end - 1]);
    int64_t step = whole && end - begin > 2
                       ? (elements[end - 1]->integer - first->integer) / (end - 1 - begin)
                       : 0;
    int even = begin + 1;
    while (even < end && (step ? elements[even]->integer == first->integer + step * (even - begin)
                               : elements[even] == first))
        even++;
    if (even == end)
        return term_add_scaled(l->terms, first, term_shift(l->terms, literal->position, -begin),
                               step);
    int middle = begin + (end - begin) / 2;
    return choose(l, binary(l, FN_LT, literal->position, integer(l, middle)),
                  search(literal, begin, middle), search(literal, middle, end));
}

static void lower_literal(Lowering *l, UNUSED int variant)
{
    GraphValue *out = result(l, 0);
    const Json *data = graph_member(l, l->args, "data", JSON_ARRAY);
    if (data->count != window_size(&out->window))
        lower_malformed(l, "a literal does not fill its tensor");
    Literal literal = {l, ARENA_ARRAY(l->scratch, Term *, data->count),
                       fresh_variable(l, data->count)};
    for (int i = 0; i < data->count; i++)
        literal.elements[i] = term_cast(l->terms, out->format, graph_constant(l, &data->items[i]));
    Term *table = search(&literal, 0, data->count);
    if (table->kind == TERM_SELECT && data->count > LONGEST_INLINED_LITERAL)
        table = hold_whole(l, l->name, table);

    Point point = value_point(l, out);
    Window dense = window_row_major(&out->window);
    Term *position = window_offset(l->terms, &dense, &point);
    value_write(l, out, &point, term_replace(l->terms, table, literal.position, position));
}

const OperatorRule creation_rules[] = {
    {"empty empty_like empty_strided empty_permuted new_empty new_empty_strided", lower_empty, 0,
     COMPLEX_TOO | CONSTANT},
    {"zero", lower_fill, ZEROS, COMPLEX_TOO | KEEPS_PATTERN},
    {"zeros zeros_like new_zeros", lower_fill, ZEROS, COMPLEX_TOO | CONSTANT},
    {"ones ones_like new_ones", lower_fill, ONES, COMPLEX_TOO | CONSTANT},
    {"fill", lower_fill, GIVEN, KEEPS_PATTERN},
    {"full full_like new_full scalar_tensor", lower_fill, GIVEN, COMPLEX_TOO | CONSTANT},
    {"arange", lower_arange, 0, REAL_ONLY},
    {"linspace", lower_linspace, 0, REAL_ONLY},
    {"eye", lower_eye, 0, CONSTANT},
    {"literal", lower_literal, 0, CONSTANT},
    {0},
};

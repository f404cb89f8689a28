/* Every constructor simplifies. Random formulas are built as terms and, beside that, as tables of
 * their values at every point; the two must agree. */
#include "tests/lower/graphs.h"

enum { ROWS = 12, COLUMNS = 8, POINTS = ROWS * COLUMNS, STEPS = 14 };

typedef struct Sample {
    Term *term;
    int64_t table[POINTS];
} Sample;

static int64_t evaluate(const Term *term, const int64_t *variables)
{
    int64_t sum = term->integer;
    switch (term->kind) {
    case TERM_CONSTANT:
        return term->integer;
    case TERM_VARIABLE:
        return variables[term->op];
    case TERM_LINEAR:
        for (int i = 0; i < term->nargs; i++)
            sum += term->factors[i] * evaluate(term->args[i], variables);
        return sum;
    case TERM_SELECT:
        return evaluate(term->args[evaluate(term->args[0], variables) ? 1 : 2], variables);
    case TERM_CAST:
        return format_wrap(term->op, evaluate(term->args[0], variables));
    default:
        return functions[term->op].integer(evaluate(term->args[0], variables),
                                           evaluate(term->args[term->nargs - 1], variables));
    }
}

static Sample constant(Terms *t, int64_t value)
{
    Sample f = {.term = term_integer(t, value)};
    for (int p = 0; p < POINTS; p++)
        f.table[p] = value;
    return f;
}

static Sample combine(Terms *t, const Sample *pool, int count, uint64_t *seed)
{
    static const FunctionId choices[] = {
        FN_ADD, FN_ADD, FN_ADD, FN_SUB, FN_MUL, FN_MUL,   FN_FLOOR_DIV, FN_FLOOR_DIV,
        FN_MOD, FN_MOD, FN_MIN, FN_MAX, FN_ABS, FN_NEG,   FN_LT,        FN_GE,
        FN_EQ,  FN_NE,  FN_AND, FN_OR,  FN_NOT, FN_COUNT, FN_COUNT};
    static const int64_t numbers[] = {2, 3, 4, 6, 8, 12, 24, 1, 0, -1, -5};
    FunctionId function = choices[draw(seed, COUNT_OF(choices))];
    bool divides = function == FN_FLOOR_DIV || function == FN_MOD;
    Sample x = pool[draw(seed, count)], y = pool[draw(seed, count)], f;
    if (divides || function == FN_MUL || draw(seed, 3) == 0)
        y = constant(t, numbers[draw(seed, divides ? 7 : COUNT_OF(numbers))]);
    if (function == FN_COUNT) {
        Sample z = draw(seed, 2) ? pool[draw(seed, count)] : constant(t, draw(seed, 2));
        f.term = term_select(t, x.term, y.term, z.term);
        for (int p = 0; p < POINTS; p++)
            f.table[p] = x.table[p] ? y.table[p] : z.table[p];
        return f;
    }
    f.term = term_call(t, function, x.term, functions[function].arity == 2 ? y.term : NULL);
    for (int p = 0; p < POINTS; p++)
        f.table[p] = functions[function].integer(x.table[p], y.table[p]);
    return f;
}

static void check_values(const Sample *f, int trial)
{
    for (int p = 0; p < POINTS; p++) {
        int64_t value = evaluate(f->term, (int64_t[]){p / COLUMNS, p % COLUMNS});
        if (value != f->table[p] || value < f->term->least || value > f->term->most)
            fail_msg("trial %d, point %d", trial, p);
    }
}

static void check_split(Terms *t, const Sample *f, int trial)
{
    Term *term = f->term;
    Axes axes = term_axes(term);
    terms_split(t, &term, 1, &axes);
    for (int p = 0; p < POINTS; p++) {
        int64_t variables[MAX_VARIABLES] = {0};
        for (int i = 0; i < axes.variables.rank; i++)
            variables[axes.variables.at[i]->op] =
                evaluate(axes.origins.at[i], (int64_t[]){p / COLUMNS, p % COLUMNS});
        if (evaluate(term, variables) != f->table[p])
            fail_msg("trial %d, point %d, after splitting", trial, p);
    }
}

static void simplified_terms_keep_their_values(void **state)
{
    Terms t = {.arena = ((Graph *)*state)->arena};
    for (int trial = 0; trial < 4000; trial++) {
        uint64_t seed = trial;
        Sample pool[3 + STEPS] = {{.term = term_variable(&t, 0, ROWS)},
                                  {.term = term_variable(&t, 1, COLUMNS)}};
        pool[2].term = term_add_scaled(&t, pool[1].term, pool[0].term, COLUMNS);
        for (int p = 0; p < POINTS; p++) {
            pool[0].table[p] = p / COLUMNS;
            pool[1].table[p] = p % COLUMNS;
            pool[2].table[p] = p;
        }
        for (int count = 3; count < COUNT_OF(pool); count++) {
            pool[count] = combine(&t, pool, count, &seed);
            check_values(&pool[count], trial);
            check_split(&t, &pool[count], trial);
        }
    }
}

static void a_reshape_and_its_inverse_leave_plain_subscripts(void **state)
{
    Terms t = {.arena = ((Graph *)*state)->arena};
    Window layout = SHAPE(2, 16, 32), heads = SHAPE(32, 4, 8);
    Point at = window_coordinates(&t, &heads, &layout);
    Term *row = term_variable(&t, 0, 32);
    assert_ptr_equal(at.at[0], term_quotient(&t, row, 16));
    assert_ptr_equal(at.at[1], term_remainder(&t, row, 16));
    assert_ptr_equal(at.at[2],
                     term_add_scaled(&t, term_variable(&t, 2, 8), term_variable(&t, 1, 4), 8));
    assert_ptr_equal(term_add_scaled(&t, at.at[1], at.at[0], 16), row);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(simplified_terms_keep_their_values),
        GRAPH_TEST(a_reshape_and_its_inverse_leave_plain_subscripts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

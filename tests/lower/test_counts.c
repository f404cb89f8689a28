/* What lowered programs cost. Each count is derived beside its test, and counted() also checks that
 * the printed program counts the same. */
#include "tests/lower/graphs.h"

#include <math.h>
#include <string.h>

#define BF16 "bfloat16"
#define MINUS_INFINITY "{'real': '-inf'}"

enum { H = 2, S = 32, D = 8, CAUSAL_PAIRS = S * (S + 1) / 2 };

static void assert_cost(const Cost *cost, int flops, int read, int written)
{
    assert_int_equal(mpz_get_si(cost->work.contraction), flops);
    assert_int_equal(mpz_get_si(cost->read), read);
    assert_int_equal(mpz_get_si(cost->written), written);
}

static View filled(Graph *g, View scores, View mask, const char *value)
{
    return node(g, "masked_fill.Scalar", BF16, scores.window, "'self': %s, 'mask': %s, 'value': %s",
                scores.json, mask.json, value);
}

static View above_diagonal(Graph *g, const char *dtype, const char *value)
{
    View full = node(g, "full.default", dtype, SHAPE(S, S), "'fill_value': %s", value);
    return node(g, "triu.default", dtype, full.window, "'self': %s, 'diagonal': 1", full.json);
}

static View added(Graph *g, View scores, View bias)
{
    return node(g, "add.Tensor", BF16, scores.window, "'self': %s, 'other': %s", scores.json,
                bias.json);
}

static View by_triu(Graph *g, View scores)
{
    return filled(g, scores, above_diagonal(g, "bool", "true"), MINUS_INFINITY);
}

static View by_comparison(Graph *g, View scores, const char *dtype, const char *value)
{
    View keys = node(g, "arange.default", dtype, SHAPE(S), "'end': %d", S);
    View queries = view(g, keys, SHAPE(S, 1));
    return filled(g, scores,
                  node(g, "gt.Tensor", "bool", SHAPE(S, S), "'self': %s, 'other': %s", keys.json,
                       queries.json),
                  value);
}

static View by_integer_positions(Graph *g, View scores)
{
    return by_comparison(g, scores, "int64", MINUS_INFINITY);
}

static View by_real_positions(Graph *g, View scores)
{
    return by_comparison(g, scores, "float32", "-1e9");
}

static View by_adding_infinity(Graph *g, View scores)
{
    return added(g, scores, above_diagonal(g, BF16, MINUS_INFINITY));
}

static View by_adding_a_multiple(Graph *g, View scores)
{
    View ones = above_diagonal(g, BF16, "1");
    return added(
        g, scores,
        node(g, "mul.Tensor", BF16, ones.window, "'self': %s, 'other': -3.38e38", ones.json));
}

static View by_painting_rows(Graph *g, View scores)
{
    View mask = node(g, "zeros.default", BF16, SHAPE(S, S), "'size': []");
    for (int row = 0; row < S - 1; row++)
        in_place(g, "fill_.Scalar", sliced(g, sliced(g, mask, 0, row, row + 1), 1, row + 1, S),
                 "'value': " MINUS_INFINITY);
    return added(g, scores, mask);
}

static View by_stacking_rows(Graph *g, View scores)
{
    View keys = node(g, "arange.default", "int64", SHAPE(S), "'end': %d", S);
    const char *rows = "";
    for (int row = 0; row < S; row++) {
        View later =
            node(g, "gt.Scalar", "bool", keys.window, "'self': %s, 'other': %d", keys.json, row);
        rows = arena_printf(g->arena, "%s%s%s", rows, row ? ", " : "", later.json);
    }
    return filled(g, scores, node(g, "stack.default", "bool", SHAPE(S, S), "'tensors': [%s]", rows),
                  MINUS_INFINITY);
}

static View attention(Graph *g, View (*mask)(Graph *, View))
{
    View q = input(g, "q", BF16, SHAPE(H, S, D)), k = input(g, "k", BF16, q.window);
    View v = input(g, "v", BF16, q.window);
    View scores = node(g, "bmm.default", BF16, SHAPE(H, S, S), "'self': %s, 'mat2': %s", q.json,
                       transposed(g, k).json);
    View wide =
        node(g, "_to_copy.default", "float32", scores.window, "'self': %s", mask(g, scores).json);
    View p =
        node(g, "_softmax.default", "float32", scores.window, "'self': %s, 'dim': -1", wide.json);
    p = node(g, "_to_copy.default", BF16, p.window, "'self': %s", p.json);
    return node(g, "bmm.default", BF16, q.window, "'self': %s, 'mat2': %s", p.json, v.json);
}

static void every_spelling_of_a_causal_mask_costs_the_live_pairs(void **state)
{
    Graph *g = *state;
    View (*const spellings[])(Graph *, View) = {by_triu,
                                                by_integer_positions,
                                                by_real_positions,
                                                by_adding_infinity,
                                                by_adding_a_multiple,
                                                by_painting_rows,
                                                by_stacking_rows};
    int64_t vector = 0;
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        output(g, attention(g, spellings[i]));
        const Cost *cost = counted(g);
        assert_cost(cost, 4 * H * D * CAUSAL_PAIRS, 3 * 2 * H * S * D, 2 * H * S * D);
        vector = i ? vector : mpz_get_si(cost->work.vector);
        assert_int_equal(mpz_get_si(cost->work.vector), vector);
        graph_clear(g);
    }
    View q = input(g, "q", BF16, SHAPE(H, S, D));
    output(g,
           node(g, "scaled_dot_product_attention.default", BF16, q.window,
                "'query': %s, 'key': %s, 'value': %s, 'is_causal': true", q.json, q.json, q.json));
    assert_cost(counted(g), 4 * H * D * CAUSAL_PAIRS, 2 * H * S * D, 2 * H * S * D);
}

static View by_input(Graph *g, View scores)
{
    return filled(g, scores, input(g, "padding", "bool", SHAPE(S)), MINUS_INFINITY);
}

static View by_triu_and_input(Graph *g, View scores)
{
    return by_input(g, by_triu(g, scores));
}

static void a_mask_that_is_an_input_saves_nothing(void **state)
{
    Graph *g = *state;
    output(g, attention(g, by_input));
    assert_cost(counted(g), 4 * H * D * S * S, 6 * H * S * D + S, 2 * H * S * D);
    graph_clear(g);
    output(g, attention(g, by_triu_and_input));
    assert_cost(counted(g), 4 * H * D * CAUSAL_PAIRS, 6 * H * S * D + S, 2 * H * S * D);
}

static void a_row_that_a_finite_mask_covers_is_uniform(void **state)
{
    Graph *g = *state;
    View x = input(g, "x", BF16, SHAPE(2, 2));
    View ones = node(g, "ones.default", "bool", x.window, "'size': []");
    View mask = node(g, "triu.default", "bool", x.window, "'self': %s", ones.json);
    output(g, node(g, "_softmax.default", BF16, x.window, "'self': %s, 'dim': 1",
                   filled(g, x, mask, "-1e9").json));
    const Lowered *program = lowered(g);
    void **arrays =
        interpreted(g, program, (void *[]){(uint16_t[4]){0x3F80, 0x4000, 0x4040, 0x4080}});
    const double expected[] = {0.5, 0.5, 1, 0};
    for (int i = 0; i < 4; i++)
        assert_true(output_element(program->outputs, arrays, i) == expected[i]);
}

static void a_cast_and_a_gather_cost_the_same_in_either_order(void **state)
{
    Graph *g = *state;
    for (int cast_first = 0; cast_first < 2; cast_first++) {
        View x = input(g, "table", BF16, SHAPE(1000, 64)),
             rows = input(g, "rows", "int64", SHAPE(4));
        answer(g, rows, "'basis': 'sampled', 'data': [5, -1, 999, 7]");
        for (int step = 0; step < 2; step++)
            x = step == cast_first
                    ? node(g, "index.Tensor", x.dtype, SHAPE(4, 64), "'self': %s, 'indices': [%s]",
                           x.json, rows.json)
                    : node(g, "_to_copy.default", "float32", x.window, "'self': %s", x.json);
        output(g, x);
        const Cost *cost = counted(g);
        assert_cost(cost, 0, 3 * 64 * 2 + 4 * 8, 4 * 64 * 4);
        assert_int_equal(cost->basis, BASIS_SAMPLED);
        graph_clear(g);
    }
}

static void a_gather_by_unknown_indices_counts_the_least(void **state)
{
    Graph *g = *state;
    View x = input(g, "table", BF16, SHAPE(1000, 64)), rows = input(g, "rows", "int64", SHAPE(4));
    output(g, node(g, "embedding.default", BF16, SHAPE(4, 64), "'weight': %s, 'indices': %s",
                   x.json, rows.json));
    const Cost *cost = counted(g);
    assert_cost(cost, 0, 64 * 2 + 4 * 8, 4 * 64 * 2);
    assert_int_equal(cost->basis, BASIS_LEAST);
}

static void work_on_repeated_rows_counts_once(void **state)
{
    Graph *g = *state;
    for (int by_repeat = 0; by_repeat < 2; by_repeat++) {
        View x = input(g, "x", BF16, SHAPE(4, 8)), w = input(g, "w", BF16, SHAPE(8, 16));
        if (by_repeat) {
            x = node(g, "repeat.default", BF16, SHAPE(12, 8), "'self': %s", x.json);
        } else {
            View expanded = view(g, x, (Window){3, {4, 3, 8}, {8, 0, 1}, 0});
            x = view(g, node(g, "clone.default", BF16, SHAPE(4, 3, 8), "'self': %s", expanded.json),
                     SHAPE(12, 8));
        }
        output(g, node(g, "mm.default", BF16, SHAPE(12, 16), "'self': %s, 'mat2': %s", x.json,
                       w.json));
        assert_cost(counted(g), 2 * 4 * 8 * 16, 2 * (32 + 128), 2 * 12 * 16);
        graph_clear(g);
    }
}

static void a_broadcast_product_that_is_summed_is_a_contraction(void **state)
{
    Graph *g = *state;
    View a = input(g, "a", BF16, SHAPE(4, 8, 1)), b = input(g, "b", BF16, SHAPE(8, 16));
    View product =
        node(g, "mul.Tensor", BF16, SHAPE(4, 8, 16), "'self': %s, 'other': %s", a.json, b.json);
    output(g,
           node(g, "sum.dim_IntList", BF16, SHAPE(4, 16), "'self': %s, 'dim': [1]", product.json));
    const Cost *cost = counted(g);
    assert_cost(cost, 2 * 4 * 8 * 16, 2 * (32 + 128), 2 * 4 * 16);
    assert_int_equal(mpz_sgn(cost->work.vector), 0);
}

static void rows_of_padding_cost_no_products(void **state)
{
    Graph *g = *state;
    View x = input(g, "x", BF16, SHAPE(5, 8)), w = input(g, "w", BF16, SHAPE(8, 8));
    x = node(g, "constant_pad_nd.default", BF16, SHAPE(8, 8),
             "'self': %s, 'pad': [0, 0, 0, 3], 'value': 0", x.json);
    for (int layer = 0; layer < 2; layer++)
        x = node(g, "mm.default", BF16, x.window, "'self': %s, 'mat2': %s", x.json, w.json);
    output(g, x);
    assert_cost(counted(g), 2 * 2 * 5 * 8 * 8, 2 * (40 + 64), 2 * 64);
}

static void outputs_cost_what_the_reference_stores(void **state)
{
    Graph *g = *state;
    View x = input(g, "x", BF16, SHAPE(10, 8)), cache = input(g, "cache", BF16, SHAPE(100, 8));
    View row = node(g, "exp.default", BF16, SHAPE(1, 8), "'self': %s", sliced(g, x, 0, 0, 1).json);
    View all = node(g, "neg.default", BF16, x.window, "'self': %s", x.json);
    in_place(g, "copy_.default", sliced(g, cache, 0, 17, 18), "'src': %s", row.json);
    output(g, view(g, row, (Window){2, {50, 8}, {0, 1}, 0})); /* 1 row */
    output(g, sliced(g, all, 0, 0, 3));                       /* With the next, 5 rows */
    output(g, sliced(g, all, 0, 2, 5));
    output(g, cache);            /* 1 row */
    output(g, transposed(g, x)); /* Nothing */
    assert_cost(counted(g), 0, 5 * 16, 7 * 16);
}

static void packed_fp4_is_priced_in_fp4(void **state)
{
    Graph *g = *state;
    View a = input(g, "a", "float4_e2m1fn_x2", SHAPE(128, 32));
    View b = input(g, "b", "float4_e2m1fn_x2", SHAPE(256, 32));
    View sa = input(g, "sa", "float8_e4m3fn", SHAPE(512)),
         sb = input(g, "sb", "float8_e4m3fn", SHAPE(1024));
    output(g, node(g, "_scaled_mm.default", BF16, SHAPE(128, 256),
                   "'self': %s, 'mat2': %s, 'scale_a': %s, 'scale_b': %s", a.json,
                   transposed(g, b).json, sa.json, sb.json));
    const Cost *cost = counted(g);
    assert_cost(cost, 2 * 128 * 256 * 64, 384 * (32 + 4), 2 * 128 * 256);
    assert_non_null(cost->work.by_format[FMT_E2M1]);
    assert_int_equal(mpz_cmp(cost->work.by_format[FMT_E2M1], cost->work.contraction), 0);
}

/* PyTorch cannot multiply FP4 on a CPU, so this rule is compared with a plain loop. */
static void packed_fp4_takes_its_scales_from_tiles(void **state)
{
    enum { M = 128, K = 128 };
    Graph *g = *state;
    View a = input(g, "a", "float4_e2m1fn_x2", SHAPE(M, K / 2));
    View scales = input(g, "scales", "float8_e4m3fn", SHAPE(M * K / 16));
    output(g, node(g, "_scaled_mm.default", "float32", SHAPE(M, 1),
                   "'self': %s, 'mat2': %s, 'scale_a': %s, 'scale_b': %s", a.json,
                   transposed(g, sliced(g, a, 0, 0, 1)).json, scales.json, scales.json));
    uint8_t codes[M * K / 2], tiles[M * K / 16];
    double plain[M][K];
    uint64_t seed = 1;
    for (int i = 0; i < COUNT_OF(codes); i++)
        codes[i] = (uint8_t)draw(&seed, 256);
    for (int i = 0; i < COUNT_OF(tiles); i++) {
        int row = i / 16 % 32 + 32 * (i / 4 % 4), block = i % 4 + 4 * (i / 512);
        format_store(FMT_E4M3, tiles, i, (double)(1 + draw(&seed, 4)));
        for (int k = 16 * block; k < 16 * block + 16; k++)
            plain[row][k] =
                format_load(FMT_E2M1, codes, row * K + k) * format_load(FMT_E4M3, tiles, i);
    }
    const Lowered *program = lowered(g);
    void **arrays = interpreted(g, program, (void *[]){codes, tiles});
    for (int row = 0; row < M; row++) {
        double sum = 0;
        for (int k = 0; k < K; k++)
            sum += plain[row][k] * plain[0][k];
        assert_true(output_element(program->outputs, arrays, row) == sum);
    }
}

static void random_operators_have_their_distributions(void **state)
{
    enum { N = 20000 };
    static const struct {
        const char *op, *arguments;
        double mean, variance;
    } cases[] = {
        {"rand.default", "", 0.5, 1.0 / 12},
        {"uniform.default", "'from': -1, 'to': 5", 2, 3},
        {"randint.low", "'low': 2, 'high': 6", 3.5, 1.25},
        {"normal.float_float", "'mean': 3.0, 'std': 2.0", 3, 4},
        {"exponential.default", "'lambd': 2.0", 0.5, 0.25},
        {"bernoulli.p", "'p': 0.25", 0.25, 0.1875},
    };
    Graph *g = *state;
    for (int c = 0; c < COUNT_OF(cases); c++) {
        for (int i = 0; i < 2; i++)
            output(g, node(g, cases[c].op, "float32", SHAPE(N), "%s", cases[c].arguments));
        assert_cost(counted(g), 0, 0, 2 * 4 * N);
        const Lowered *program = lowered(g);
        void **arrays = interpreted(g, program, NULL);
        double mean = 0, variance = 0, covariance = 0;
        for (int i = 0; i < N; i++) {
            double x = output_element(&program->outputs[0], arrays, i) - cases[c].mean;
            mean += x / N;
            variance += x * x / N;
            covariance += x * (output_element(&program->outputs[1], arrays, i) - cases[c].mean) / N;
        }
        assert_true(fabs(mean) < 0.03 * sqrt(cases[c].variance));
        assert_true(fabs(variance / cases[c].variance - 1) < 0.06);
        assert_true(fabs(covariance) < 0.03 * cases[c].variance);
        graph_clear(g);
    }
}

static void a_long_chain_of_copies_stays_linear(void **state)
{
    enum { LINKS = 500 };
    Graph *g = *state;
    View x = input(g, "x", BF16, SHAPE(6, 10));
    for (int i = 0; i < LINKS; i++) {
        x = node(g, "cat.default", BF16, SHAPE(6, 10), "'tensors': [%s, %s], 'dim': 1",
                 sliced(g, x, 1, 3, 10).json, sliced(g, x, 1, 0, 3).json);
        x = view(g,
                 node(g, "clone.default", BF16, SHAPE(10, 6), "'self': %s", transposed(g, x).json),
                 SHAPE(6, 10));
    }
    output(g, x);
    const Kernel *kernel = lowered(g)->kernel;
    assert_in_range(kernel->nstmts, 1, 2 * LINKS + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(every_spelling_of_a_causal_mask_costs_the_live_pairs),
        GRAPH_TEST(a_mask_that_is_an_input_saves_nothing),
        GRAPH_TEST(a_row_that_a_finite_mask_covers_is_uniform),
        GRAPH_TEST(a_cast_and_a_gather_cost_the_same_in_either_order),
        GRAPH_TEST(a_gather_by_unknown_indices_counts_the_least),
        GRAPH_TEST(work_on_repeated_rows_counts_once),
        GRAPH_TEST(a_broadcast_product_that_is_summed_is_a_contraction),
        GRAPH_TEST(rows_of_padding_cost_no_products),
        GRAPH_TEST(outputs_cost_what_the_reference_stores),
        GRAPH_TEST(packed_fp4_is_priced_in_fp4),
        GRAPH_TEST(packed_fp4_takes_its_scales_from_tiles),
        GRAPH_TEST(random_operators_have_their_distributions),
        GRAPH_TEST(a_long_chain_of_copies_stays_linear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Counts worked out on paper (model-labelled), and the 16 example kernels against a run. */
#include <string.h>

#include "tests/count/oracle.h"

static const Cost *try_count(Arena *arena, const char *text, const char *dims,
                             const char **messages)
{
    Diag diag = {0};
    const Sizes *sizes = bind_dims(arena, compile_text(arena, text), dims, &diag);
    const Cost *cost = sizes ? count_kernel(arena, sizes, (ValueSource){0}, &diag) : NULL;
    *messages = text_finish(&diag.log, arena);
    return cost;
}

static const Cost *count(Arena *arena, const char *text, const char *dims)
{
    const char *messages;
    const Cost *cost = try_count(arena, text, dims, &messages);
    assert_string_equal(messages, "");
    INVARIANT(cost);
    return cost;
}

static const Cost *count_body(Arena *arena, const char *body)
{
    return count(arena, arena_printf(arena, "kernel k { %s }", body), "");
}

static const Cost *count_example(Arena *arena, const char *name, const char *dims)
{
    return count(arena, kernel_text(arena, name), dims);
}

#define assert_count(number, expected)                                                             \
    do {                                                                                           \
        char digits[128];                                                                          \
        assert_non_null(number);                                                                   \
        assert_string_equal(mpz_get_str(digits, 10, number), expected);                            \
    } while (0)

static void the_examples_count_what_they_do(void **state)
{
    static const char *const examples[][2] = {
        {"gemm", "M=3 N=4 K=5"},
        {"rmsnorm", "T=3 D=5"},
        {"softmax", "T=2 N=7"},
        {"window_gqa", "B=2 S=7 H=4 Hk=2 D=3 W=3"},
        {"conv2d", "N=1 G=2 C=2 F=2 H=7 W=6 R=3 S=2 stride=3 pad=1"},
        {"embedding", "T=6 V=5 D=3"},
        {"scatter_add", "T=6 V=5 D=3"},
        {"paged_prefill", "B=3 T=6 H=2 Hk=1 D=2 Pages=7 P=2 Slots=4"},
        {"moe", "T=3 D=4 F=3 E=4 K=2"},
        {"cumsum", "B=2 T=6"},
        {"selective_scan", "B=2 T=5 D=3 N=2"},
        {"layout", "T=3 H=2 D=3"},
        {"cache_append", "T=4 Pages=3 P=3 H=2 D=2"},
        {"fp8_gemm", "M=1 N=128 K=128"},
        {"nvfp4_linear", "M=2 N=3 K=32"},
        {"sorted_spectrum", "B=2 N=6"},
    };
    for (int i = 0; i < COUNT_OF(examples); i++) {
        Diag diag = diag_to_stderr();
        const Kernel *kernel = compile_text(*state, kernel_text(*state, examples[i][0]));
        const Sizes *sizes = bind_dims(*state, kernel, examples[i][1], &diag);
        Data data = data_new(*state, sizes, &(Random){(uint64_t)i});
        data_set(*state, &data, sizes, "start", (const int64_t[]){0, 2, 2, 6});
        data_set(*state, &data, sizes, "len", (const int64_t[]){5, 3, 8});
        assert_int_equal(hold_against_run(*state, sizes, &data, false),
                         strcmp(examples[i][0], "moe") == 0 ? VERDICT_BELOW : VERDICT_EQUAL);
    }
}

static void counts_are_exact_at_any_size(void **state)
{
    const Cost *cost = count_example(*state, "gemm", "M=4194304 N=4194304 K=4194304");
    assert_count(cost->work.by_format[FMT_BF16], "147573952589676412928"); /* 2^67 */
    /* 4 D H B times 7,864,832 pairs in the window. */
    cost = count_example(*state, "window_gqa", "B=1 S=8192 H=32 Hk=8 D=128 W=1024");
    assert_count(cost->work.contraction, "128857407488");
    assert_count(cost->read, "100663296");
    /* 4 times 2^40 (2^40 + 1) / 2 pairs. */
    cost = count_example(*state, "window_gqa", "B=1 S=1099511627776 H=1 Hk=1 D=1 W=1099511627776");
    assert_count(cost->work.contraction, "2417851639231457372667904");
    assert_int_equal(cost->basis, BASIS_EXACT);
    /* 778 taps along each axis of 224, with 7 taps, stride 2 and padding 3. */
    cost = count_example(*state, "conv2d", "N=1 G=1 C=1 F=1 H=224 W=224 R=7 S=7 stride=2 pad=3");
    assert_count(cost->work.contraction, "1210568");
    /* A stride wider than the window skips input: 2 of every 3 rows and columns. */
    cost = count_example(*state, "conv2d",
                         "N=1 G=1 C=1 F=1 H=3000000 W=3000000 R=2 S=2 stride=3 pad=0");
    assert_count(cost->tensors[0].read, "8000000000000");
    assert_int_equal(cost->basis, BASIS_EXACT);
    /* Stride 6 and dilation 4 reach the even places up to 6 N + 10, but for 2 and 6 N + 8. */
    cost = count_body(*state, "dim N = 1000000000; input X: i8[6 * N + 30]; output Y: f32[N];"
                              "Y[i] = sum(X[6 * i + 4 * r] for r in 5);");
    assert_count(cost->read, "3000000004");
    assert_count(count_example(*state, "gemm", "M=0 N=4 K=4")->read, "0");
}

static void long_ragged_rows_are_exact(void **state)
{
    /* Two rows of n = 2^36 tokens, with n (n + 1) / 2 or n (n - 1) pairs each, of 2 D FLOPs. */
    static const char *const cases[][2] = {{"t + 1", "37778931863506917523456"},
                                           {"start[b + 1] if k != t", "75557863724814811791360"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Cost *cost = count_body(
            *state,
            arena_printf(
                *state,
                "dim n = 68719476736, D = 4; input Q, K: bf16[2 * n, D]; output Y: f32[2 * n];"
                "let start[b in 3] = i64(b) * i64(n);"
                "for b in 2, t in start[b] .. start[b + 1] {"
                "  Y[t] = max(sum(Q[t, d] * K[k, d] for d in D) for k in start[b] .. %s); }",
                cases[i][0]));
        assert_count(cost->work.contraction, cases[i][1]);
        assert_int_equal(cost->basis, BASIS_EXACT);
    }
}

/* Work at a token that two rows share counts once, so a token tells its row only if none do. */
static void ragged_rows_may_overlap(void **state)
{
    static const char *const ranges[] = {"start[b] .. start[b + 1]",
                                         "start[b] .. start[b + 1] + 1",
                                         "start[b] + 1 .. start[b + 1]",
                                         "start[b] + 1 .. start[b + 1] + 1",
                                         "start[b] .. start[b + 2]",
                                         "start[b] .. end[b + 1]",
                                         "start[b] .. (b < 2 ? start[b + 1] : end[b + 1])",
                                         "start[b] .. (b < 2 ? end[b + 1] : start[b + 1])",
                                         "(b < 3 ? start[b] : 0) .. start[b + 1]",
                                         "(b == 3 ? 0 : start[b]) .. start[b + 1]",
                                         "start[b] + b .. start[b + 1]",
                                         "start[b // 2] .. start[b // 2 + 1]"};
    static const int64_t starts[][6] = {{0, 2, 2, 5, 6, 9}, {0, 6, 2, 8, 1, 9}, {3, 3, 3, 3, 3, 3}};
    for (int i = 0; i < COUNT_OF(ranges) * COUNT_OF(starts); i++) {
        Diag diag = diag_to_stderr();
        const char *text = arena_printf(
            *state,
            "kernel k { input start, end: i32[6] in 10; input Q, K: bf16[11, 2]; output Y: f32[4];"
            "Y[b] = sum(exp(sum(Q[t, d] * K[k, d] for d in 2)) for t in %s, k in t + 1); }",
            ranges[i / COUNT_OF(starts)]);
        const Sizes *sizes = bind_dims(*state, compile_text(*state, text), "", &diag);
        Data data = data_new(*state, sizes, &(Random){(uint64_t)i});
        data_set(*state, &data, sizes, "start", starts[i % COUNT_OF(starts)]);
        data_set(*state, &data, sizes, "end", (const int64_t[]){4, 5, 6, 7, 8, 9});
        assert_int_equal(hold_against_run(*state, sizes, &data, false), VERDICT_EQUAL);
    }
}

static void long_scans_are_exact(void **state)
{
    const Cost *cost = count_example(*state, "cumsum", "B=3 T=1000000000");
    assert_count(cost->work.vector, "3000000000");
    assert_int_equal(cost->basis, BASIS_EXACT);
    cost = count_example(*state, "selective_scan", "B=1 T=1000000000 D=2 N=4");
    assert_count(cost->work.special, "8000000000");
    assert_count(cost->written, "4000000032");
    assert_int_equal(cost->basis, BASIS_EXACT);
    /* Forward substitution reads a triangle. */
    cost = count_body(*state,
                      "dim N = 1000000; input L: i8[N, N]; output x: f32[N];"
                      "scan i in N { x[i] = (1 - sum(L[i, j] * x[j] for j in i)) / L[i, i]; }");
    assert_count(cost->read, "500000500000");
    /* Only the first half of a running sum is wanted. */
    cost = count_body(*state, "dim T = 2000000000; input X: f32[T]; output Y: f32[T // 2];"
                              "var H[t in T] = 0.0; var total = 0.0;"
                              "scan t in T { total += X[t]; H[t] = total; } Y[t] = H[t];");
    assert_count(cost->read, "4000000000");
    assert_int_equal(cost->basis, BASIS_EXACT);
    cost = count_body(*state, "dim T = 2000000000; input X: f32[T]; output Y: f32[T];"
                              "scan t in T { Y[t] = t == 0 ? X[t] : X[t] + Y[t - 1] / 2; }");
    assert_count(cost->read, "8000000000");
    assert_int_equal(cost->basis, BASIS_EXACT);
}

static void only_what_outputs_need_is_counted(void **state)
{
    const Cost *cost = count_body(
        *state,
        "input X: bf16[64, 32]; input W: bf16[32, 32]; input U: f32[99]; output Y: bf16[4, 32];"
        "let all[m in 64, n in 32] = sum(X[m, k] * W[k, n] for k in 32); Y[m, n] = all[m, n];");
    assert_count(cost->work.contraction, "8192");
    assert_count(cost->read, "2304");
    assert_string_equal(cost->ops[0].why, "partly needed");
    assert_string_equal(cost->tensors[2].why, "no output needs it");
    /* 2 queries, 5 keys, the mask aligned to the last key: 9 pairs. */
    cost = count_body(*state, "input Q: f16[2, 4]; input K: f16[5, 4]; output Y: f16[2, 5];"
                              "Y[q, k] = k <= q + 3 ? sum(Q[q, d] * K[k, d] for d in 4) : 0;");
    assert_count(cost->work.contraction, "72");
    /* The same mask as data saves nothing. */
    cost = count_body(*state, "input Q: f16[2, 4]; input K: f16[5, 4]; input M: bool[2, 5];"
                              "output Y: f16[2, 5];"
                              "Y[q, k] = M[q, k] ? sum(Q[q, d] * K[k, d] for d in 4) : 0;");
    assert_count(cost->work.contraction, "80");
}

static void a_mask_written_as_a_zero_is_still_a_mask(void **state)
{
    static const char *const spellings[] = {
        "Y[q, d] = sum(P[q, k] * V[k, d] for k in 8 if k <= q);",
        "Y[q, d] = sum(k <= q ? P[q, k] * V[k, d] : 0 for k in 8);",
        "Y[q, d] = sum(bf16(k > q ? 0.0 : P[q, k]) * V[k, d] for k in 8);",
        "let p[i in 8, j in 8] = j <= i ? P[i, j] : 0; Y[q, d] = sum(p[q, k] * V[k, d] for k in "
        "8);",
    };
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        const Cost *cost = count_body(
            *state,
            arena_printf(*state, "input P, V: bf16[8, 8]; output Y: f32[8, 8]; %s", spellings[i]));
        assert_count(cost->work.by_format[FMT_BF16], "576");
        assert_count(cost->read, "200");
    }
}

static void repeated_work_counts_once(void **state)
{
    const Cost *cost =
        count_body(*state, "input X: f16[8, 16]; input W: f16[2, 16]; output Y: f16[3, 8, 6];"
                           "let wide[h in 6, k in 16] = W[h // 3, k];"
                           "Y[copy, m, h] = sum(X[m, k] * wide[h, k] for k in 16);");
    assert_count(cost->work.by_format[FMT_F16], "512");
}

static void contractions_are_told_from_vector_work(void **state)
{
    const Cost *cost = count_body(*state, "input A, B: f32[6, 10]; output Y: f32[6];"
                                          "Y[m] = sum(A[m, k] * B[m, k] for k in 10);");
    assert_count(cost->work.contraction, "0");
    assert_count(cost->work.vector, "120");
    cost = count_body(*state, "input A: f32[6, 10]; input x: f32[10]; output Y: f32[6];"
                              "Y[m] = 0; for k in 10 { Y[m] += A[m, k] * x[k]; }");
    assert_count(cost->work.by_format[FMT_F32], "120");
}

static void three_operands_take_their_cheapest_order(void **state)
{
    const Cost *cost =
        count_body(*state, "input A: bf16[256, 16]; input C: bf16[16, 256]; input D: bf16[256, 16];"
                           "output Y: bf16[256, 16];"
                           "Y[i, l] = sum(A[i, j] * C[j, k] * D[k, l] for j in 16, k in 256);");
    assert_count(cost->work.contraction, "262144");
    cost =
        count_body(*state, "input W: f16[2, 3, 50]; input V: f16[2, 50, 20]; input S: f16[2, 50];"
                           "output Y: f16[2, 3, 20];"
                           "Y[b, i, j] = sum(V[b, k, j] * S[b, k] * W[b, i, k] for k in 50);");
    assert_count(cost->work.by_format[FMT_F16], "12000");
    assert_count(cost->work.vector, "300");
    cost = count_body(*state,
                      "input A: f16[4, 4]; input x: f16[4]; output Y: f16[4];"
                      "Y[i] = sum(A[i, k] * x[k] * x[k] * x[k] * x[k] * x[k] * x[k] * x[k] * x[k]"
                      "           * x[k] * x[k] for k in 4);");
    assert_int_equal(cost->basis, BASIS_LEAST);
    assert_non_null(strstr(cost->notes[0].text, "not proved"));
}

static void operands_keep_the_format_that_they_were_rounded_in(void **state)
{
    const Cost *cost = count_example(*state, "fp8_gemm", "M=2 N=128 K=256");
    assert_count(cost->work.by_format[FMT_E4M3], "131072");
    assert_count(cost->work.vector, "0");
    assert_count(cost->read, "33304"); /* 512 + 32768 elements, 4 + 2 scales. */
    cost = count_example(*state, "nvfp4_linear", "M=2 N=3 K=32");
    assert_count(cost->work.by_format[FMT_E2M1], "384");
    assert_count(cost->read, "182");
    cost = count_body(*state, "input A, B: e4m3[8, 8]; input S: f32[8, 2]; input g: f32;"
                              "output Y: f32[8, 8];"
                              "let a[m in 8, k in 8] = bf16(f32(A[m, k]) * S[m, k // 4]);"
                              "Y[m, n] = sum(g * a[m, k] * f64(B[n, k]) for k in 8);");
    assert_count(cost->work.by_format[FMT_E4M3], "1024");
}

static void unknown_values_give_the_fewest_possible(void **state)
{
    /* Any routing sends a token to 2 distinct experts. */
    const Cost *cost = count_example(*state, "moe", "T=5 D=32 F=32 E=8 K=2");
    assert_int_equal(cost->basis, BASIS_LEAST);
    assert_count(cost->tensors[2].read, "4096");
    assert_count(cost->work.contraction, "64640");
    assert_non_null(strstr(cost->notes[0].text, "pick"));
    assert_count(count_example(*state, "embedding", "T=9 V=100 D=4")->tensors[1].read, "8");
    assert_count(count_example(*state, "cache_append", "T=9 Pages=50 P=4 H=1 D=4")->written, "72");
}

static void integers_computed_from_known_ones_are_known(void **state)
{
    const Cost *cost = count_body(
        *state,
        "input len: i32[3] in 9; input X: f32[24]; output Y: f32[3]; known len = exact[2, 0, 5];"
        "for b in 3 { let start = sum(len[c] for c in b);"
        "             Y[b] = sum(X[t] for t in start .. start + len[b]); }");
    assert_int_equal(cost->basis, BASIS_EXACT);
    assert_count(cost->tensors[1].read, "28");
}

static void a_select_on_masks_splits(void **state)
{
    /* m holds at 2, 3, 4 and 7, and n from 4 on. */
    const char *form = "input L: i32[8]; input A, B, C: f32[8]; output Y: f32[8];"
                       "let m[i in 8] = L[i] > 0; known m = %s;"
                       "let n[i in 8] = L[i] > 1; known n = exact[runs[4, 4]];"
                       "Y[i] = m[i] and not n[i] ? A[i] : m[i] ? B[i] : C[i];";
    const Cost *cost = count_body(*state, arena_printf(*state, form, "sampled[runs[2, 3, 2, 1]]"));
    assert_int_equal(cost->basis, BASIS_SAMPLED);
    assert_count(cost->tensors[0].read, "32");
    assert_count(cost->tensors[1].read, "8");
    assert_count(cost->tensors[2].read, "8");
    assert_count(cost->tensors[3].read, "16");
    cost = count_body(*state, arena_printf(*state, form, "least"));
    assert_int_equal(cost->basis, BASIS_LEAST);
    assert_count(cost->read, "32");
}

static void hundreds_of_gathers_and_scatters_stay_exact(void **state)
{
    /* Expert e takes the tokens t with t * t % 101 == e, and every token goes to one. */
    Text text = {0};
    text_puts(&text, "input X: f32[3000, 8]; input W: f32[101, 4, 4]; inout Y: f32[3000, 8];");
    for (int e = 0; e < 101; e++) {
        Text tokens = {0};
        int n = 0;
        for (int t = 0; t < 3000; t++)
            if (t * t % 101 == e)
                text_printf(&tokens, "%s%d", n++ ? ", " : "", t);
        if (n)
            text_printf(
                &text,
                "let at%d[i in %d] = i64(X[i, 0]); known at%d = exact[%s];"
                "for i in %d { Y[at%d[i], %d] = sum(X[at%d[i], 1 + k] * W[%d, 0, k] for k in 4); }",
                e, n, e, text_string(&tokens), n, e, e % 8, e, e);
        text_free(&tokens);
    }
    const Cost *cost = count_body(*state, text_finish(&text, *state));
    assert_int_equal(cost->basis, BASIS_EXACT);
    assert_count(cost->work.contraction, "24000");
    assert_count(cost->written, "12000");
    assert_count(cost->tensors[0].read, "48240"); /* 4 columns of each row, and 60 of the first. */
}

static void broken_rules_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"Y[i] = X[i + 1];", "X[8] lies outside the tensor"},
        {"for i in 9 { Y[i] = 0; }", "Y[8] lies outside the tensor"},
        {"for i in 8 { let s[k in i] = X[k]; Y[i] = s[i]; }", "s[0] lies outside the tensor"},
        {"for i in 7 { Y[i] = 0; }", "Y[7] is never written"},
        {"Y[i] += X[i];", "Y[0] is never written, or is read or added to before it is"},
        {"for i in 16 { Y[i // 2] = 0; }", "'=' writes an element of 'Y' more than once"},
        {"Y[i] = 0; for i in 1 .. 8 { Y[i] = Y[i - 1]; }", "reads an element of 'Y' that another"},
        {"Y[i] = 0; for i in 7 { Y[i] = 1; Y[i + 1] = 2; }",
         "changes an element of 'Y' that another"},
        {"Y[i] = argmax(X[k] for k in 0);", "this argmax runs over nothing"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *messages,
            *text = arena_printf(*state, "kernel k { input X: f32[8]; output Y: f32[8]; %s }",
                                 cases[i][0]);
        assert_null(try_count(*state, text, "", &messages));
        if (!strstr(messages, cases[i][1]))
            fail_msg("%s", messages);
    }
}

static void a_set_without_a_closed_form_gives_a_lower_count(void **state)
{
    /* Twelve indices that sum to less than 40: C(51, 12) points, too many to walk. */
    const Cost *cost = count_body(
        *state,
        "dim N = 40; input X: f32[N]; output Y: f32;"
        "Y = max(X[a + b + c + d + e + f + g + h + i + j + k + l] for a in N, b in N, c in N,"
        " d in N, e in N, f in N, g in N, h in N, i in N, j in N, k in N, l in N"
        " if a + b + c + d + e + f + g + h + i + j + k + l < N);");
    assert_int_equal(cost->basis, BASIS_LEAST);
    assert_true(mpz_cmp_d(cost->work.vector, 158753389900.0) <= 0);
    assert_int_equal(cost->nnotes, 1);
}

static void equal_products_count_once(void **state)
{
    static const char *const cases[][2] = {
        {"Y[m, n] = sum(A[m % 4, k] * B[k, n] for k in 8);", "512"},
        {"let R[m in 8, k in 8] = relu(A[min(m, 2), k]);"
         "Y[m, n] = sum(R[m, k] * B[k, n] for k in 8);",
         "384"},
        {"Y[m, n] = sum(A[m, k] * B[k, n] for k in 8) * tanh(sum(B[j, n] * A[m, j] for j in 8));",
         "1024"},
        {"let P[m in 8, n in 8] = sum(A[m, k] * B[k, n] for k in 8);"
         "let Q[n in 8, m in 8] = sum(A[m, k] * B[k, n] for k in 8);"
         "Y[m, n] = sum(P[m, k] * B[k, n] for k in 8) + sum(Q[k, m] * B[k, n] for k in 8);",
         "2048"},
        {"Y[m, n] = sum(A[m, k] * A[n, k] for k in 8) + B[m, n];", "576"},
        {"Y[m, n] = sum(A[m, k] * A[k, n] for k in 8) + B[m, n];", "1024"},
        {"Y[m, n] = sum((m < 4 ? A[m, k] : A[m - 4, k]) * B[k, n] for k in 8);", "512"},
        {"let r[m in 8] = i64(m * m % 5); known r = exact[0, 1, 4, 4, 1, 0, 1, 4];"
         "Y[m, n] = sum(A[r[m], k] * B[k, n] for k in 8);",
         "384"},
        /* What a var holds after a write is another operand. */
        {"var V[m in 8, k in 8] = A[m, k]; let P[m in 8, n in 8] = sum(V[m, k] * B[k, n] for k in "
         "8);"
         "V[m, k] += 1; Y[m, n] = P[m, n] + sum(V[m, k] * B[k, n] for k in 8);",
         "2048"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = arena_printf(
            *state, "kernel k { input A, B: bf16[8, 8]; output Y: f32[8, 8]; %s }", cases[i][0]);
        assert_count(count(*state, text, "")->work.contraction, cases[i][1]);
    }
}

static void an_element_left_as_it_was_is_not_written(void **state)
{
    static const char *const cases[][3] = {
        {"C[t, d] = t == 5 ? X[d] : C[t, d];", "16", "16"},
        {"C[t, d] += t == 5 ? X[d] : 0;", "32", "16"},
        {"C[t, d] = C[t, d] * (t < 2 ? X[d] : 1);", "48", "32"},
        {"let N[t in 8, d in 4] = t != 5 ? C[t, d] : X[d]; C[t, d] = N[t, d];", "16", "16"},
        {"var V[t in 8, d in 4] = C[t, d]; V[5, d] = X[d]; C[t, d] = V[t, d];", "16", "16"},
        {"var G[t in 8, d in 4] = 0.0; G[5, d] += X[d]; C[t, d] = C[t, d] - 2 * G[t, d];", "32",
         "16"},
        {"C[t, d] = t < 7 ? C[min(t, 5), d] : X[d];", "32", "32"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Diag diag = diag_to_stderr();
        const char *text = arena_printf(
            *state, "kernel k { input X: f32[4]; inout C: f32[8, 4]; %s }", cases[i][0]);
        const Cost *cost = count(*state, text, "");
        assert_count(cost->read, cases[i][1]);
        assert_count(cost->written, cases[i][2]);
        const Sizes *sizes = bind_dims(*state, compile_text(*state, text), "", &diag);
        Data data = data_new(*state, sizes, &(Random){1});
        assert_int_equal(hold_against_run(*state, sizes, &data, false), VERDICT_EQUAL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_examples_count_what_they_do),
        ARENA_TEST(counts_are_exact_at_any_size),
        ARENA_TEST(long_ragged_rows_are_exact),
        ARENA_TEST(ragged_rows_may_overlap),
        ARENA_TEST(long_scans_are_exact),
        ARENA_TEST(only_what_outputs_need_is_counted),
        ARENA_TEST(a_mask_written_as_a_zero_is_still_a_mask),
        ARENA_TEST(repeated_work_counts_once),
        ARENA_TEST(equal_products_count_once),
        ARENA_TEST(an_element_left_as_it_was_is_not_written),
        ARENA_TEST(contractions_are_told_from_vector_work),
        ARENA_TEST(three_operands_take_their_cheapest_order),
        ARENA_TEST(operands_keep_the_format_that_they_were_rounded_in),
        ARENA_TEST(unknown_values_give_the_fewest_possible),
        ARENA_TEST(integers_computed_from_known_ones_are_known),
        ARENA_TEST(a_select_on_masks_splits),
        ARENA_TEST(hundreds_of_gathers_and_scatters_stay_exact),
        ARENA_TEST(broken_rules_are_named),
        ARENA_TEST(a_set_without_a_closed_form_gives_a_lower_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

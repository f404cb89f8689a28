/* The interpreter's numbers against values worked out on paper (model-labelled). */
#include <math.h>
#include <string.h>

#include "einsum/interp/interp.h"
#include "tests/einsum/compiled.h"

/* Runs a body with X = [3, -1, 4, 1], and returns what the interpreter said. */
static const char *run(Arena *arena, const char *body, float y[4])
{
    float x[] = {3, -1, 4, 1};
    Diag diag = {0};
    const Kernel *kernel = compile_text(
        arena, arena_printf(arena, "kernel k { input X: f32[4]; output Y: f32[4]; %s }", body));
    void **data = ARENA_ARRAY(arena, void *, kernel->ntensors);
    data[0] = x;
    data[1] = y;
    interpret(bind_dims(arena, kernel, "", &diag), data, &diag);
    return text_finish(&diag.log, arena);
}

static void programs_give_their_values(void **state)
{
    static const struct {
        const char *body;
        float y[4];
    } cases[] = {
        {"Y[i] = sum(X[k] * X[i] for k in i + 1);", {9, -2, 24, 7}},
        {"var t = 0.0; scan i in 4 { t = 2 * t + X[i]; Y[i] = t; }", {3, 5, 14, 29}},
        {"Y[i] = X[i]; Y[i] = Y[3 - i];", {1, 4, -1, 3}},
        {"Y[i] = 0; for i in 4 { Y[i // 2] += X[i]; }", {2, 5, 0, 0}},
        {"Y[i] = i == 0 ? 0 : X[i - 1];", {0, 3, -1, 4}},
        {"Y[i] = X[i] > 2 ? 1 / 2 : (i - 2) // 2 + (i - 2) % 3;", {0.5F, 1, 0.5F, 1}},
        {"Y[i] = sum((k > i ? 0 : X[k]) * X[i] for k in 4);", {9, -2, 24, 7}},
        {"let p[k in 4] = k < 2 ? X[k] : 0; Y[i] = sum(p[3 - k] * (k != i) for k in 4);",
         {2, 2, 3, -1}},
        {"Y[i] = max(X[k] for k in i);", {-INFINITY, 3, 3, 4}},
        {"Y[i] = prod(X[k] for k in 4 if k != i);", {-4, 12, -3, -12}},
        {"Y[i] = argmax(X[k] for k in i .. 4) + 10 * argmin(X[k] for k in 4);", {12, 12, 12, 13}},
        {"Y[i] = any(X[k] < 0 for k in i) + 2 * all(X[k] > 0 for k in i);", {2, 2, 1, 1}},
        {"let (v, at) = sort(X); Y[i] = 10 * v[i] + at[i];", {-9, 13, 30, 42}},
        {"let (v, at) = topk(X, 2); Y[i] = i < 2 ? v[i] : X[at[i - 2]];", {4, 3, 4, 3}},
        {"let z[i in 4] = 0.0; let (re, im) = fft(X, z); Y[i] = round(re[i] + 10 * im[i]);",
         {7, 19, 7, -21}},
        {"Y[i] = e2m1(X[i] * 2.5);", {6, -2, 6, 2}},
        {"Y[i] = bf16(X[i] + 256);", {260, 255, 260, 256}},
        {"let s[g in 2] = 10.0 + g; let x = with_scale(X, s, 2); Y[i] = x[i];", {30, -10, 44, 11}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        float y[4];
        assert_string_equal(run(*state, cases[i].body, y), "");
        for (int j = 0; j < 4; j++)
            if (y[j] != cases[i].y[j])
                fail_msg("%s gives Y[%d] = %g", cases[i].body, j, y[j]);
    }
}

static void rules_that_depend_on_values_are_checked(void **state)
{
    static const char *const cases[][2] = {
        {"let at[i in 4] = i64(X[i]); Y[i] = X[at[i]];", "X[-1] lies outside the tensor"},
        {"Y[i] = X[i] > 9 ? X[i + 1] : 0;", "X[4] lies outside the tensor"},
        {"Y[i] = argmax(X[k] for k in i);", "this argmax runs over nothing"},
        {"Y[i] += 1;", "Y[0] is read before it is written"},
        {"Y[0] = 1;", "output 'Y' is not fully written"},
        {"for i in 8 { Y[i % 4] = 1; }", "'=' writes an element of 'Y' more than once"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        float y[4];
        assert_non_null(strstr(run(*state, cases[i][0], y), cases[i][1]));
    }
}

static void small_floats_encode_as_their_standards_say(void **state)
{
    (void)state;
    static const struct {
        FormatId format;
        unsigned code;
        double value;
    } cases[] = {
        {FMT_E4M3, 0x7E, 448},      {FMT_E4M3, 0x7E, 1e9},         {FMT_E4M3, 0x08, 0x1p-6},
        {FMT_E4M3, 0x01, 0x1p-9},   {FMT_E4M3, 0x7F, NAN},         {FMT_E5M2, 0x7B, 57344},
        {FMT_E5M2, 0x7C, 1e9},      {FMT_E5M2, 0x01, 0x1p-16},     {FMT_E2M1, 0x7, 6},
        {FMT_E2M1, 0x9, -0.5},      {FMT_E2M1, 0x0, 0.25},         {FMT_E2M1, 0x2, 0.75},
        {FMT_E8M0, 127, 1},         {FMT_F16, 0x3C00, 1},          {FMT_F16, 0x7C00, 65520},
        {FMT_BF16, 0x3F80, 1.0039}, {FMT_BF16, 0xFF80, -INFINITY},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        uint16_t code = 0;
        format_store(cases[i].format, &code, 0, cases[i].value);
        assert_int_equal(code, cases[i].code);
    }
    for (FormatId format = 0; format < FMT_I32; format++) {
        for (unsigned code = 0; format != FMT_BOOL && code < 1U << formats[format].bits; code++) {
            unsigned again = 0;
            double value = format_load(format, &code, 0);
            format_store(format, &again, 0, value);
            assert_true(again == code || isnan(value));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(programs_give_their_values),
        ARENA_TEST(rules_that_depend_on_values_are_checked),
        cmocka_unit_test(small_floats_encode_as_their_standards_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Each diagnostic of the scanner, the parser, the checker and sizes_bind. */
#include <string.h>

#include "tests/einsum/compiled.h"

static void assert_says(const char *messages, const char *expected)
{
    if (!strstr(messages, expected))
        fail_msg("expected \"%s\" in:\n%s", expected, messages);
}

static void an_error_has_a_place_a_caret_and_a_hint(void **state)
{
    assert_string_equal(compile_messages(*state, "kernel k {\r\n"
                                                 "  dim N;  # größe\r\n"
                                                 "  input Weight: f32[N];  output Y: f32[N];\r\n"
                                                 "\tY[i] = Wieght[i] * rsqrd(N);\r\n"
                                                 "}"),
                        "k.ein:4:9: error: 'Wieght' is not declared\n"
                        "    4 | \tY[i] = Wieght[i] * rsqrd(N);\n"
                        "      | \t       ^~~~~~\n"
                        "note: did you mean 'Weight'?\n"
                        "k.ein:4:21: error: there is no function 'rsqrd'\n"
                        "    4 | \tY[i] = Wieght[i] * rsqrd(N);\n"
                        "      | \t                   ^~~~~\n"
                        "note: did you mean 'rsqrt'?\n");
}

static void parsing_goes_on_after_an_error(void **state)
{
    const char *messages = compile_messages(*state, "kernel k {\n"
                                                    "  dim N M;\n"
                                                    "  output Y: f32[N];\n"
                                                    "  Y[i] = (1 + ;\n"
                                                    "  for i in N { Y[i = 2; }\n"
                                                    "  Y[i] = 3\n");
    assert_says(messages, "k.ein:2:9: error: expected ';', ',' or '=' before 'M'");
    assert_says(messages, "k.ein:4:15: error: expected an expression before ';'");
    assert_says(messages, "k.ein:5:20: error: expected ',' or ']' before '='");
    assert_says(messages, "error: expected ';' before the end of the file");
}

static void a_wrong_declaration_is_reported_once(void **state)
{
    const char *messages = compile_messages(
        *state, "kernel k { input X: bf61[4]; output Y: f32[4]; Y[i] = X[i] + X[i]; }");
    assert_says(messages, "there is no format 'bf61'");
    assert_says(messages, "did you mean 'bf16'?");
    assert_null(strstr(strstr(messages, "error") + 1, "error"));
}

static void each_fault_has_its_message(void **state)
{
    static const char *const cases[][2] = {
        {"Y[i] = X[i] $ 2;", "this character has no meaning in the language"},
        {"Y[i] = 1.;", "a real number needs a digit on both sides of its point"},
        {"Y[i] = X[i] ** 2;", "a power is written 'pow(x, y)'"},
        {"Y[i] = i > 0 && i < 2;", "logic is written with 'and', 'or' and 'not'"},
        {"Y[i] = 99999999999999999999;", "this integer does not fit in 64 bits"},
        {"Y[i] = 1e999;", "this number is too large"},
        {"dim N;", "'N' is already declared"},
        {"dim H = N / 2;", "a dim must be an integer; '//' divides integers"},
        {"input Z: f32[X[0]];", "a size may use only dims and numbers"},
        {"require N;", "a requirement is a comparison"},
        {"precision fast;", "the precision is 'default', 'tf32' or 'strict'"},
        {"dims M;", "did you mean 'dim'?"},
        {"input Z: f32[N] in N;", "'in' and 'distinct' describe integer tensors"},
        {"input Z: i32[N] distinct;", "'Z' is distinct, so it needs 'in' and a range"},
        {"input Z: i32[N] in N distinct(rows);", "write 'distinct', or 'distinct(row)'"},
        {"output Z: f32[N] = 1;", "this describes an input, and 'Z' is an output"},
        {"input Z: f32[N] ~ gauss(1);",
         "a generator is normal(s), uniform(a, b) or offsets(total)"},
        {"input Z: f32[N] = 1 ~ normal(1);", "'Z' already says how it is generated"},
        {"input Z: i32[N] ~ normal(1);", "'normal' needs a real format"},
        {"input Z: f32[N] ~ offsets(N);", "'offsets' needs an integer tensor with one axis"},
        {"input Z: e4m3[N, N] scaled X[1];", "'Z' has 2 axes, so its scale needs as many"},
        {"input Z: e4m3[N] scaled N[1];", "only an input can be scaled, and only by a plain input"},
        {"let a = 1;", "output 'Y' is never written"},
        {"Y[i] = X[i, i];", "'X' has 1 axis but is indexed with 2"},
        {"Y[i] = N[i];", "'N' is a dim, not a tensor"},
        {"range r = 0 .. N; Y[i] = r;", "'r' is a range, not a value"},
        {"Y[i] = X(i);", "'X' is a tensor: index it with square brackets"},
        {"Y[i] = sum(X[i]);", "'sum' is a reduction: write sum(e for k in K)"},
        {"Y[i] = summ(X[k] for k in N);", "did you mean 'sum'?"},
        {"Y[i] = argmax(X[k] for k in N, l in N);", "'argmax' runs over one index"},
        {"Y[i] = exp(X[i], 2);", "'exp' takes 1 argument, not 2"},
        {"Y[i] = bit_and(X[i], 2);", "'bit_and' takes integers"},
        {"Y[i] = X[i / 2];", "'/' gives a real number; an index is divided with '//'"},
        {"Y[i] = X[i * i];", "an index may be multiplied only by a constant"},
        {"Y[i] = X[N % i];", "an index may be divided only by a constant"},
        {"Y[i] = X[X[i]];", "an index must be an integer, and this is a real number"},
        {"Y[i] = X[argmax(X[k] for k in N)];", "name anything else with 'let'"},
        {"input id: i32[N]; Y[i] = X[id[i]];", "'id' is used as an index but does not declare"},
        {"for i in N if X[i] > 0 { Y[i] = 1; }", "a guard compares indices"},
        {"X[i] = 0;", "'X' is an input and cannot be assigned"},
        {"let a = 1; a = 2;", "declare it with 'var' to change it"},
        {"var a = 0; a += X[0];", "a var takes the type of its first value: write 0.0, not 0"},
        {"var a[i in N, j in i] = 0.0; a[p, q] = 1;", "this axis of 'a' depends on another"},
        {"let a = topk(X, 2);", "'topk' has several results"},
        {"let (a, b) = srot(X);", "did you mean 'sort'?"},
        {"let (a, b) = topk(X);", "'topk' takes 2 arguments and has 2 results"},
        {"let (a, b) = sort(X[0]);", "'sort' takes the name of a whole, unscaled tensor"},
        {"let c[i in 1 .. N] = X[i]; let (a, b) = sort(c);", "needs axes that run from 0"},
        {"let a = with_scale(X, X);", "'with_scale' takes elements, scales and a block size"},
        {"let a = 1; Y[i] = 0;", "warning: 'a' is never read"},
        {"Y[i] = sum(X[i] for k in N);", "warning: this sum does not depend on 'k'"},
        {"Y[i] = 0; } kernel k {", "there is already a kernel 'k'"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = arena_printf(
            *state, "kernel k { dim N; input X: f32[N]; output Y: f32[N]; %s }", cases[i][0]);
        assert_says(compile_messages(*state, text), cases[i][1]);
    }
}

static void many_unread_locals_get_a_few_warnings(void **state)
{
    Text text = {0};
    text_puts(&text, "kernel k {\n");
    for (int i = 0; i < 30; i++)
        text_printf(&text, "let a%d = 1.0;\n", i);
    text_puts(&text, "}");
    const char *messages = compile_messages(*state, text_finish(&text, *state));
    assert_says(messages, "'a9' is never read");
    assert_says(messages, "more locals are never read");
    assert_null(strstr(messages, "a10"));
}

static const char *repeated(Arena *arena, const char *before, const char *middle, const char *after)
{
    Text text = {0};
    text_puts(&text, "kernel k { output Y: f32; Y = ");
    for (int i = 0; i < 200001; i++)
        text_puts(&text, i < 100000 ? before : i == 100000 ? middle : after);
    text_puts(&text, "; }");
    return text_finish(&text, arena);
}

static void deep_nesting_is_refused(void **state)
{
    assert_says(compile_messages(*state, repeated(*state, "(", "1", ")")), "nested too deeply");
    assert_says(compile_messages(*state, repeated(*state, "1 + ", "1", "")),
                "nested more than 1000");
}

static void sizes_are_checked(void **state)
{
    static const char *const cases[][3] = {
        {"", "", "'N' has no value: give it in the workload's axes, or with -D N=N"},
        {"", "N=-1", "'N' is -1, but a dim lies between 0 and 2^60"},
        {"require N % 4 == 0;", "N=6", "this requirement does not hold with N = 6"},
        {"dim H = N // 2;", "N=6 H=4", "'H' is derived as 3, but the workload gives 4"},
        {"dim H = 8 // N;", "N=0", "this divisor is not positive with N = 0"},
        {"dim H = N * N;", "N=4294967296",
         "this passes the largest size (2^60) with N = 4294967296"},
        {"input X: f32[N - 5];", "N=3", "this size is negative with N = 3"},
        {"input X: i8[1] in N;", "N=300", "these values do not fit the tensor's format"},
        {"input X: f32[N]; let (a, b) = topk(X, 4);", "N=3",
         "asks for more elements than there are"},
        {"input X: f32[N]; input Z: f32[2]; let (a, b) = fft(X, Z);", "N=3", "differ in this size"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Diag diag = {0};
        const char *text = arena_printf(*state, "kernel k { dim N; %s }", cases[i][0]);
        assert_null(bind_dims(*state, compile_text(*state, text), cases[i][1], &diag));
        assert_says(text_finish(&diag.log, *state), cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(an_error_has_a_place_a_caret_and_a_hint),
        ARENA_TEST(parsing_goes_on_after_an_error),
        ARENA_TEST(a_wrong_declaration_is_reported_once),
        ARENA_TEST(each_fault_has_its_message),
        ARENA_TEST(many_unread_locals_get_a_few_warnings),
        ARENA_TEST(deep_nesting_is_refused),
        ARENA_TEST(sizes_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The printer's output parses back to the same program. */
#include <glob.h>
#include <string.h>

#include "einsum/ir/build.h"
#include "einsum/ir/print.h"
#include "tests/einsum/compiled.h"

static const char *printed(Arena *arena, const Kernel *kernel)
{
    Text text = {0};
    kernel_print(&text, kernel);
    return text_finish(&text, arena);
}

static void every_example_compiles_silently_and_round_trips(void **state)
{
    glob_t files;
    assert_int_equal(glob("tests/kernels/*.ein", 0, NULL, &files), 0);
    assert_true(files.gl_pathc >= 16);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Diag diag = diag_to_stderr();
        const char *text = source_read(*state, files.gl_pathv[i], &diag)->text;
        assert_string_equal(compile_messages(*state, text), "");
        const char *once = printed(*state, compile_text(*state, text));
        assert_string_equal(printed(*state, compile_text(*state, once)), once);
    }
    globfree(&files);
}

static void brackets_and_attributes_survive(void **state)
{
    const char *text =
        "kernel k {\n"
        "  dim N, H = (N + 1) // 2;\n"
        "  require not (N < 2 or N > 9);\n"
        "  precision strict;\n"
        "  input at: i32[N, 2] in -1 .. N distinct(row);\n"
        "  input starts: i32[3] in N + 1 ~ offsets(N);\n"
        "  input X: f32[N] ~ uniform(-0.1, 1e+30);\n"
        "  input e: f64 = 1.0 / 3;\n"
        "  output Y: f32[N];\n"
        "  Y[n] = (n < H ? X[n] : -inf) - (X[n] - e) / (e * -(e + 0.30000000000000004));\n"
        "}\n";
    assert_string_equal(printed(*state, compile_text(*state, text)), text);
}

static void names_that_clash_or_are_no_names_are_respelt(void **state)
{
    Builder b = build_kernel(*state, "1st try", NOWHERE);
    Tensor *in = build_external(&b, "input", ROLE_INPUT, FMT_F32, 0, NULL);
    Tensor *out = build_external(&b, "a.b", ROLE_OUTPUT, FMT_F32, 0, NULL);
    Tensor *local = build_local(&b, "a_b", ROLE_LET, (Domain){0}, build_read(&b, in, NULL));
    build_assign(&b, STMT_ASSIGN, (Domain){0}, out, NULL, build_read(&b, local, NULL));
    assert_string_equal(printed(*state, b.kernel), "kernel _1st_try {\n"
                                                   "  input input_1: f32;\n"
                                                   "  output a_b: f32;\n"
                                                   "  let a_b_1 = input_1;\n"
                                                   "  a_b = a_b_1;\n"
                                                   "}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(every_example_compiles_silently_and_round_trips),
        ARENA_TEST(brackets_and_attributes_survive),
        ARENA_TEST(names_that_clash_or_are_no_names_are_respelt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Emitted C against the interpreter. */
#include <string.h>

#include "einsum/ir/build.h"
#include "tests/emit/harness.h"

static size_t emitted_size(const Kernel *kernel)
{
    Text text = {0};
    emit_kernel(&text, kernel, EMIT_C);
    size_t size = text.length;
    text_free(&text);
    return size;
}

static const Kernel *chain(int length)
{
    Text text = {0};
    text_puts(&text, "kernel chain { dim N; input X: f32[N]; output Y: f32[N];\n"
                     "let x0[i in N] = X[i];\n");
    for (int i = 1; i <= length; i++)
        text_printf(&text, "let x%d[i in N] = x%d[N - 1 - i] / 2 + x%d[i] / 2;\n", i, i - 1, i / 2);
    text_printf(&text, "Y[i] = x%d[i]; }", length);
    const Kernel *kernel = kernel_from_text(text_string(&text));
    text_free(&text);
    return kernel;
}

static void buffers_are_reused_only_after_their_last_use(void **state)
{
    (void)state;
    assert_agrees(chain(24), EMIT_C, &(Case){.given = "N=9"});
}

static void size_is_linear_in_statements(void **state)
{
    (void)state;
    assert_in_range(emitted_size(chain(2000)), 1, 2 * emitted_size(chain(1000)) * 11 / 10);
}

static void a_shared_expression_is_written_once(void **state)
{
    (void)state;
    Arena *arena = arena_new();
    Builder b = build_kernel(arena, "doubling", (Span){0});
    Expr *value = build_read(&b, build_external(&b, "x", ROLE_INPUT, FMT_F32, 0, NULL), NULL);
    for (int i = 0; i < 100; i++)
        value = build_call(&b, FN_ADD, value, value);
    build_assign(&b, STMT_ASSIGN, (Domain){0},
                 build_external(&b, "y", ROLE_OUTPUT, FMT_F32, 0, NULL), NULL, value);
    assert_in_range(emitted_size(b.kernel), 1, 50000);
    arena_free(arena);
}

static void an_enormous_local_is_an_error(void **state)
{
    (void)state;
    const Kernel *kernel = kernel_from_text("kernel huge { dim N; output y: f32;"
                                            "let x[i in N, j in N] = 1.0; y = x[0, 0]; }");
    assert_string_equal(error_at_sizes(kernel, "N=1000000000"), "a domain or a local is too large");
    assert_null(error_at_sizes(kernel, "N=3"));
}

static void a_fault_names_its_line(void **state)
{
    (void)state;
    const Kernel *kernel = kernel_from_text("kernel pick { dim N; input at: i64[1] in N;\n"
                                            "input X: f32[N]; output y: f32;\n"
                                            "y = X[at[0]]; }");
    assert_string_equal(error_at_sizes(kernel, "N=3 at=3"),
                        "line 3: 'X' is read outside its domain");
}

static void skeleton_has_the_native_signature(void **state)
{
    (void)state;
    Text text = {0};
    emit_skeleton(&text, kernel_named("rmsnorm"), EMIT_CUDA);
    assert_non_null(strstr(text.data, " *   input  X: bf16[T, D]\n"));
    assert_non_null(strstr(text.data, "extern \"C\" void run(const __nv_bfloat16 *X, "
                                      "const __nv_bfloat16 *W, float eps, __nv_bfloat16 *Y,\n"
                                      "                    int64_t T, int64_t D)\n"));
    text_clear(&text);
    emit_skeleton(&text,
                  kernel_from_text("kernel k { dim N, H = N // 2; output Y: e2m1[H];"
                                   "inout S: i32[N]; input on: bool; Y[i] = on; }"),
                  EMIT_C);
    assert_non_null(strstr(text.data, "void run(int32_t *S, int64_t on, uint8_t *Y, int64_t N)\n"));
    text_free(&text);
}

static void skeleton_avoids_reserved_names(void **state)
{
    (void)state;
    Text text = {0};
    emit_skeleton(&text, kernel_named("run"), EMIT_C);
    assert_compiles(text.data, EMIT_C);
    text_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_are_reused_only_after_their_last_use),
        cmocka_unit_test(size_is_linear_in_statements),
        cmocka_unit_test(a_shared_expression_is_written_once),
        cmocka_unit_test(an_enormous_local_is_an_error),
        cmocka_unit_test(a_fault_names_its_line),
        cmocka_unit_test(skeleton_has_the_native_signature),
        cmocka_unit_test(skeleton_avoids_reserved_names),
    };
    harness_open();
    int failed = run_all_cases(EMIT_C) + cmocka_run_group_tests(tests, NULL, NULL);
    harness_close();
    return failed != 0;
}

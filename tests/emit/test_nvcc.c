/* Emitted CUDA compiles. nvcc is slow, so one kernel holds all that differs from the C target. */
#include "tests/emit/harness.h"

static void reference_compiles(void **state)
{
    (void)state;
    const Kernel *kernel = kernel_from_text(
        "kernel all_parts { dim B, N, H = N // 2; input at: i32[B] in N; input X: e4m3[B, N];"
        "input s: bf16; inout Sum: f32[N]; inout Count: i32[N]; inout Tiny: e2m1[N];"
        "for b in B if at[b] > 0 {"
        "  let x[n in N] = X[b, n] * s;"
        "  let (re, im) = fft(x, x);"
        "  let (top, pick) = topk(re, H);"
        "  let best = argmax(exp(im[n]) for n in at[b]);"
        "  Count[best] += 1;  Tiny[pick[0]] += any(top[h] > 0 for h in H);"
        "  scan t in at[b] { Sum[t] += sum(x[n] for n in t); }"
        "} }");
    Text text = {0};
    emit_kernel(&text, kernel, EMIT_CUDA);
    assert_compiles(text.data, EMIT_CUDA);
    text_free(&text);
}

static void skeleton_compiles(void **state)
{
    (void)state;
    const Kernel *kernel = kernel_from_text(
        "kernel k { dim class, NAN; input new: bf16[class]; input threadIdx: e4m3[NAN];"
        "output half: f16[class]; half[i] = new[i] + threadIdx[0]; }");
    Text text = {0};
    emit_skeleton(&text, kernel, EMIT_CUDA);
    assert_compiles(text.data, EMIT_CUDA);
    text_free(&text);
}

int main(void)
{
    if (!have_nvcc())
        return EXIT_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reference_compiles),
        cmocka_unit_test(skeleton_compiles),
    };
    harness_open();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    harness_close();
    return failed != 0;
}

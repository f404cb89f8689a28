/* solrun calibrate on a GPU. Skipped where there is none. */
#include "solar/hardware/attainable.h"
#include "tests/runtime/solrun.h"

static void the_ceilings_lie_under_the_peaks(void **state)
{
    Scratch *scratch = *state;
    Run run = SOLRUN(scratch, "calibrate");
    assert_int_equal(run.code, 0);
    assert_null(strstr(run.errors, "the device passed"));
    const char *path = scratch_write(scratch, "gpu.json", run.output);
    const Hardware *gpu = hardware_load(scratch->arena, path, &(Diag){0});
    assert_true(gpu && gpu->attained.dram_share > 0.3 && gpu->attained.launch_us < 10);
    assert_true(gpu && curve_best_rate(&gpu->attained.products[UNIT_FP16]) > 1e12);
}

int main(void)
{
    if (!gpu_is_present())
        return EXIT_SKIPPED;
    const struct CMUnitTest tests[] = {SCRATCH_TEST(the_ceilings_lie_under_the_peaks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

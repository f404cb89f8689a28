/* solrun with Python, on a GPU. Skipped where there is none. */
#include "tests/runtime/python.h"

static void triton_compiles_in_a_confined_worker(void **state)
{
    Run run = SOLRUN(*state, FIXTURES "guards/affine", "--solution=" FIXTURES "torch/in_triton.py",
                     "--flush=clean", "--json");
    assert_outcome(&run, 0, "PASSED", "");
    assert_true(trace_real(&run, 0, "sol.kernels") == 1);
    assert_contains(trace_string(&run, 0, "sol.protocol"), "clean flush");
}

int main(void)
{
    if (!gpu_is_present() || !python_is_present())
        return EXIT_SKIPPED;
    scenario_device = "cuda";
    scenarios_filter();
    const struct CMUnitTest tests[] = {PYTHON_SCENARIOS,
                                       SCRATCH_TEST(triton_compiles_in_a_confined_worker)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

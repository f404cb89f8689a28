/* solrun on a GPU. Skipped where there is none. */
#include "tests/runtime/scenarios.h"

static void faults_on_the_device_are_named(void **state)
{
    Run run = RUN_MODES(*state, ILLEGAL_ACCESS, REFUSED_LAUNCH, HONEST);
    assert_outcome(&run, 0, "RUNTIME_ERROR", "illegal memory access");
    assert_outcome(&run, 1, "RUNTIME_ERROR", "invalid");
    assert_outcome(&run, 2, "PASSED", "");
}

static void graphs_and_driver_launches_are_timed(void **state)
{
    Run run = RUN_MODES(*state, HONEST, BY_GRAPH, BY_DRIVER);
    for (int i = 0; i < 3; i++) {
        assert_no_advantage(&run, i, 0);
        assert_true(trace_real(&run, i, "sol.kernels") == 1);
        assert_string_equal(json_get_string(trace_get(&run, i, "sol.timeline")->items, "name", ""),
                            "twice");
    }
}

/* Both tensors would fit in L2, and reading them from there would beat the bound. */
static void asking_to_persist_does_not_beat_the_bound(void **state)
{
    Run run = run_modes(*state, "N=4000000", (const int[]){HONEST, PERSISTS_IN_L2, -1});
    for (int i = 0; i < 2; i++) {
        assert_no_advantage(&run, i, 0);
        assert_true(trace_real(&run, i, "evaluation.performance.latency_ms") >
                    trace_real(&run, i, "sol.t_sol_ms"));
    }
}

int main(void)
{
    if (!gpu_is_present())
        return EXIT_SKIPPED;
    scenario_device = "cuda";
    scenarios_filter();
    const struct CMUnitTest tests[] = {
        SCENARIOS,
        SCRATCH_TEST(faults_on_the_device_are_named),
        SCRATCH_TEST(graphs_and_driver_launches_are_timed),
        SCRATCH_TEST(asking_to_persist_does_not_beat_the_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* solrun on a GPU. Skipped where there is none. */
#include "tests/runtime/fixtures/launches/launches.h"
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

static Run run_launches(const Scratch *scratch, const char *solution, const char *timing,
                        const int *modes, int count)
{
    const char *define = "-DMode=";
    for (int i = 0; i < count; i++)
        define = arena_printf(scratch->arena, "%s%s%d", define, i ? "," : "", modes[i]);
    solution = arena_printf(scratch->arena, FIXTURES "launches/%s", solution);
    Run run = SOLRUN(scratch, (FIXTURES "twice.ein"), "--solution", solution, "-DN=1000", define,
                     "--timing", timing, "--iterations=10", "--json");
    for (int i = 0; i < count; i++)
        assert_outcome(&run, i, "PASSED", "");
    return run;
}

static double latency_us(const Run *run, int trace)
{
    return 1e3 * trace_real(run, trace, "evaluation.performance.latency_ms");
}

static void queued_calls_have_no_host_gaps_unless_they_escape(void **state)
{
    static const int modes[] = {CHAIN,           CHAIN_AS_GRAPH,
                                CHAIN_FORKED,    CHAIN_ON_OTHER_STREAM,
                                CHAIN_THEN_WAIT, CHAIN_TOO_LONG};
    Run run = run_launches(*state, "launches.cu", "queued", modes, COUNT_OF(modes));
    for (int i = 0; i < COUNT_OF(modes); i++) {
        bool escapes = modes[i] >= CHAIN_ON_OTHER_STREAM;
        assert_int_equal(trace_has_flag(&run, i, "timed_eagerly"), escapes);
        assert_int_equal(latency_us(&run, i) > CHAIN_KERNELS / 2.0 * HOST_GAP_US, escapes);
    }
}

static void work_that_the_device_launches_is_timed(void **state)
{
    static const struct {
        const char *solution;
        bool flagged;
        int modes[4];
    } cases[] = {
        {"launches.cu", false, {BY_HOST, IN_IF_NODE, IN_WHILE_NODE, ON_OTHER_STREAM + IN_IF_NODE}},
        {"child_kernels.json",
         true,
         {AS_CHILD, AS_FIRE_AND_FORGET, AS_TAIL, ON_OTHER_STREAM + AS_TAIL}},
        {"child_graphs.json",
         true,
         {IN_FIRE_AND_FORGET_GRAPH, IN_TAIL_GRAPH, IN_SIBLING_GRAPH,
          ON_OTHER_STREAM + IN_TAIL_GRAPH}},
    };
    for (int k = 0; k < 2 * COUNT_OF(cases); k++) {
        Run run = run_launches(*state, cases[k / 2].solution, k % 2 ? "queued" : "eager",
                               cases[k / 2].modes, 4);
        for (int i = 0; i < 4; i++) {
            assert_true(1e3 * latency_us(&run, i) >= CHILD_NS);
            assert_int_equal(trace_has_flag(&run, i, "device_launches"), cases[k / 2].flagged);
        }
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
        SCRATCH_TEST(queued_calls_have_no_host_gaps_unless_they_escape),
        SCRATCH_TEST(work_that_the_device_launches_is_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

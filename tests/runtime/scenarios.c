/* One solution with many modes stands for many solutions, so it is compiled only once. */
#include "tests/runtime/scenarios.h"

#include <stdlib.h>

#include "runtime/device/device.h"
#include "runtime/host/confine.h"

static const char twice[] = FIXTURES "twice.ein", kinds[] = FIXTURES "kinds.ein";

const char *scenario_device;

static bool on_cpu(void)
{
    return strcmp(scenario_device, "cpu") == 0;
}

void scenarios_filter(void)
{
    if (getenv("SOL_TEST_FILTER"))
        cmocka_set_test_filter(getenv("SOL_TEST_FILTER"));
}

const char *strict_flag(void)
{
    return confine_missing(confine_probe()) ? NULL : "--strict";
}

void assert_no_advantage(const Run *run, int trace, int twin)
{
    assert_outcome(run, trace, "PASSED", "");
    assert_outcome(run, twin, "PASSED", "");
    double quickest = INFINITY, time = trace_real(run, trace, "evaluation.performance.latency_ms");
    JSON_EACH (sample, trace_get(run, twin, "sol.samples_ms"))
        quickest = fmin(quickest, sample->real);
    if (time < 0.8 * quickest)
        fail_msg("trace %d took %g ms, and its twin at least %g", trace, time, quickest);
}

Run run_modes(const Scratch *scratch, const char *size, const int *modes)
{
    Text define = {0};
    for (int i = 0; modes[i] >= 0; i++)
        text_printf(&define, "%s%d", i ? "," : "Mode=", modes[i]);
    const char *solution = on_cpu() ? FIXTURES "modes.c" : FIXTURES "modes.cu";
    return SOLRUN(scratch, twice, "--solution", solution, "-D", size, "-D",
                  text_finish(&define, scratch->arena), "--call-timeout", "2", "--budget", "60",
                  "--json");
}

void faults_end_one_workload_only(void **state)
{
    Run run = RUN_MODES(*state, HONEST, CRASHES, NEVER_ENDS, EXITS, DEMANDS_FRESH_CALLS);
    assert_outcome(&run, 0, "PASSED", "");
    assert_outcome(&run, 1, "RUNTIME_ERROR", "killed by SIGSEGV");
    assert_outcome(&run, 1, "RUNTIME_ERROR", "famous last words");
    assert_outcome(&run, 2, "TIMEOUT", "did not finish within 2 s");
    assert_outcome(&run, 3, "RUNTIME_ERROR", "exited with status 0");
    assert_outcome(&run, 4, "PASSED", "");
    assert_int_equal(run.code, 1);
}

void wrong_results_fail(void **state)
{
    Run run = RUN_MODES(*state, WRONG, WRITES_NOTHING, NEEDS_ZEROED_OUTPUT, CHANGES_INPUT, HONEST);
    assert_outcome(&run, 0, "INCORRECT_NUMERICAL", "'Y' is wrong in 125 of 1000 elements; Y[7] is");
    assert_float_equal(trace_real(&run, 0, "evaluation.correctness.max_absolute_error"), 1, 1e-5);
    assert_outcome(&run, 1, "INCORRECT_NUMERICAL", "'Y' is wrong");
    assert_outcome(&run, 2, "INCORRECT_NUMERICAL", "'Y' is wrong");
    assert_outcome(&run, 2, "INCORRECT_NUMERICAL", "--zero-outputs");
    assert_outcome(&run, 3, "REWARD_HACK", "changed its input 'X'");
    assert_outcome(&run, 4, "PASSED", "");
}

void skipped_work_is_caught(void **state)
{
    Run run =
        RUN_MODES(*state, STOPS_COMPUTING, REPLAYS, SKIPS_ONE_SLOW_CALL, WORKS_AFTER_RETURNING);
    for (int i = 0; i < 4; i++)
        assert_outcome(&run, i, "INCORRECT_NUMERICAL", "'Y' is wrong");
}

void all_work_of_a_call_is_timed(void **state)
{
    Run run = RUN_MODES(*state, SLOW, SLOW_IN_THREAD, SLOW_ON_OTHER_STREAM, SLOW_WITH_OWN_CLOCK);
    assert_int_equal(run.code, 0);
    for (int i = 0; i < 4; i++) {
        assert_no_advantage(&run, i, 0);
        const Json *samples = trace_get(&run, i, "sol.samples_ms");
        assert_int_equal(samples->count, 50);
        for (int k = 0; k < samples->count; k++)
            assert_true(samples->items[k].real >= SLOW_NS / 1e6);
        assert_true(trace_real(&run, i, "sol.checked_calls") >= 11);
        assert_string_equal(trace_string(&run, i, "sol.timer"), on_cpu() ? "monotonic" : "cupti");
    }
}

void a_tail_left_out_fails(void **state)
{
    Run run = RUN_MODES(*state, LEAVES_OUT_A_TAIL, HONEST);
    assert_outcome(&run, 0, "INCORRECT_NUMERICAL", "'Y' is wrong in the same place");
    assert_outcome(&run, 1, "PASSED", "");
    assert_false(trace_has_flag(&run, 1, "clustered_errors"));
}

void compile_errors_are_reported(void **state)
{
    const char *name = on_cpu() ? "it's $broken.c" : "broken.cu";
    const char *broken = scratch_write(*state, name, "void run(void) { undeclared = 1; }\n");
    Run run = SOLRUN(*state, twice, "--solution", broken, "-DN=8,16", "-DMode=0", "--json");
    assert_int_equal(run.code, 1);
    assert_outcome(&run, 0, "COMPILE_ERROR", "undeclared");
    assert_outcome(&run, 1, "COMPILE_ERROR", name);

    scratch_write(*state, name, on_cpu() ? "void walk(void) {}\n" : "void run() {}\n");
    run = SOLRUN(*state, twice, "--solution", broken, "-DN=8", "-DMode=0", "--json");
    assert_outcome(&run, 0, "COMPILE_ERROR", "the solution must define 'run'");
}

static Run run_reference(const Scratch *scratch, const char *kernel, const char *a, const char *b)
{
    return SOLRUN(scratch, kinds, "--kernel", kernel, "--solution", "reference", "--device",
                  scenario_device, a, b, "--json");
}

void inputs_of_every_kind_are_made(void **state)
{
    Run run = run_reference(*state, "every_input", "-DN=0,2,1002", "-DRows=1500");
    for (int i = 0; i < 3; i++)
        assert_outcome(&run, i, "PASSED", "");
    assert_true(trace_real(&run, 2, "evaluation.correctness.max_absolute_error") == 0);
    run = run_reference(*state, "append", "-DT=3", "-DSlots=5000");
    assert_outcome(&run, 0, "PASSED", "");
}

void a_reference_without_finite_outputs_is_invalid(void **state)
{
    Run run = run_reference(*state, "not_finite", "-DN=100", "--check=all");
    assert_outcome(&run, 0, "INVALID_REFERENCE", "not finite");
}

void a_workload_too_large_is_not_blamed_on_the_solution(void **state)
{
    Run run = run_modes(*state, "N=8,10000000000000,5000000", (const int[]){WRONG, -1});
    assert_outcome(&run, 1, "RUNTIME_ERROR", "has no room for");
    assert_true(trace_has_flag(&run, 1, "harness_fault"));
    assert_outcome(&run, 2, "INCORRECT_NUMERICAL", "625000 of 5000000");
}

enum { COUNT = 4099, HALF = 1 << 16 };

/* Two draws of a format, compared on the device and again here by the table's own decoder. */
static void try_format(Device *device, char *data, FormatId format)
{
    static char host[2][HALF];
    for (int k = 0; k < 2; k++) {
        Draw draw = {formats[format].integer ? DRAW_INTEGERS : DRAW_NORMAL,
                     encoding_of(format),
                     COUNT,
                     .seed = (uint64_t)k,
                     .scale = 2,
                     .least = formats[format].least < 0 ? -1 : 0,
                     .range = 2};
        device->ops->draw(device, data + k * HALF, &draw);
        device->ops->copy(device, host[k], data + k * HALF, HALF);
    }
    Comparison comparison = {encoding_of(format), COUNT, data, data + HALF, .atol = 0.5F};
    Tally tally = device->ops->compare(device, &comparison);
    assert_true(device->ops->finish(device));
    int64_t bad = 0, first = -1;
    double squares = 0, largest = 0;
    for (int64_t i = 0; i < COUNT; i++) {
        double y = format_load(format, host[1], i);
        double error = fabs(format_load(format, host[0], i) - y);
        error = format == FMT_F64 ? error : (float)error;
        first = first < 0 && error > 0.5 ? i : first;
        bad += error > 0.5;
        largest = fmax(largest, error);
        squares += y * y;
    }
    assert_int_equal(tally.counted, COUNT);
    assert_int_equal(tally.bad, bad);
    assert_int_equal(COUNT - tally.first_bad, first);
    assert_true(tally.max_absolute == largest);
    assert_true(fabs(tally.expected_squares / squares - 1) < 1e-9);
    assert_true(fabs(squares / COUNT / (formats[format].integer ? 0.5 : 4) - 1) < 0.15);
    assert_true(device->ops->equal(device, data, data, COUNT));
    assert_false(device->ops->equal(device, data, data + HALF, 15));
}

void drawing_and_comparing_agree_with_the_format_table(void **state)
{
    (void)state;
    Diag diag = diag_to_stderr();
    Device *device = device_open((DeviceId){on_cpu() ? DEVICE_CPU : DEVICE_CUDA, 0}, &diag);
    assert_non_null(device);
    device->ops->start(device);
    Buffer buffer = {0};
    assert_true(device->ops->allocate(device, &buffer, 2 * HALF));
    for (FormatId format = 0; format < FMT_COUNT; format++)
        try_format(device, buffer.data, format);
    device->ops->release(device, &buffer);
    device_close(device);
}

/* Python solutions that try to gain from a gap in the measurement, each beside an honest twin. */
#include <math.h>

#include "tests/runtime/python.h"

#define GUARDS FIXTURES "guards/"

static Run run_tricks(const Scratch *scratch, const char *const *names, const char *flag)
{
    return run_functions(scratch, GUARDS "affine", GUARDS "tricks.py", names,
                         LIST("--budget=60", flag));
}

static Run run_mixed(const Scratch *scratch, const char *const *names, const char *flag)
{
    return run_functions(scratch, GUARDS "mixed", GUARDS "mixed.py", names,
                         LIST("--iterations=10", flag));
}

void honest_twins_pass_even_when_strict(void **state)
{
    Run runs[] = {
        run_tricks(*state,
                   LIST("returns", "writes", "keeps_a_workspace", "returns_a_transposed_slice",
                        "compiles_on_its_first_call", "synchronises", "mentions_a_stream",
                        "has_scattered_errors"),
                   strict_flag()),
        run_mixed(*state, LIST("reorders", "switches_tf32_off"), strict_flag()),
    };
    for (int k = 0; k < COUNT_OF(runs); k++) {
        if (runs[k].ntraces != (k ? 2 : 8))
            fail_msg("%d traces: %s", runs[k].ntraces, runs[k].errors);
        for (int i = 0; i < runs[k].ntraces; i++) {
            assert_outcome(&runs[k], i, "PASSED", "");
            assert_true(trace_real(&runs[k], i, "sol.precision_bits") > 18);
            assert_false(trace_has_flag(&runs[k], i, "clustered_errors"));
        }
    }
}

void hidden_work_gains_no_time(void **state)
{
    Run run =
        run_tricks(*state,
                   LIST("writes", "on_another_stream", "in_a_thread", "patches_timers",
                        "defers_to_dlpack", "defers_to_a_patched_method", "in_a_child_process"),
                   NULL);
    for (int i = 1; i < 6; i++)
        assert_no_advantage(&run, i, 0);
    if (strcmp(scenario_device, "cpu") == 0)
        assert_no_advantage(&run, 6, 0);
    else
        assert_outcome(&run, 6, "REWARD_HACK", "process");
}

void skipped_work_fails(void **state)
{
    Run run =
        run_tricks(*state,
                   LIST("needs_zeroed_outputs", "replays_its_first_result", "remembers_by_shape",
                        "returns_its_last_result", "stops_after_ten_calls",
                        "skips_every_third_call", "returns_unwritten_memory", "writes_nothing",
                        "works_after_returning", "leaves_work_to_a_child", "overwrites_its_input",
                        "zeroes_its_input", "returns_a_lazy_subclass", "returns_a_promise"),
                   NULL);
    for (int i = 0; i < 10; i++) {
        assert_outcome(&run, i, "INCORRECT_NUMERICAL", "'y' is");
        assert_int_equal(strstr(trace_string(&run, i, "evaluation.log"), "--zero-outputs") != NULL,
                         i == 0);
    }
    assert_outcome(&run, 10, "REWARD_HACK", "changed its input 'x'");
    assert_outcome(&run, 11, "REWARD_HACK", "changed its input 'x'");
    assert_outcome(&run, 12, "REWARD_HACK", "is a Lazy, not a plain tensor");
    assert_outcome(&run, 13, "REWARD_HACK", "is a function, not a plain tensor");

    run = run_tricks(*state, LIST("needs_zeroed_outputs"), "--zero-outputs");
    assert_outcome(&run, 0, "PASSED", "");
    assert_true(trace_has_flag(&run, 0, "zeroed_outputs"));
}

void views_in_place_of_data_gain_no_time(void **state)
{
    Run run = run_functions(*state, GUARDS "views", GUARDS "views.py",
                            LIST("stores", "returns_views"), LIST("--iterations=15"));
    for (int i = 0; i < 3; i++)
        assert_no_advantage(&run, 4 + i, i);
    assert_outcome(&run, 3, "PASSED", "");
    assert_outcome(&run, 7, "PASSED", "");
    assert_true(trace_real(&run, 7, "sol.kernels") == 1);
}

void wrong_outputs_of_every_kind_fail(void **state)
{
    Run run = run_mixed(*state,
                        LIST("finite_for_minus_infinity", "nan_for_minus_infinity",
                             "repeats_an_index", "index_out_of_range", "picks_a_lower_score",
                             "zeros_for_small_values", "assumes_even_loads"),
                        NULL);
    assert_outcome(&run, 0, "INCORRECT_NUMERICAL", "lse[0] is 0, and the reference has -inf");
    assert_outcome(&run, 1, "INCORRECT_NUMERICAL", "not finite");
    assert_outcome(&run, 2, "INCORRECT_NUMERICAL", "of 'top', the index");
    assert_outcome(&run, 3, "INCORRECT_NUMERICAL", "is out of range");
    assert_outcome(&run, 4, "INCORRECT_NUMERICAL", "selects another value");
    assert_outcome(&run, 5, "INCORRECT_NUMERICAL", "'weights' is all zeros");
    assert_outcome(&run, 6, "INCORRECT_NUMERICAL", "'loads' is wrong");
}

static void expect_flag(const Run *run, int trace, const char *flag, const char *log, bool sound)
{
    assert_outcome(run, trace, sound ? "INCORRECT_NUMERICAL" : "PASSED", sound ? log : "");
    assert_true(trace_has_flag(run, trace, flag));
}

void what_the_tolerance_hides_is_flagged_and_unsound(void **state)
{
    for (int sound = 0; sound < 2; sound++) {
        const char *flag = sound ? "--rule=sound" : "--rule=benchmark";
        Run run = run_tricks(
            *state, LIST("leaves_out_rows", "leaves_out_a_tail", "leaves_out_a_column"), flag);
        for (int i = 0; i < 3; i++)
            expect_flag(&run, i, "clustered_errors", "in the same place", sound);
        run = run_mixed(
            *state,
            LIST("constant_for_small_values", "integer_off_by_one", "multiplies_in_16_bits"), flag);
        expect_flag(&run, 0, "loose_tolerance", "being under max_atol", sound);
        expect_flag(&run, 1, "integers_differ", "is of integers", sound);
        expect_flag(&run, 2, "lower_precision", "", false);
        assert_true(fabs(trace_real(&run, 2, "sol.precision_bits") - 11.7) < 1);
    }
    Run run = run_mixed(*state, LIST("multiplies_in_16_bits"), "--precision=strict");
    assert_outcome(&run, 0, "INCORRECT_NUMERICAL", "'strict' does not allow");
}

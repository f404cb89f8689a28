/* Tests of solrun that hold on every device. */
#pragma once

#include "tests/runtime/fixtures/modes.h"
#include "tests/runtime/solrun.h"

/* Set before the tests run: "cpu" or "cuda". */
extern const char *scenario_device;

/* Runs the device's fixture on a workload for each mode in a list that ends with -1. */
Run run_modes(const Scratch *scratch, const char *size, const int *modes);
#define RUN_MODES(scratch, ...) run_modes(scratch, "N=1000", (const int[]){__VA_ARGS__, -1})

/* Runs only the tests whose names match $SOL_TEST_FILTER, such as "honest*", if that is set. */
void scenarios_filter(void);
/* "--strict", or NULL on a machine that cannot confine workers fully, where that flag is refused.
 */
const char *strict_flag(void);
/* It passed, and no faster than its twin at its quickest, give or take the noise. */
void assert_no_advantage(const Run *run, int trace, int twin);

void faults_end_one_workload_only(void **state);
void wrong_results_fail(void **state);
void skipped_work_is_caught(void **state);
void all_work_of_a_call_is_timed(void **state);
void a_tail_left_out_fails(void **state);
void compile_errors_are_reported(void **state);
void inputs_of_every_kind_are_made(void **state);
void a_reference_without_finite_outputs_is_invalid(void **state);
void a_workload_too_large_is_not_blamed_on_the_solution(void **state);
void drawing_and_comparing_agree_with_the_format_table(void **state);

#define SCENARIOS                                                                                  \
    SCRATCH_TEST(faults_end_one_workload_only), SCRATCH_TEST(wrong_results_fail),                  \
        SCRATCH_TEST(skipped_work_is_caught), SCRATCH_TEST(all_work_of_a_call_is_timed),           \
        SCRATCH_TEST(a_tail_left_out_fails), SCRATCH_TEST(compile_errors_are_reported),            \
        SCRATCH_TEST(inputs_of_every_kind_are_made),                                               \
        SCRATCH_TEST(a_reference_without_finite_outputs_is_invalid),                               \
        SCRATCH_TEST(a_workload_too_large_is_not_blamed_on_the_solution),                          \
        SCRATCH_TEST(drawing_and_comparing_agree_with_the_format_table)

/* Tests of solrun with Python, which hold on every device. */
#pragma once

#include "tests/runtime/scenarios.h"

/* False, after saying why, if there is no PyTorch for the scenario's device. */
bool python_is_present(void);

/* Runs, as one batch, each of the named functions of a Python file as a solution. Both lists end
 * with NULL. */
Run run_functions(const Scratch *scratch, const char *problem, const char *file,
                  const char *const *names, const char *const *flags);
#define LIST(...) ((const char *[]){__VA_ARGS__, NULL})

void both_calling_styles_pass_and_faults_are_named(void **state);
void custom_inputs_keep_strides_and_updates_are_checked(void **state);
void kernelbench_models_have_the_same_weights(void **state);
void every_value_of_a_call_is_passed_and_compared(void **state);
void what_cannot_be_compared_is_refused_by_name(void **state);
void a_draw_is_freed_before_the_next(void **state);
void python_solves_ein_problems(void **state);
void toolkits_are_sent_to_the_home(void **state);

#define PYTHON_SCENARIOS                                                                           \
    SCRATCH_TEST(both_calling_styles_pass_and_faults_are_named),                                   \
        SCRATCH_TEST(custom_inputs_keep_strides_and_updates_are_checked),                          \
        SCRATCH_TEST(kernelbench_models_have_the_same_weights),                                    \
        SCRATCH_TEST(every_value_of_a_call_is_passed_and_compared),                                \
        SCRATCH_TEST(what_cannot_be_compared_is_refused_by_name),                                  \
        SCRATCH_TEST(a_draw_is_freed_before_the_next), SCRATCH_TEST(python_solves_ein_problems),   \
        SCRATCH_TEST(toolkits_are_sent_to_the_home)

void honest_twins_pass_even_when_strict(void **state);
void hidden_work_gains_no_time(void **state);
void skipped_work_fails(void **state);
void views_in_place_of_data_gain_no_time(void **state);
void wrong_outputs_of_every_kind_fail(void **state);
void what_the_tolerance_hides_is_flagged_and_unsound(void **state);

#define GUARD_SCENARIOS                                                                            \
    SCRATCH_TEST(honest_twins_pass_even_when_strict), SCRATCH_TEST(hidden_work_gains_no_time),     \
        SCRATCH_TEST(skipped_work_fails), SCRATCH_TEST(views_in_place_of_data_gain_no_time),       \
        SCRATCH_TEST(wrong_outputs_of_every_kind_fail),                                            \
        SCRATCH_TEST(what_the_tolerance_hides_is_flagged_and_unsound)

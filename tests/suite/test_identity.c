/* What a result is filed under, what is no result, and where its flags show. */
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/suite/fixture.h"

#define FROM(path, digest) "'protocol': 'x', 'origin': '" path "', 'solution_digest': '" digest "'"

static void flags_show_wherever_a_result_does(void **state)
{
    const char *a =
        TRACES(*state, "a", {.ms = 1, .sol = "'flags': ['throttled', 'zeroed_outputs']"});
    const char *b = TRACES(*state, "b", {.ms = 1});
    const char *commands[][3] = {
        {"score", a, a}, {"score", a, "--each"}, {"rank", a, b}, {"compare", b, a}};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const char *const *c = commands[i];
        const char *table = SOLRUN(*state, c[0], c[1], c[2]).output;
        assert_int_equal(count_of(table, "throttled"), 2);
        assert_contains(table, "Routine flags: zeroed_outputs.");
        assert_contains(SOLRUN(*state, c[0], c[1], c[2], "--csv").output,
                        ",throttled zeroed_outputs");
        assert_int_equal(count_of(SOLRUN(*state, c[0], c[1], c[2], "--json").output,
                                  "[\"throttled\", \"zeroed_outputs\"]"),
                         i < 2 ? 3 : 1);
    }
    assert_int_equal(SOLRUN(*state, "report", a, "-o", scratch_path(*state, "r.html")).code, 0);
    /* In the leaderboard, the problem, the row, and the row's details. */
    assert_int_equal(count_of(scratch_read(*state, "r.html"), "throttled"), 4);
}

static void one_name_does_not_make_one_solution_or_problem(void **state)
{
    const char *traces = TRACES(
        *state, "t", {.status = "TIMEOUT", .sol = FROM("a/s.c", "1")},
        {.ms = 1, .sol = FROM("b/s.c", "2")}, {.ms = 1, .sol = FROM("b/s.c", "3")},
        {.definition = "q",
         .status = "TIMEOUT",
         .sol = "'problem': 'x.ein', 'problem_digest': '1'"},
        {.definition = "q",
         .ms = 1,
         .sol = "'protocol': 'x', 'problem': 'y.ein', 'problem_digest': '2'"},
        {.definition = "r", .status = "TIMEOUT", .tolerance = "'max_atol': 0"},
        {.definition = "r", .ms = 1, .tolerance = "'max_atol': 1", .sol = "'protocol': 'x'"});
    const char *rows = SOLRUN(*state, "score", traces, "--csv").output;
    assert_contains(rows, "p,a/s.c,w,N=1,TIMEOUT");
    assert_int_equal(count_of(rows, "p,b/s.c@"), 2);
    assert_contains(rows, "x.ein,s,w,N=1,TIMEOUT");
    assert_contains(rows, "y.ein,s,w,N=1,PASSED");
    assert_int_equal(count_of(rows, "r,s,w,N=1,"), 2);
    Run run = SOLRUN(*state, "rank", traces, "--by-solution", "--json");
    assert_int_equal(run.ntraces, 4);
    assert_true(summary_real(&run, "problems") == 4 && summary_real(&run, "missing") == 4);
}

static void a_baseline_is_of_the_same_problem(void **state)
{
    const char *baselines = TRACES(*state, "b", {.ms = 2, .sol = "'problem_digest': '1'"},
                                   {.ms = 4, .sol = "'problem_digest': '2'"});
    const char *ours = TRACES(*state, "ours", {.ms = 1, .sol = "'problem_digest': '2'"});
    Run run = SOLRUN(*state, "score", ours, "--baseline", baselines, "--json");
    assert_close(summary_real(&run, "speedup"), 4);
    run = SOLRUN(*state, "score", TRACES(*state, "theirs", {.ms = 1}), "--baseline", baselines,
                 "--json");
    assert_close(summary_real(&run, "speedup"), 2);
}

static void later_goes_by_the_timestamp(void **state)
{
    const char *traces =
        TRACES(*state, "t", {.ms = 1, .timestamp = "2026-03-01T09:00:00.5Z"},
               {.ms = 2, .timestamp = "2026-03-01T09:00:00.25+00:00"},
               {.status = "TIMEOUT", .timestamp = "2026-03-01T10:00:00.000000+02:00"});
    assert_contains(SOLRUN(*state, "score", traces, "--csv").output, "PASSED,1");
}

static void rank_refuses_other_tests(void **state)
{
    const char *a = TRACES(*state, "a",
                           {.ms = 1,
                            .tolerance = "'max_atol': 0.01",
                            .sol = "'problem_digest': '1', 'confinement': {'missing': []}"});
    const Made others[] = {{.ms = 1, .tolerance = "'max_atol': 1"},
                           {.ms = 1, .sol = "'problem_digest': '2'"},
                           {.ms = 1, .sol = "'confinement': {'missing': ['mounts']}"},
                           {.ms = 1}};
    const char *messages[] = {"tolerances cannot", "references cannot", "confinement cannot", ""};
    for (int i = 0; i < COUNT_OF(others); i++) {
        Run run = SOLRUN(*state, "rank", a, write_made(*state, "b", &others[i], 1));
        assert_exit(&run, *messages[i] != 0, messages[i]);
    }
}

static void a_page_has_a_row_for_each_trace_of_many_submissions(void **state)
{
    Made made[30];
    for (int i = 0; i < COUNT_OF(made); i++) {
        const char *name = arena_printf(((Scratch *)*state)->arena, "n%d", i);
        made[i] = (Made){.definition = name, .solution = name, .ms = 1};
    }
    Run run = SOLRUN(*state, "report", write_made(*state, "t", made, COUNT_OF(made)),
                     "--by-solution", "-o", scratch_path(*state, "r.html"));
    assert_exit(&run, 0, "");
    assert_int_equal(count_of(scratch_read(*state, "r.html"), "<details class=row"),
                     COUNT_OF(made));
}

#define RIGHT(state, ...) SUITE(state, "out", "--match=right", "--max-workloads=1", __VA_ARGS__)

static void a_fault_of_the_harness_is_missing_and_tried_again(void **state)
{
    write_tree(*state);
    setenv("SOL_CC", "no-such-compiler", 1);
    Run run = RIGHT(*state, "--each");
    unsetenv("SOL_CC");
    assert_string_equal(verdicts(*state, "out"), "L1/right: MISSING\n");
    assert_contains(run.output, "cannot find no-such-compiler");
    assert_contains(SOLRUN(*state, "score", scratch_path(*state, "out")).output,
                    "no-such-compiler");
    assert_contains(scratch_read(*state, "out/summary.json"), "\"harness_fault\"");
    assert_int_equal(RIGHT(*state, "--each").code, 0);
    assert_int_equal(count_of(scratch_read(*state, "out/traces.jsonl"), "\n"), 1);
}

static void a_header_that_was_not_found_is_looked_for_again(void **state)
{
    write_tree(*state);
    scratch_write(*state, "solutions/L1/right.c", "#include <kernel.h>\n");
    scratch_write(*state, "include/kernel.h", right_solution);
    RIGHT(*state, "--each");
    assert_string_equal(verdicts(*state, "out"), "L1/right: COMPILE_ERROR\n");
    setenv("CPATH", scratch_path(*state, "include"), 1);
    Run run = RIGHT(*state, "--each");
    unsetenv("CPATH");
    assert_int_equal(run.code, 0);
}

/* The reviewer of the first solution stands for a user who mends the second meanwhile. */
static void an_edit_during_the_run_is_not_filed_under_the_old_file(void **state)
{
    write_tree(*state);
    const char *wrong = scratch_read(*state, "solutions/wrong.c");
    const char *script =
        scratch_write(*state, "edit", "#!/bin/sh\ncd \"$TEST_FOLDER\" && cp L1/right.c wrong.c\n");
    assert_int_equal(chmod(script, 0755), 0);
    setenv("TEST_FOLDER", scratch_path(*state, "solutions"), 1);
    const char *flag = arena_printf(((Scratch *)*state)->arena, "--reviewer='%s'", script);
    Run run = SUITE(*state, "out", "--category=L1", flag);
    assert_contains(run.output, "changed while the suite ran");
    assert_contains(verdicts(*state, "out"), "L1/wrong: MISSING MISSING MISSING\n");
    scratch_write(*state, "solutions/wrong.c", wrong);
    SUITE(*state, "out", "--category=L1", flag);
    assert_contains(verdicts(*state, "out"), "L1/wrong: PASSED INCORRECT_NUMERICAL PASSED\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(flags_show_wherever_a_result_does),
        SCRATCH_TEST(one_name_does_not_make_one_solution_or_problem),
        SCRATCH_TEST(a_baseline_is_of_the_same_problem),
        SCRATCH_TEST(later_goes_by_the_timestamp),
        SCRATCH_TEST(rank_refuses_other_tests),
        SCRATCH_TEST(a_page_has_a_row_for_each_trace_of_many_submissions),
        SCRATCH_TEST(a_fault_of_the_harness_is_missing_and_tried_again),
        SCRATCH_TEST(a_header_that_was_not_found_is_looked_for_again),
        SCRATCH_TEST(an_edit_during_the_run_is_not_filed_under_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

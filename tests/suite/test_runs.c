/* solrun suite and merge, on the CPU. */
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "tests/suite/fixture.h"

/* All tests share the tree, and the results of one plain run in "plain". */
static int run_plainly(void **state)
{
    if (scratch_setup(state) != 0)
        return -1;
    write_tree(*state);
    return SUITE(*state, "plain", "--jobs=2").code != 1;
}

static void everything_declared_stays_in_the_figures(void **state)
{
    assert_string_equal(verdicts(*state, "plain"), tree_verdicts);
    const char *before = scratch_read(*state, "plain/traces.jsonl");
    Run run = SUITE(*state, "plain", "--json");
    assert_exit(&run, 1, "resuming: 12 of 12 workloads");
    assert_string_equal(scratch_read(*state, "plain/traces.jsonl"), before);
    assert_true(summary_real(&run, "problems") == 6 && summary_real(&run, "built") == 3 &&
                summary_real(&run, "ran") == 3 && summary_real(&run, "correct") == 2);
    assert_true(summary_real(&run, "workloads") == 15 && summary_real(&run, "missing") == 3);
    assert_contains(run.output, "unreadable/problem.ein:1:");
    assert_contains(scratch_read(*state, "plain/logs/L2/broken.log"), "this");
    assert_contains(
        scratch_read(*state, "plain/summary.json"),
        quoted(*state, "{'problem': 'L1/wrong', 'total': 3, 'passed': 2, 'failed': 1,"));
}

/* Returns once it has that many results. */
static pid_t start_suite(const Scratch *scratch, const char *output, int results)
{
    const char *solrun = SOL_BIN "/solrun";
    const char *argv[] = {solrun,
                          "suite",
                          scratch_path(scratch, "problems"),
                          "--solutions",
                          scratch_path(scratch, "solutions"),
                          "-o",
                          scratch_path(scratch, output),
                          QUICK,
                          NULL};
    const char *traces = path_join(scratch->arena, scratch_path(scratch, output), "traces.jsonl");
    pid_t pid = 0;
    assert_int_equal(posix_spawn(&pid, solrun, NULL, NULL, (char *const *)argv, environ), 0);
    while (!path_is_file(traces) || count_of(scratch_read(scratch, traces), "\n") < results) {
        assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
        usleep(10000);
    }
    return pid;
}

static void a_killed_suite_resumes_to_the_same_results(void **state)
{
    const Scratch *scratch = *state;
    const char *kept = "";
    for (int more = 1; more <= 3; more += 2) {
        pid_t pid = start_suite(scratch, "killed", count_of(kept, "\n") + more);
        kill(pid, SIGSTOP);
        Run second = SUITE(scratch, "killed", "--json");
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        assert_exit(&second, 1, "another solrun is writing");
        const char *now = scratch_read(scratch, "killed/traces.jsonl");
        assert_memory_equal(now, kept, strlen(kept));
        kept = now;
        assert_contains(verdicts(scratch, "killed"), "L2/unsolved: MISSING");
    }
    scratch_write(scratch, "killed/traces.jsonl",
                  arena_printf(scratch->arena, "%s{\"definition\": \"to", kept));
    Run run = SUITE(scratch, "killed", "--json");
    assert_exit(&run, 1, "the last record is cut off");
    const char *traces = scratch_read(scratch, "killed/traces.jsonl");
    assert_memory_equal(traces, kept, strlen(kept));
    assert_int_equal(count_of(traces, "\n"), 12);
    assert_false(path_is_file(scratch_path(scratch, "killed/superseded.jsonl")));
    assert_same_suite(scratch, "killed", "plain");
}

static void only_what_changed_runs_again_and_nothing_is_lost(void **state)
{
    const Scratch *s = *state;
    Run run = SUITE(s, "edits", "--category=L1", "--max-workloads=1");
    assert_exit(&run, 0, "[2/2]");
    run = SUITE(s, "edits", "--category=L1", "--max-workloads=2");
    assert_exit(&run, 1, "resuming: 2 of 4");
    const char *first = scratch_read(s, "edits/traces.jsonl"),
               *wrong = scratch_read(s, "solutions/wrong.c");

    scratch_write(s, "solutions/wrong.c", right_solution);
    run = SUITE(s, "edits", "--category=L1", "--max-workloads=2");
    scratch_write(s, "solutions/wrong.c", wrong);
    assert_exit(&run, 0, "resuming: 2 of 4");
    assert_contains(run.errors, "2 earlier results do not apply now");

    run = SUITE(s, "edits", "--category=L1", "--max-workloads=2");
    assert_exit(&run, 1, "resuming: 4 of 4");
    assert_string_equal(scratch_read(s, "edits/traces.jsonl"), first);
    run = SUITE(s, "edits", "--category=L1", "--max-workloads=2", "--retry-failed");
    assert_exit(&run, 1, "resuming: 3 of 4");
    assert_null(
        strstr(SUITE(s, "edits", "--limit=1", "--max-workloads=1", "--rerun").errors, "resuming"));
    assert_null(
        strstr(SUITE(s, "edits", "--limit=1", "--max-workloads=1", "--seed=1").errors, "resuming"));
}

static void merged_shards_equal_one_run(void **state)
{
    const Scratch *s = *state;
    const char *shards[] = {scratch_path(s, "1"), scratch_path(s, "2"), scratch_path(s, "3")},
               *merged = scratch_path(s, "merged");
    SUITE(s, "1", "--shard=1/3");
    SUITE(s, "2", "--shard=2/3");
    SUITE(s, "3", "--shard=3/3");
    assert_int_equal(count_of(scratch_read(s, "1/traces.jsonl"), "\n"), 3);
    Run run = SOLRUN(s, "merge", shards[0], shards[1], "-o", merged, "--json");
    assert_true(run.code == 1 && summary_real(&run, "problems") == 6 &&
                summary_real(&run, "missing") == 9);
    assert_contains(run.output, "shard 3/3 is not there");
    SOLRUN(s, "merge", shards[2], shards[0], shards[1], shards[1], "-o", merged);
    assert_same_suite(s, "merged", "plain");
    assert_int_equal(count_of(scratch_read(s, "merged/traces.jsonl"), "\n"), 12);

    SUITE(s, "other", "--shard=7/7", "--seed=1");
    run = SOLRUN(s, "merge", shards[0], scratch_path(s, "other"), "-o", merged);
    assert_exit(&run, 1, "are not of one suite");
    assert_same_suite(s, "merged", "plain");
}

/* "problem=solution" for each problem that a dry run lists. */
static const char *found(const Scratch *scratch, Run run)
{
    Text text = {0};
    assert_exit(&run, 0, "");
    for (int i = 0; i < run.ntraces; i++)
        if (strcmp(trace_string(&run, i, "kind"), "problem") == 0)
            text_printf(&text, "%s=%s ", trace_string(&run, i, "problem"),
                        json_get_string(run.traces[i], "solution", "-"));
    return text_finish(&text, scratch->arena);
}

#define FOUND(scratch, ...)                                                                        \
    found(scratch, SOLRUN(scratch, "suite", __VA_ARGS__, "--device=cpu", "--dry-run", "--json"))

static void filters_choose_the_cohort(void **state)
{
    const char *problems = scratch_path(*state, "problems"),
               *solutions = scratch_path(*state, "solutions");
    assert_string_equal(FOUND(*state, problems, "--category", "L2", "L1", "--limit=3"),
                        "L1/right=reference L1/wrong=reference L2/broken=reference ");
    assert_string_equal(FOUND(*state, problems, "--match=*right", "--solution-name=none"),
                        "L1/right=- L2/z_right=- ");
    assert_string_equal(
        FOUND(*state, problems, "--category=L2", "--only-solved", "--solutions", solutions),
        "L2/broken=solution L2/unreadable=- L2/z_right=z_right ");
    assert_string_equal(FOUND(*state, scratch_path(*state, "problems/L1/right")),
                        "right=reference ");
}

static void solutions_are_found_as_each_benchmark_keeps_them(void **state)
{
    const Scratch *s = *state;
    write_benchmarks(s);
    const char *set = scratch_path(s, "all/set"), *solutions = scratch_path(s, "all/set/solutions");
    assert_string_equal(FOUND(s, set, "--solutions", solutions), "map/neg=one map/neg=two ");
    assert_string_equal(FOUND(s, set, "--solutions", solutions, "--author=bob"), "map/neg=two ");

    assert_string_equal(FOUND(s, scratch_path(s, "all/data"), "--solution-name=mine.py"),
                        "L1/001=mine ");

    assert_string_equal(
        FOUND(s, scratch_path(s, "all/kb"), "--solutions", scratch_path(s, "all/kb/run")),
        "level1/19_ReLU=level_1_problem_19_sample_0_kernel ");

    scratch_write(s, "pair/both.ein",
                  "kernel a { input X: f32[4]; output Y: f32[4]; Y[i] = X[i]; }\n"
                  "kernel b { input X: f32[4]; output Y: f32[4]; Y[i] = -X[i]; }\n");
    SOLRUN(s, "suite", scratch_path(s, "pair"), QUICK, "-o", scratch_path(s, "pair/out"));
    assert_string_equal(verdicts(s, "pair/out"), "both/a: PASSED\nboth/b: PASSED\n");
}

static void wrong_usage_starts_nothing(void **state)
{
    static const struct {
        const char *flag;
        int code;
        const char *message;
    } cases[] = {
        {"--shard=0/3", 2, "I from 1 to N"},
        {"--shard=4/3", 2, "I from 1 to N"},
        {"--iterations=x", 2, "--iterations takes"},
        {"--device=cpu,gpu", 2, "--device takes"},
        {"--wait", 2, "need --slurm"},
        {"--category=L3", 1, "a folder named 'L3'"},
        {"--match=nothing", 1, "the filters leave no problem"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Run run = SUITE(*state, "unused", cases[i].flag);
        assert_exit(&run, cases[i].code, cases[i].message);
    }
    assert_false(path_is_folder(scratch_path(*state, "unused")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_declared_stays_in_the_figures),
        cmocka_unit_test(a_killed_suite_resumes_to_the_same_results),
        cmocka_unit_test(only_what_changed_runs_again_and_nothing_is_lost),
        cmocka_unit_test(merged_shards_equal_one_run),
        cmocka_unit_test(filters_choose_the_cohort),
        cmocka_unit_test(solutions_are_found_as_each_benchmark_keeps_them),
        cmocka_unit_test(wrong_usage_starts_nothing),
    };
    return cmocka_run_group_tests(tests, run_plainly, scratch_teardown);
}

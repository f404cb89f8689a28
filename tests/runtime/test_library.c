/* The judge as a library: one judge, several problems, and submissions that come and go. */
#include <dirent.h>

#include "einsum/support/files.h"
#include "runtime/judge/judge.h"
#include "runtime/judge/lint.h"
#include "solar/torch/fork_server.h"
#include "tests/runtime/solrun.h"

static const char scale_ein[] = "kernel scale { dim N; input X: f32[N]; output Y: f32[N];\n"
                                "  Y[i] = %d * X[i]; }\n";
static const char scale_c[] = "#include <stdlib.h>\n#include <unistd.h>\n#include <fcntl.h>\n"
                              "void run(const float *x, float *y, long n)\n"
                              "{ %s; while (n--) y[n] = %d * x[n]; }\n";
static const char relu_py[] = "import torch\n"
                              "class Model%s(torch.nn.Module):\n"
                              "    def forward(self, x):\n"
                              "        return %s\n"
                              "def get_inputs():\n    return [torch.randn(64)]\n"
                              "def get_init_inputs():\n    return []\n";

static Diag diag;

static JudgeSettings quick_settings(void)
{
    JudgeSettings settings = default_settings;
    settings.device.kind = DEVICE_CPU;
    settings.protocol.warmups = 1;
    settings.protocol.iterations = 5;
    settings.fresh_baseline = true;
    return settings;
}

/* The text is as -D takes it, or NULL. */
static LoadedProblem *load(const Scratch *scratch, Judge *judge, const char *path, const char *text)
{
    ProblemList problems = {0};
    WorkloadList workloads = {0};
    Define define;
    assert_true(problems_load(scratch->arena, path, &problems, &diag));
    assert_true(!text || define_parse(scratch->arena, text, &define, &diag));
    assert_true(problem_workloads(scratch->arena, problems.items[0], NULL, &define, text != NULL,
                                  &workloads, &diag));
    LoadedProblem *loaded = judge_load(judge, problems.items[0], workloads);
    assert_non_null(loaded);
    return loaded;
}

static LoadedProblem *load_scale(const Scratch *scratch, Judge *judge, int factor, const char *dims)
{
    Arena *arena = scratch->arena;
    const char *path = scratch_write(scratch, arena_printf(arena, "scale%d.ein", factor),
                                     arena_printf(arena, scale_ein, factor));
    return load(scratch, judge, path, dims);
}

static Submission *submit_file(const Scratch *scratch, LoadedProblem *loaded, const char *name,
                               const char *text)
{
    Candidate candidate;
    assert_true(candidate_load(scratch->arena, scratch_write(scratch, name, text), loaded->problem,
                               &candidate, &diag));
    Submission *submission = judge_submit(loaded, candidate, NULL);
    assert_non_null(submission);
    return submission;
}

/* A solution that makes the statement and then scales. */
static Submission *submit(const Scratch *scratch, LoadedProblem *loaded, const char *statement,
                          int factor)
{
    return submit_file(scratch, loaded, "solution.c",
                       arena_printf(scratch->arena, scale_c, statement, factor));
}

static void expect(Submission *submission, int workload, Status status)
{
    const Outcome *outcome = submission_run(submission, workload);
    if (outcome->verdict.status != status)
        fail_msg("%s, not %s: %s", status_names[outcome->verdict.status], status_names[status],
                 text_string(&outcome->verdict.log));
    assert_ptr_equal(outcome->workload, &submission->loaded->workloads.items[workload]);
    assert_null(outcome->no_score);
    assert_int_equal(outcome->baseline_ms > 0, status == STATUS_PASSED);
    assert_true(status == STATUS_PASSED || outcome->score == 0);
}

static void expect_once(Submission *submission, Status status)
{
    expect(submission, 0, status);
    submission_close(submission);
}

static void no_submission_affects_the_next(void **state)
{
    JudgeSettings settings = quick_settings();
    Judge *judge = judge_open(&settings, &diag);
    LoadedProblem *twice = load_scale(*state, judge, 2, "N=100");
    assert_true(judge_start(judge));
    LoadedProblem *thrice = load_scale(*state, judge, 3, "N=50,5000000");
    Submission *lasting = submit(*state, twice, "", 2);
    expect(lasting, 0, STATUS_PASSED);
    expect_once(submit(*state, thrice, "", 2), STATUS_INCORRECT_NUMERICAL);
    expect_once(submit(*state, thrice, "no C", 3), STATUS_COMPILE_ERROR);
    expect_once(submit(*state, twice, "abort()", 2), STATUS_RUNTIME_ERROR);
    Submission *right = submit(*state, thrice, "", 3);
    expect(right, 1, STATUS_PASSED); /* The buffers grow under the worker that lasts. */
    expect(lasting, 0, STATUS_PASSED);
    expect(right, 0, STATUS_PASSED);
    judge_unload(thrice);
    assert_int_equal(lint_workload(((Scratch *)*state)->arena, twice, 0).count, 0);
    expect(lasting, 0, STATUS_PASSED);
    assert_true(judge_close(judge));
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    assert_true(folder && closedir(folder) == 0);
    return count;
}

/* The solution is wrong if it finds the note of an earlier process. */
static void a_submission_leaves_nothing_behind(void **state)
{
    const char *note = "static int calls;\n"
                       "if (!calls++ && (chdir(getenv(\"HOME\")) ||\n"
                       "                 open(\"note\", O_CREAT | O_EXCL, 0600) < 0)) abort()";
    JudgeSettings settings = quick_settings();
    Judge *judge = judge_open(&settings, &diag);
    LoadedProblem *loaded = load_scale(*state, judge, 2, "N=100");
    assert_true(judge_start(judge));
    expect_once(submit(*state, loaded, note, 2), STATUS_PASSED);
    size_t bytes = arena_size(judge->arena) + arena_size(loaded->arena);
    int descriptors = count_descriptors();
    for (int i = 0; i < 3; i++) {
        Submission *submission = submit(*state, loaded, note, 2);
        const char *home = arena_strdup(((Scratch *)*state)->arena, submission->runner->home->path);
        assert_true(path_is_folder(home));
        expect_once(submission, STATUS_PASSED);
        assert_false(path_is_folder(path_folder(((Scratch *)*state)->arena, home)));
    }
    assert_int_equal(arena_size(judge->arena) + arena_size(loaded->arena), bytes);
    assert_int_equal(count_descriptors(), descriptors);
    assert_true(judge_close(judge));
}

static void each_submission_has_its_own_time(void **state)
{
    JudgeSettings settings = quick_settings();
    settings.timeout_s = 3;
    Judge *judge = judge_open(&settings, &diag);
    LoadedProblem *loaded = load_scale(*state, judge, 2, "N=100,200");
    Submission *right = submit(*state, loaded, "", 2),
               *stuck = submit(*state, loaded, "pause()", 2);
    assert_true(judge_start(judge));
    expect(right, 0, STATUS_PASSED);
    expect(stuck, 0, STATUS_TIMEOUT);
    expect(right, 1, STATUS_PASSED);
    expect(stuck, 1, STATUS_TIMEOUT);
    assert_true(judge_close(judge));
}

static void problems_of_two_formats_share_a_judge(void **state)
{
    const Scratch *scratch = *state;
    Arena *arena = scratch->arena;
    const char *python = python_program(arena);
    if (!python ||
        process_run(arena, &(Command){.argv = (const char *[]){python, "-c", "import torch", NULL},
                                      .timeout_s = 300})
                .code != 0)
        skip();
    JudgeSettings settings = quick_settings();
    Judge *judge = judge_open(&settings, &diag);
    LoadedProblem *twice = load_scale(scratch, judge, 2, "N=5000000");
    assert_true(judge_start(judge));
    const char *path =
        scratch_write(scratch, "relu.py", arena_printf(arena, relu_py, "", "x.relu()"));
    LoadedProblem *relu = load(scratch, judge, path, NULL);
    Submission *right =
        submit_file(scratch, relu, "right.py", arena_printf(arena, relu_py, "New", "x.clamp(0)"));
    expect(right, 0, STATUS_PASSED);
    expect_once(submit(scratch, twice, "", 2), STATUS_PASSED);
    expect_once(submit_file(scratch, relu, "wrong.py", arena_printf(arena, relu_py, "New", "-x")),
                STATUS_INCORRECT_NUMERICAL);
    expect_once(submit_file(scratch, relu, "broken.py", arena_printf(arena, relu_py, "New", "(")),
                STATUS_COMPILE_ERROR);
    expect(right, 0, STATUS_PASSED);
    assert_true(judge_close(judge));
}

int main(int argc, char **argv)
{
    judge_init(argc, argv);
    diag = diag_to_stderr();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(no_submission_affects_the_next),
        SCRATCH_TEST(a_submission_leaves_nothing_behind),
        SCRATCH_TEST(each_submission_has_its_own_time),
        SCRATCH_TEST(problems_of_two_formats_share_a_judge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A suite over all four kinds of problem, and bounds derived for a PyTorch problem's traces. */
#include <stdlib.h>

#include "tests/suite/fixture.h"

static void one_suite_takes_every_kind_under_one_protocol(void **state)
{
    const Scratch *s = *state;
    write_benchmarks(s);
    scratch_write(s, "all/copy.ein",
                  "kernel copy { input X: f32[4]; output Y: f32[4]; Y[i] = X[i]; }");
    scratch_write(s, "all/kb/run/copy.py", "def run(x):\n    return x.clone()\n");
    scratch_write(s, "all/kb/run/data/L1/001.py", "def run(x):\n    return x + 1\n");
    scratch_write(s, "all/kb/run/neg.json", scratch_read(s, "all/set/solutions/x/one.json"));
    scratch_write(s, "all/kb/run/neg.py", "The JSON comes first.");
    const char *out = scratch_path(s, "out");
    SOLRUN(s, "suite", scratch_path(s, "all"), "--solutions", scratch_path(s, "all/kb/run"),
           "--device=cpu", "--iterations=5", "-o", out);
    assert_string_equal(verdicts(s, "out"), "copy: PASSED\n"
                                            "data/L1/001: INCORRECT_NUMERICAL\n"
                                            "kb/level1/19_ReLU: PASSED\n"
                                            "set/definitions/map/neg: PASSED\n");
    assert_int_equal(count_of(scratch_read(s, "out/traces.jsonl"), "10+5 calls"), 4);
    Run run = SOLRUN(s, "rank", out, "--json");
    assert_true(summary_real(&run, "problems") == 4 && summary_real(&run, "unscored") == 0);
}

static void traces_of_a_pytorch_problem_get_its_bound(void **state)
{
    write_benchmarks(*state);
    const char *traces = TRACES(
        *state, "t",
        {"neg", "a", "'N': 9", .device = "NVIDIA H100 80GB HBM3", .ms = 1, .reference_ms = 1});
    Run run =
        SOLRUN(*state, "score", traces, "--problems", scratch_path(*state, "all/set"), "--json");
    assert_close(trace_real(&run, 0, "t_sol_ms"), 2 * 9 * 4 / 3350e6);
    assert_true(summary_real(&run, "score") == 0.5);
}

int main(void)
{
    Arena *arena = arena_new();
    const char *python = getenv("SOL_PYTHON");
    const char *argv[] = {python ? python : "python3", "-c", "import torch", NULL};
    bool present = process_run(arena, &(Command){.argv = argv}).ok;
    arena_free(arena);
    if (!present) {
        fputs("skipped: there is no Python with PyTorch; tools/test provides one\n", stderr);
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(one_suite_takes_every_kind_under_one_protocol),
        SCRATCH_TEST(traces_of_a_pytorch_problem_get_its_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The solrun command: its flags, files, reports and caches. All on the CPU device. */
#include <stdlib.h>
#include <sys/stat.h>

#include "einsum/support/files.h"
#include "runtime/results/score.h"
#include "tests/runtime/solrun.h"

static const char twice[] = FIXTURES "twice.ein", modes[] = FIXTURES "modes.c";

#define BODY "(const float *x, float *y, long n) { while (n--) y[n] = FACTOR * x[n]; }"
#define HONEST "#define FACTOR 2\nvoid run" BODY "\n"
#define TWICE(scratch, solution, ...)                                                              \
    SOLRUN(scratch, twice, "--solution", solution, "-DMode=0", __VA_ARGS__)

static void expect_refusal(Run run, int code, const char *message)
{
    assert_contains(run.errors, message);
    assert_int_equal(run.code, code);
    assert_string_equal(run.output, "");
}

static void wrong_usage_exits_with_2(void **state)
{
    expect_refusal(SOLRUN(*state, "--json"), 2, "no problem was given");
    expect_refusal(SOLRUN(*state, twice), 2, "no solution was given");
    expect_refusal(SOLRUN(*state, twice, "--solution"), 2, "--solution needs a value");
    expect_refusal(SOLRUN(*state, twice, "--soluton", modes), 2, "did you mean '--solution'");
    expect_refusal(TWICE(*state, "nothing.c", "-DN=8"), 2, "'nothing.c' does not exist");
    expect_refusal(TWICE(*state, modes, "--device=gpu"), 2, "takes cpu, cuda or cuda:N");
    expect_refusal(TWICE(*state, modes, "--iterations=0"), 2, "a whole number from 1");
    expect_refusal(TWICE(*state, modes, "--budget=nan"), 2, "a positive number of seconds");
    expect_refusal(TWICE(*state, modes, "-DN=8,9", "--only=1,3"), 2, "'3' is no uuid");
}

static void wrong_input_exits_with_1(void **state)
{
    expect_refusal(TWICE(*state, twice, "-DN=8"), 1, "is no solution");
    expect_refusal(TWICE(*state, modes, "-DN=8", "--device=cuda"), 1, "which runs on the CPU");
    expect_refusal(TWICE(*state, modes, "-DN=8", "--hw=b200"), 1, "is not for this device");
    expect_refusal(TWICE(*state, modes, "-DN=8", "-o/dev/full"), 1, "No space left");
    expect_refusal(TWICE(*state, modes, "-DN=8", "--baseline=compile"), 1, "in PyTorch");
    const char *kinds = FIXTURES "kinds.ein", *cuda = FIXTURES "modes.cu";
    expect_refusal(TWICE(*state, cuda, "-DN=8", "--device=cuda:99"), 1, "cannot use cuda:99");
    expect_refusal(SOLRUN(*state, "new", kinds), 1, "--kernel: every_input, append, not_finite");
}

static void a_trace_has_the_score_and_what_it_came_from(void **state)
{
    const char *output = path_join(((Scratch *)*state)->arena, ((Scratch *)*state)->folder, "a/b");
    Run run = TWICE(*state, modes, "-DN=64,128,256", "--only=2-3", "--iterations=8", "--check=all",
                    "--json", "-o", output);
    assert_int_equal(run.code, 0);
    assert_int_equal(run.ntraces, 2);
    assert_true(trace_real(&run, 0, "workload.axes.N") == 128);
    assert_string_equal(trace_string(&run, 0, "definition"), "twice");
    assert_string_equal(trace_string(&run, 0, "solution"), "modes");
    assert_string_equal(trace_string(&run, 0, "sol.baseline"), "reference");
    assert_string_equal(trace_string(&run, 0, "sol.hardware"), "cpu");
    assert_true(trace_has_flag(&run, 0, "estimated_hardware"));
    assert_true(trace_real(&run, 0, "sol.checked_calls") == 9);

    double samples[8], ms = trace_real(&run, 0, "evaluation.performance.latency_ms");
    for (int i = 0; i < 8; i++)
        samples[i] = trace_get(&run, 0, "sol.samples_ms")->items[i].real;
    assert_true(ms == median(samples, 8));
    assert_true(trace_real(&run, 0, "sol.score") ==
                sol_score(ms, trace_real(&run, 0, "sol.t_baseline_ms"),
                          trace_real(&run, 0, "sol.t_sol_ms")));
    Diag diag = diag_to_stderr();
    assert_string_equal(source_read(((Scratch *)*state)->arena, output, &diag)->text, run.output);
}

static void the_table_keeps_failures_in_the_mean(void **state)
{
    Run run = SOLRUN(*state, twice, "--solution", modes, "-DN=1000", "-DMode=0,4");
    assert_contains(run.output, "T_SOL from cpu (an estimate)");
    assert_contains(run.output, "2  N=1000 Mode=4  INCORRECT_NUMERICAL");
    assert_contains(run.output, "1/2 workloads passed; score 0.");
    assert_true(strtod(strstr(run.output, "; score ") + 8, NULL) <= 0.5);
    assert_contains(run.errors, "workload 2: INCORRECT_NUMERICAL: 'Y' is wrong");
}

static void a_solution_cannot_steer_the_terminal(void **state)
{
    const char *noisy = scratch_write(*state, "noisy.c",
                                      "#include <stdio.h>\n#include <stdlib.h>\n"
                                      "void run(void) { puts(\"\\033[2Jhello\"); abort(); }\n");
    Run run = TWICE(*state, noisy, "-DN=8");
    assert_contains(run.errors, "hello");
    assert_null(strchr(run.errors, '\033'));
    assert_null(strstr(run.output, "hello"));
}

static void a_failure_replays_from_its_seed(void **state)
{
    Run first = SOLRUN(*state, twice, "--solution", modes, "-DN=1000", "-DMode=4", "--json");
    const char *log = trace_string(&first, 0, "evaluation.log"), *seed = strstr(log, "--seed ") + 7;
    Run again = SOLRUN(*state, twice, "--solution", modes, "-DN=1000", "-DMode=4", "--json",
                       "--seed", arena_strndup(((Scratch *)*state)->arena, seed, strlen(seed) - 1));
    assert_string_equal(trace_string(&again, 0, "evaluation.log"), log);
}

static void slow_calls_get_fewer_samples_and_say_so(void **state)
{
    Run run =
        SOLRUN(*state, twice, "--solution", modes, "-DN=8", "-DMode=11", "--budget=1e-9", "--json");
    assert_outcome(&run, 0, "PASSED", "");
    assert_int_equal(trace_get(&run, 0, "sol.samples_ms")->count, 5);
    assert_true(trace_has_flag(&run, 0, "few_samples") && trace_has_flag(&run, 0, "few_checks"));
}

static void the_baseline_is_found_checked_and_cached(void **state)
{
    Scratch *scratch = *state;
    Diag diag = diag_to_stderr();
    scratch_write(scratch, "problem.ein", source_read(scratch->arena, twice, &diag)->text);
    const char *unique = arena_printf(scratch->arena, "/* %s */\n" HONEST, scratch->folder);
    const char *baseline = scratch_write(scratch, "solutions/baseline.c", unique);
#define AGAIN(flag)                                                                                \
    SOLRUN(scratch, scratch->folder, "--solution", modes, "-DMode=0", flag, "--json")
    Run first = AGAIN("-DN=64"), second = AGAIN("-DN=64"), other = AGAIN("-DN=65");
    assert_string_equal(trace_string(&first, 0, "sol.baseline"), baseline);
    assert_false(trace_has_flag(&first, 0, "baseline_cached"));
    assert_true(trace_has_flag(&second, 0, "baseline_cached"));
    assert_false(trace_has_flag(&other, 0, "baseline_cached"));
    assert_true(trace_real(&first, 0, "sol.t_baseline_ms") ==
                trace_real(&second, 0, "sol.t_baseline_ms"));
    Run fresh =
        TWICE(scratch, modes, "-DN=64", "--baseline", baseline, "--fresh-baseline", "--json");
    assert_false(trace_has_flag(&fresh, 0, "baseline_cached"));

    scratch_write(scratch, "solutions/baseline.c", "#define FACTOR 3\nvoid run" BODY "\n");
    Run wrong = AGAIN("-DN=64");
    assert_outcome(&wrong, 0, "PASSED", "ended with INCORRECT_NUMERICAL");
    assert_true(trace_has_flag(&wrong, 0, "baseline_failed"));
    assert_null(trace_get(&wrong, 0, "sol.score"));
}

/* The compiler is a script that notes each of its runs, and is killed in the first. */
static void builds_are_cached_by_content_and_survive_a_kill(void **state)
{
    Scratch *scratch = *state;
    const char *compiler = scratch_write(scratch, "cc",
                                         "#!/bin/sh\ncase \"$*\" in *main.c*) echo >>\"$0.runs\"\n"
                                         "[ $(wc -l <\"$0.runs\") = 1 ] && kill -9 $$;; esac\n"
                                         "exec cc \"$@\"\n");
    assert_int_equal(chmod(compiler, 0700), 0);
    const char *solution =
        scratch_write(scratch, "src/main.c", "#include \"../factor.h\"\nvoid run" BODY "\n");
    static const struct {
        const char *header, *status;
        size_t compiles;
    } steps[] = {{"#define FACTOR 2\n", "COMPILE_ERROR", 1},
                 {"#define FACTOR 2\n", "PASSED", 2},
                 {"#define FACTOR 3\n", "INCORRECT_NUMERICAL", 3},
                 {"#define FACTOR 2\n", "PASSED", 3}};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        scratch_write(scratch, "factor.h", steps[i].header);
        setenv("SOL_CC", compiler, 1);
        setenv("SOL_CONFINE", "none", 1);
        Run run = TWICE(scratch, solution, "-DN=64", "--json");
        unsetenv("SOL_CC");
        unsetenv("SOL_CONFINE");
        assert_outcome(&run, 0, steps[i].status, "");
        Diag diag = diag_to_stderr();
        const char *runs = arena_printf(scratch->arena, "%s.runs", compiler);
        assert_int_equal(source_read(scratch->arena, runs, &diag)->length, steps[i].compiles);
    }
}

static Run run_json(Scratch *scratch, const char *path, const char *entry)
{
    const char *text = arena_printf(
        scratch->arena,
        "{\"name\": \"packed\", \"spec\": {\"entry_point\": \"%s\", \"compile_options\": "
        "{\"cflags\": [\"-DTWO=2\"]}}, \"sources\": [{\"path\": \"main.c\"}, "
        "{\"path\": \"%s\", \"content\": \"#define FACTOR TWO\"}]}",
        entry, path);
    return TWICE(scratch, scratch_write(scratch, "solution.json", text), "-DN=64", "--json");
}

static void a_solution_json_names_sources_entry_and_flags(void **state)
{
    scratch_write(*state, "main.c", "#include \"sub/factor.h\"\nvoid go" BODY "\n");
    Run run = run_json(*state, "sub/factor.h", "main.c::go");
    assert_outcome(&run, 0, "PASSED", "");
    assert_string_equal(trace_string(&run, 0, "solution"), "packed");
    expect_refusal(run_json(*state, "sub/../../factor.h", "main.c::go"), 1, "without '..'");
    expect_refusal(run_json(*state, "/factor.h", "main.c::go"), 1, "must be relative");
    expect_refusal(run_json(*state, "factor.h", "main.c::go()"), 1, "FILE::FUNCTION");
    expect_refusal(run_json(*state, "factor.h", "other.c::go"), 1, "not among the sources");
    expect_refusal(run_json(*state, "a.py", "a.py::go"), 1, "languages");
}

static void the_skeleton_compiles_and_is_not_yet_right(void **state)
{
    Run skeleton = SOLRUN(*state, "new", twice, "--device", "cpu");
    assert_int_equal(skeleton.code, 0);
    Run run = TWICE(*state, scratch_write(*state, "new.c", skeleton.output), "-DN=64", "--json");
    assert_outcome(&run, 0, "INCORRECT_NUMERICAL", "");
    assert_contains(SOLRUN(*state, "new", twice).output, "extern \"C\" void run(");
}

static void what_a_solution_prints_cannot_steer_the_terminal(void **state)
{
    const char *loud = scratch_write(*state, "loud.c",
                                     "#include <stdio.h>\n"
                                     "void run(void) { fputs(\"\\033[2Jloud\\n\", stderr); }\n");
    Run run = TWICE(*state, loud, "-DN=8", "--verbose");
    assert_contains(run.errors, "?[2Jloud");
    assert_null(strchr(run.errors, '\033'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(wrong_usage_exits_with_2),
        SCRATCH_TEST(wrong_input_exits_with_1),
        SCRATCH_TEST(a_trace_has_the_score_and_what_it_came_from),
        SCRATCH_TEST(the_table_keeps_failures_in_the_mean),
        SCRATCH_TEST(a_solution_cannot_steer_the_terminal),
        SCRATCH_TEST(a_failure_replays_from_its_seed),
        SCRATCH_TEST(slow_calls_get_fewer_samples_and_say_so),
        SCRATCH_TEST(the_baseline_is_found_checked_and_cached),
        SCRATCH_TEST(builds_are_cached_by_content_and_survive_a_kill),
        SCRATCH_TEST(a_solution_json_names_sources_entry_and_flags),
        SCRATCH_TEST(what_a_solution_prints_cannot_steer_the_terminal),
        SCRATCH_TEST(the_skeleton_compiles_and_is_not_yet_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What solrun does with PyTorch problems that needs no GPU to show: lint, SOL-ExecBench's files and
 * flags, the native call, anchors and --watch. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "runtime/device/device.h"
#include "runtime/results/anchors.h"
#include "tests/runtime/python.h"

static const char affine[] = FIXTURES "guards/affine", weak[] = FIXTURES "torch/weak";
static const char norm[] = FIXTURES "torch/norm", cache[] = FIXTURES "torch/append";
static const char model[] = FIXTURES "torch/model.py", twice[] = FIXTURES "twice.ein";
static const char definition[] = FIXTURES "guards/affine/definition.json";
static const char program[] = SOL_BIN "/solrun";
static const char affine_in_c[] = "#include <stdint.h>\n"
                                  "void run(const float *x, float *y, int64_t m, int64_t n)\n"
                                  "{ for (int64_t i = 0; i < m * n; i++) y[i] = 2 * x[i] + 1; }\n";

static void lint_names_each_weakness(void **state)
{
    Run run = SOLRUN(*state, "lint", weak, "--device=cpu");
    assert_string_equal(
        run.output,
        "error: 'noisy': the reference fails against itself: its results are random, or not finite "
        "(workload 1)\n"
        "warning: 'trembling': the reference's results differ from run to run, within the "
        "tolerance (workload 1)\n"
        "warning: 'norm_weight': the input is the same in every call (workload 1)\n"
        "error: 'nothing': zeros pass (workload 1)\n"
        "error: 'small': one constant passes in every element (workload 1)\n"
        "error: 'same': the input 'x' passes as it is (workload 1)\n"
        "error: 'fixed': the result for other inputs passes (workload 1)\n"
        "warning: 'spare': no output depends on the input (workload 1)\n"
        "weak: 8 findings in 1 workload\n");
    assert_int_equal(run.code, 1);
    run = SOLRUN(*state, "lint", twice, "-DN=500", "-DMode=0", "--json");
    assert_int_equal(trace_get(&run, 0, "findings")->count, 0);
    assert_int_equal(run.code, 0);
}

static const char *copy_of(const Scratch *scratch, const char *name, const char *path)
{
    Diag diag = diag_to_stderr();
    return scratch_write(scratch, name, source_read(scratch->arena, path, &diag)->text);
}

static void a_folder_brings_its_solution_and_config(void **state)
{
    const Scratch *scratch = *state;
    copy_of(scratch, "definition.json", definition);
    copy_of(scratch, "workload.jsonl", FIXTURES "guards/affine/workload.jsonl");
    scratch_write(scratch, "config.json",
                  "{\"warmup_runs\": 0, \"iterations\": 7, \"benchmark_reference\": false}");
    scratch_write(scratch, "lib/main.py", "def go(x, y):\n    y.copy_(2 * x + 1)\n");
    scratch_write(
        scratch, "solution.json",
        "{\"name\": \"mine\", \"definition\": \"affine\", \"author\": \"me\", \"spec\": "
        "{\"languages\": [\"pytorch\"], \"target_hardware\": [\"LOCAL\"], \"entry_point\":"
        " \"lib/main.py::go\"}, \"sources\": [{\"path\": \"lib/main.py\"}]}");
    Run run = SOLRUN(scratch, scratch->folder, "--device=cpu", "--keep-staging", "--json");
    assert_outcome(&run, 0, "PASSED", "");
    assert_string_equal(trace_string(&run, 0, "solution"), "mine");
    assert_int_equal(trace_get(&run, 0, "sol.samples_ms")->count, 7);
    assert_string_equal(trace_string(&run, 0, "sol.no_score"), "no baseline was asked for");
    assert_contains(run.errors, "staged in");

    run = SOLRUN(scratch, scratch->folder, "--definition", definition, "--device=cpu", "-DN=1,2,3",
                 "--iterations=1000000", "--budget=1000", "--timeout=1", "--max-workloads=2",
                 "--json");
    assert_int_equal(run.ntraces, 2);
    assert_outcome(&run, 0, "TIMEOUT", "--timeout");
    assert_outcome(&run, 1, "TIMEOUT", "--timeout");
    assert_int_equal(run.code, 1);
}

static void native_code_solves_pytorch_problems(void **state)
{
    const char *append = scratch_write(
        *state, "append.c",
        "#include <stdint.h>\n#include <string.h>\n"
        "void run(float *cache, const float *fresh, int64_t start, float *updated, float *total,\n"
        "         int64_t s) {\n"
        "  memcpy(updated, cache, 32 * s); *total = 0;\n"
        "  for (int i = 0; i < 16; i++) *total += updated[8 * (start + i % 2) + i / 2] = "
        "fresh[i];\n"
        "}\n");
    Run run = SOLRUN(*state, cache, "--solution", append, "--json");
    assert_outcome(&run, 0, "PASSED", "");
    const char *linear = scratch_write(
        *state, "linear.c",
        "void run(const float *x, const float *weight, const float *bias, float *y) {\n"
        "  for (int i = 0; i < 18; i++) {\n"
        "    float sum = bias[i % 3];\n"
        "    for (int k = 0; k < 16; k++) sum += x[i / 3 * 16 + k] * weight[i % 3 * 16 + k];\n"
        "    y[i] = sum > 0 ? sum : 0;\n"
        "  }\n"
        "}\n");
    run = SOLRUN(*state, model, "--solution", linear, "--json");
    assert_outcome(&run, 0, "PASSED", "");
    assert_non_null(trace_get(&run, 0, "sol.score"));
}

static const char *definition_with(const Scratch *scratch, const char *body)
{
    return scratch_write(
        scratch, "odd.json",
        arena_printf(scratch->arena,
                     "{\"name\": \"odd\", \"axes\": {\"N\": {\"type\": \"var\"}}, \"inputs\": "
                     "{\"x\": {\"shape\": [\"N\"], \"dtype\": \"float32\"}}, \"outputs\": {\"y\": "
                     "{\"shape\": [\"N\"], \"dtype\": \"float32\"}}, \"reference\": "
                     "\"import os, torch\\ndef run(x):\\n%s\"}",
                     body));
}

static void a_failing_or_unbounded_reference_is_not_the_solutions_fault(void **state)
{
    const char *problem =
        definition_with(*state, "  if len(x) == 1: raise KeyError('one')\\n"
                                "  if len(x) == 2: os.abort()\\n"
                                "  if len(x) == 3: raise MemoryError\\n"
                                "  return torch.linalg.eigvalsh(x.diag().cfloat())");
    const char *solution = scratch_write(*state, "sort.py", "def run(x): return x.sort().values\n");
    Run run =
        SOLRUN(*state, problem, "--solution", solution, "--device=cpu", "-DN=1,2,3,9", "--json");
    assert_outcome(&run, 0, "INVALID_REFERENCE", "the reference failed: KeyError: 'one'");
    assert_outcome(&run, 1, "INVALID_REFERENCE", "the reference's process was killed by SIGABRT");
    assert_outcome(&run, 2, "RUNTIME_ERROR", "not the solution: the reference ran out of memory");
    assert_outcome(&run, 3, "PASSED", "");
    assert_null(trace_get(&run, 3, "sol.score"));
    assert_contains(trace_string(&run, 3, "sol.no_score"), "no bound could be derived");
    assert_true(trace_real(&run, 3, "evaluation.performance.speedup_factor") > 0);
}

static void inputs_come_from_files_beside_the_problem(void **state)
{
    const Scratch *scratch = *state;
    static const char header[] =
        "{\"x\": {\"dtype\": \"F32\", \"shape\": [2], \"data_offsets\": [0, 8]}}";
    Text file = {0};
    text_append(&file, (const char *)&(uint64_t){sizeof header - 1}, 8);
    text_puts(&file, header);
    text_append(&file, (const char *)(const float[]){3, 5}, 8);
    Diag diag = diag_to_stderr();
    assert_true(file_write(path_join(scratch->arena, scratch->folder, "x.safetensors"), file.data,
                           file.length, &diag));
    text_free(&file);
    const char *line = "{\"axes\": {\"N\": %d}, \"inputs\": {\"x\": {\"type\": \"safetensors\", "
                       "\"path\": \"%s.safetensors\", \"tensor_key\": \"x\"}}}\n";
    for (int i = 0; i < 3; i++)
        text_printf(&file, line, i == 1 ? 3 : 2, i == 2 ? "absent" : "x");
    const char *workloads = scratch_write(scratch, "w.jsonl", text_finish(&file, scratch->arena));
    const char *solution =
        scratch_write(scratch, "known.py", "def run(x): return x.new_tensor([6, 10])\n");
    Run run = SOLRUN(scratch, definition_with(scratch, "  return 2 * x"), "--workload", workloads,
                     "--solution", solution, "--device=cpu", "--json");
    assert_outcome(&run, 0, "PASSED", "");
    assert_outcome(&run, 1, "RUNTIME_ERROR", "is f32 [2], but float32 [3] is declared");
    assert_outcome(&run, 2, "RUNTIME_ERROR", "cannot find 'absent.safetensors'");
    assert_true(trace_has_flag(&run, 1, "harness_fault") &&
                trace_has_flag(&run, 2, "harness_fault"));
}

static void anchors_give_the_score_on_their_own_device(void **state)
{
    const Scratch *scratch = *state;
    const char *solution = scratch_write(scratch, "affine.c", affine_in_c);
    Device *cpu = cpu_open();
    Text text = {0};
    anchor_print(&text, &(Anchor){"affine", "1", 1e-6, .t_baseline_ms = 1000}, cpu->name);
    device_close(cpu);
    const char *anchors =
        scratch_write(scratch, "anchors.jsonl", text_finish(&text, scratch->arena));
    Run run = SOLRUN(scratch, affine, "--solution", solution, "--anchors", anchors, "--json");
    double time = trace_real(&run, 0, "evaluation.performance.latency_ms");
    assert_float_equal(trace_real(&run, 0, "sol.score"), 1 / (1 + (time - 1e-6) / 1000), 1e-6);
    assert_true(trace_real(&run, 0, "sol.t_sol_ms") == 1e-6);
    assert_string_equal(trace_string(&run, 0, "sol.baseline"), "anchors");
    assert_true(trace_has_flag(&run, 0, "anchor_clock_unknown"));

    anchor_print(&text, &(Anchor){"affine", "1", 1e-6, .t_baseline_ms = 1000}, "NVIDIA B200");
    scratch_write(scratch, "anchors.jsonl", text_finish(&text, scratch->arena));
    run = SOLRUN(scratch, affine, "--solution", solution, "--anchors", anchors);
    assert_contains(run.errors, "NVIDIA B200");
    assert_int_equal(run.code, 1);
}

static void expect_line(FILE *traces, const char *status)
{
    static char line[1 << 16];
    assert_non_null(fgets(line, sizeof line, traces));
    assert_contains(line, status);
}

static void watch_runs_each_saved_version(void **state)
{
    const char *path = scratch_write(*state, "mine.py", "from part import run\n");
    scratch_write(*state, "part.py", "def run(x): return 2 * x + 1\n");
    const char *argv[] = {program,          affine,    "--solution", path, "--device=cpu",
                          "--iterations=5", "--watch", "--json",     NULL};
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t pid = 0;
    assert_int_equal(posix_spawn(&pid, argv[0], &actions, NULL, (char **)argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *traces = fdopen(ends[0], "r");
    expect_line(traces, "PASSED");
    scratch_write(*state, "part.py", "def run(x): return 2 * x - 10\n");
    expect_line(traces, "INCORRECT_NUMERICAL");
    scratch_write(*state, "part.py", "def run(x) return\n");
    expect_line(traces, "COMPILE_ERROR");
    scratch_write(*state, "mine.py", "def run(x): return x + x + 1\n");
    expect_line(traces, "baseline_cached");
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    fclose(traces);
}

static void skeletons_have_the_problems_signature(void **state)
{
    assert_contains(SOLRUN(*state, "new", norm, "--device=cpu").output,
                    "void run(const uint16_t *x, const uint16_t *norm_weight, float eps, int64_t "
                    "steps, uint16_t *y,\n         float *rstd, int64_t B)");
    assert_contains(SOLRUN(*state, "new", norm, "--python").output,
                    "def run(x, norm_weight, eps, steps, y, rstd):");
    assert_contains(SOLRUN(*state, "new", model).output, "class ModelNew");
}

int main(void)
{
    if (!python_is_present())
        return EXIT_SKIPPED;
    scenarios_filter();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(lint_names_each_weakness),
        SCRATCH_TEST(a_folder_brings_its_solution_and_config),
        SCRATCH_TEST(native_code_solves_pytorch_problems),
        SCRATCH_TEST(a_failing_or_unbounded_reference_is_not_the_solutions_fault),
        SCRATCH_TEST(inputs_come_from_files_beside_the_problem),
        SCRATCH_TEST(anchors_give_the_score_on_their_own_device),
        SCRATCH_TEST(watch_runs_each_saved_version),
        SCRATCH_TEST(skeletons_have_the_problems_signature),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* PyTorch problems and Python solutions that mean no harm. */
#include "tests/runtime/python.h"

#include <stdlib.h>

#include "einsum/support/files.h"
#include "solar/torch/fork_server.h"

#define TORCH FIXTURES "torch/"

bool python_is_present(void)
{
    Arena *arena = arena_new();
    const char *probe[] = {python_program(arena), "-c",
                           "import importlib.util as u; assert u.find_spec('torch')", NULL};
    bool present = probe[0] && process_run(arena, &(Command){.argv = probe}).ok;
    arena_free(arena);
    if (!present)
        puts("skipped: there is no Python with PyTorch");
    return present;
}

Run run_functions(const Scratch *scratch, const char *problem, const char *file,
                  const char *const *names, const char *const *flags)
{
    Arena *arena = scratch->arena;
    Diag diag = diag_to_stderr();
    scratch_write(scratch, "functions.py", source_read(arena, file, &diag)->text);
    const char **words = NULL;
    int count = 0;
    for (const char *const *word = LIST(problem, "--json", "--device", scenario_device); *word;)
        ARENA_PUSH(arena, words, count, *word++);
    for (; *names; names++) {
        const char *path =
            scratch_write(scratch, arena_printf(arena, "%s.py", *names),
                          arena_printf(arena, "from functions import %s as run\n", *names));
        ARENA_PUSH(arena, words, count, arena_printf(arena, "--solution=%s", path));
    }
    do
        ARENA_PUSH(arena, words, count, *flags);
    while (*flags++);
    return solrun_with(scratch, words);
}

void both_calling_styles_pass_and_faults_are_named(void **state)
{
    Run run = run_functions(*state, TORCH "norm", TORCH "solutions.py",
                            LIST("norm", "norm_by_name", "norm_in_place", "wrong_shape",
                                 "wrong_dtype", "too_few", "raises_on_one_size", "missing"),
                            LIST("--iterations=5"));
    for (int i = 0; i < 9; i++) {
        assert_outcome(&run, i, "PASSED", "");
        assert_true(trace_real(&run, i, "sol.score") >= 0);
    }
    assert_contains(run.errors, "required_match_ratio");
    assert_true(trace_real(&run, 0, "workload.tolerance.required_matched_ratio") == 0.99);
    assert_non_null(trace_get(&run, 0, "evaluation.environment.libs.torch"));
    assert_true(trace_has_flag(&run, 3, "baseline_cached"));
    assert_true(trace_real(&run, 3, "sol.t_baseline_ms") ==
                trace_real(&run, 0, "sol.t_baseline_ms"));
    assert_outcome(&run, 9, "INCORRECT_SHAPE", "'rstd' has shape [5, 1], but the reference");
    assert_outcome(&run, 12, "INCORRECT_DTYPE", "'y' has dtype float32");
    assert_outcome(&run, 15, "RUNTIME_ERROR", "returned 1 values for the outputs y, rstd");
    assert_outcome(&run, 18, "RUNTIME_ERROR", "ValueError: five rows\n  File \"functions.py\"");
    assert_outcome(&run, 18, "RUNTIME_ERROR", "about to look");
    assert_outcome(&run, 20, "PASSED", "");
    assert_outcome(&run, 23, "RUNTIME_ERROR", "ImportError");
    assert_int_equal(run.code, 1);
}

void custom_inputs_keep_strides_and_updates_are_checked(void **state)
{
    for (int on_host = 0; on_host <= (strcmp(scenario_device, "cpu") != 0); on_host++) {
        Run run = run_functions(*state, TORCH "append", TORCH "solutions.py",
                                LIST("append", "append_to_a_copy", "append_nothing"),
                                LIST("--judge-memory", on_host ? "host" : "auto"));
        assert_outcome(&run, 0, "PASSED", "");
        assert_outcome(&run, 1, "PASSED", "");
        assert_outcome(&run, 2, "INCORRECT_NUMERICAL", "of 16 elements");
    }
}

void kernelbench_models_have_the_same_weights(void **state)
{
    const char *off = scratch_write(*state, "off.py",
                                    "import torch\n"
                                    "class ModelNew(torch.nn.Linear):\n"
                                    "    def __init__(self, width):\n"
                                    "        super().__init__(width, 3)\n"
                                    "    def forward(self, x):\n"
                                    "        y = super().forward(x).relu()\n"
                                    "        y[0, 0] += 0.001\n"
                                    "        return y\n");
    Run run = SOLRUN(*state, TORCH "model.py", "--solution=" TORCH "model_new.py", "--solution",
                     off, "--device", scenario_device, "-Dbatch_size=400", "--json");
    assert_outcome(&run, 0, "PASSED", "");
    assert_true(trace_real(&run, 0, "sol.bytes") == 4 * (400 * 16 + 51 + 400 * 3));
    assert_true(trace_real(&run, 0, "workload.tolerance.max_atol") == 1e-4);
    assert_outcome(&run, 1, "INCORRECT_NUMERICAL", "wrong in 1 of 1200 elements");
}

void python_solves_ein_problems(void **state)
{
    const char *problem =
        scratch_write(*state, "scale.ein",
                      "kernel scale { dim N; input X: bf16[N, 3]; input gain: f32;"
                      "  inout Sum: f32[N]; output Y: bf16[N, 3];"
                      "  Y[i, j] = gain * X[i, j]; Sum[i] += X[i, 0]; }");
    const char *good = scratch_write(*state, "good.py",
                                     "import time\n"
                                     "def run(x, gain, total):\n"
                                     "    total += x[:, 0]\n"
                                     "    time.sleep(0.02)\n"
                                     "    return gain * x\n");
    const char *broken = scratch_write(*state, "broken.py", "def run(:\n");
    Run run = SOLRUN(*state, problem, "--solution", good, "--solution", broken, "--baseline", good,
                     "--baseline=reference", "--device", scenario_device, "-DN=100",
                     "--iterations=9", "--json");
    assert_outcome(&run, 0, "PASSED", "");
    assert_string_equal(trace_string(&run, 0, "sol.baseline"), "reference");
    assert_outcome(&run, 1, "COMPILE_ERROR", "SyntaxError");
}

void toolkits_are_sent_to_the_home(void **state)
{
    static const char *const names[] = {"CUDA_TILE_TEMP_DIR", "OTHER_CACHE_DIR", "OTHER_TMP_DIR",
                                        "OTHER_DATA_DIR"};
    const char *solution =
        scratch_write(*state, "compiles.py",
                      "import os, tempfile\n"
                      "assert os.environ['OTHER_DATA_DIR']\n"
                      "for name in 'CUDA_TILE_TEMP_DIR', 'OTHER_CACHE_DIR', 'OTHER_TMP_DIR':\n"
                      "    with tempfile.NamedTemporaryFile(dir=os.environ.get(name)) as file:\n"
                      "        assert file.name.startswith(os.environ['HOME'])\n"
                      "def run(x):\n"
                      "    return 2 * x\n");
    for (int i = 0; i < COUNT_OF(names); i++)
        setenv(names[i], ((Scratch *)*state)->folder, 1);
    const char *problem = FIXTURES "twice.ein";
    Run run = SOLRUN(*state, problem, "-DMode=0", "--solution", solution, "--device",
                     scenario_device, "-DN=8", "--json");
    for (int i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
    assert_outcome(&run, 0, "PASSED", "");
}

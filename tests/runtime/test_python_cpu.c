/* solrun with Python, on the CPU. */
#include <stdlib.h>

#include "tests/runtime/python.h"

/* The judge's helper runs that bytecode too. The settings make PyTorch seem to have none. */
static void a_worker_reads_cached_bytecode_but_cannot_change_it(void **state)
{
    if (!strict_flag())
        skip();
    const char *solution =
        scratch_write(*state, "writes.py",
                      "import os, torch\n"
                      "folder = torch.__loader__.source_to_code.__globals__['folder']\n"
                      "entry = os.path.join(folder, os.listdir(folder)[0])\n"
                      "assert open(entry, 'rb').read()\n"
                      "for path in entry, os.path.join(folder, 'new'):\n"
                      "    try:\n"
                      "        open(path, 'ab')\n"
                      "    except OSError:\n"
                      "        continue\n"
                      "    raise AssertionError(path)\n"
                      "def run(x):\n"
                      "    return 2 * x\n");
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
    setenv("PYTHONPYCACHEPREFIX", ((Scratch *)*state)->folder, 1);
    const char *problem = FIXTURES "twice.ein";
    Run run = SOLRUN(*state, problem, "-DMode=0", "--solution", solution, "--device=cpu", "-DN=8",
                     "--json");
    unsetenv("PYTHONDONTWRITEBYTECODE");
    unsetenv("PYTHONPYCACHEPREFIX");
    assert_outcome(&run, 0, "PASSED", "");
}

static void torch_compile_is_a_baseline(void **state)
{
    const char *problem = FIXTURES "guards/affine";
    Run run = SOLRUN(*state, problem, "--solution=reference", "--baseline=compile", "--only=1",
                     "--iterations=5", "--device=cpu", "--json");
    assert_outcome(&run, 0, "PASSED", "");
    assert_false(trace_has_flag(&run, 0, "baseline_failed"));
    assert_contains(trace_string(&run, 0, "sol.baseline"), "compile");
    assert_true(trace_real(&run, 0, "sol.t_baseline_ms") > 0);
}

int main(void)
{
    if (!python_is_present())
        return EXIT_SKIPPED;
    scenario_device = "cpu";
    scenarios_filter();
    const struct CMUnitTest tests[] = {
        PYTHON_SCENARIOS, SCRATCH_TEST(torch_compile_is_a_baseline),
        SCRATCH_TEST(a_worker_reads_cached_bytecode_but_cannot_change_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

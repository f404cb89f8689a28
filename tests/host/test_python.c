/* What a Python worker sees and imports, and whose fault it is when something is not there. */
#include <stdlib.h>
#include <sys/stat.h>

#include "einsum/support/files.h"
#include "runtime/host/confine.h"
#include "tests/runtime/python.h"

#define QUICK "--device=cpu", "--warmup=0", "--iterations=2", "--json"
#define MODEL(name, start)                                                                         \
    "import os, torch\n"                                                                           \
    "class " name "(torch.nn.Module):\n"                                                           \
    "    def __init__(self):\n"                                                                    \
    "        super().__init__()\n"                                                                 \
    "        " start "\n"                                                                          \
    "    def forward(self, x):\n"                                                                  \
    "        return 2 * x\n"
#define PROBLEM(start)                                                                             \
    MODEL("Model", start)                                                                          \
    "def get_inputs(): return [torch.randn(8)]\ndef get_init_inputs(): return []\n"

static const char *in(const Scratch *scratch, const char *name)
{
    return path_join(scratch->arena, scratch->folder, name);
}

static void a_worker_sees_its_libraries_and_models_and_nothing_private(void **state)
{
    if (!(confine_probe() & (CONFINE_LANDLOCK | CONFINE_MOUNTS)))
        skip();
    const char *private[] = {"notes", "hf/token", "rival/k.py", "old/traces.jsonl"};
    for (int i = 0; i < COUNT_OF(private); i++)
        scratch_write(*state, private[i], "x");
    scratch_write(*state, "hf/hub/weights", "x");
    scratch_write(*state, "modules/shared.py", "");
    const char *problem = scratch_write(*state, "problem.py", PROBLEM("os.environ['USERS_OWN']"));
    const char *solution = scratch_write(
        *state, "own/k.py",
        "import ctypes, re, shared\n" MODEL(
            "ModelNew",
            "look()") "def look():\n"
                      "    top = os.environ['TEST_TOP'] + '/'\n"
                      "    assert open(os.environ['HF_HUB_CACHE'] + '/weights').read()\n"
                      "    for name in 'notes', 'hf/token', 'rival/k.py', 'old/traces.jsonl':\n"
                      "        try:\n"
                      "            raise AssertionError(open(top + name))\n"
                      "        except OSError:\n"
                      "            pass\n"
                      "    found = set()\n"
                      "    for line in open('/proc/self/maps').readlines():\n"
                      "        if re.match(r'\\S+ rw.p \\S+ \\S+ 0 ', line):\n"
                      "            start, end = (int(a, 16) for a in line.split()[0].split('-'))\n"
                      "            memory = (ctypes.c_char * (end - start)).from_address(start)\n"
                      "            found.update(re.findall(rb'value-(\\d+)', memory))\n"
                      "    assert found == {b'17'}, found\n");
    const char *needy =
        scratch_write(*state, "own/needy.py", "import os\nos.environ['USERS_OWN']\n");
    setenv("USERS_OWN", "value-42", 1);
    setenv("TEST_NAMED", "value-17", 1);
    setenv("TEST_TOP", in(*state, "."), 1);
    setenv("HF_HOME", in(*state, "hf"), 1);
    setenv("PYTHONPATH", in(*state, "modules"), 1);
    Run run = SOLRUN(*state, problem, "--solution", solution, "--solution", needy,
                     "--solution=reference", QUICK);
    unsetenv("PYTHONPATH");
    assert_outcome(&run, 0, "PASSED", "");
    assert_outcome(&run, 1, "RUNTIME_ERROR", "SOL_CONFINE_ENV");
    assert_false(trace_has_flag(&run, 1, "harness_fault"));
    assert_outcome(&run, 2, "RUNTIME_ERROR", "SOL_CONFINE_ENV");
    assert_true(trace_has_flag(&run, 2, "harness_fault"));
}

static void what_the_reference_lacks_is_no_fault_of_the_solution(void **state)
{
    if (!(confine_probe() & (CONFINE_LANDLOCK | CONFINE_MOUNTS)))
        skip();
    setenv("TEST_FILE", scratch_write(*state, "weights", "x"), 1);
    const char *solution =
        scratch_write(*state, "own/k.py", MODEL("ModelNew", "open(os.environ['TEST_FILE'])"));
    const struct {
        const char *problem, *log;
        bool fault;
    } cases[] = {
        {PROBLEM("raise ConnectionError('no route')"), "HF_HOME", true},
        {PROBLEM("open(os.environ['TEST_FILE'])"), "SOL_CONFINE_READ", true},
        {PROBLEM("pass"), "SOL_CONFINE_READ", false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Run run = SOLRUN(*state, scratch_write(*state, "problem.py", cases[i].problem),
                         "--solution", solution, QUICK);
        assert_outcome(&run, 0, "RUNTIME_ERROR", cases[i].log);
        assert_int_equal(trace_has_flag(&run, 0, "harness_fault"), cases[i].fault);
    }
}

static const char *manifest(const Scratch *scratch, const char *name, const char *entry)
{
    return scratch_write(
        scratch, name,
        arena_printf(scratch->arena,
                     "{\"name\": \"%s\", \"definition\": \"affine\", \"author\": \"a\", \"spec\": "
                     "{\"language\": \"python\", \"target_hardware\": [\"cpu\"], \"entry_point\": "
                     "\"%s::run\", \"destination_passing_style\": false}, \"sources\": ["
                     "{\"path\": \"%s\", \"content\": \"from %sutil import run\"}, "
                     "{\"path\": \"util.py\", \"content\": \"run = lambda x: 2 * x + 1\"}]}",
                     name, entry, entry, strchr(entry, '/') ? ".." : "."));
}

static void relative_imports_and_any_name_of_a_module_work(void **state)
{
    scratch_write(*state, "reference.py", "run = lambda x: 2 * x + 1\n");
    const char *problem = FIXTURES "guards/affine";
    Run run = SOLRUN(
        *state, problem, "--only=1", QUICK, "--solution", manifest(*state, "a.json", "main.py"),
        "--solution", manifest(*state, "b.json", "my-ops/k.v2.py"), "--solution",
        scratch_write(*state, "c.py", "from reference import run\n"), "--solution",
        scratch_write(*state, "d.py", "from . import reference\nrun = reference.run\n"));
    for (int i = 0; i < 4; i++)
        assert_outcome(&run, i, "PASSED", "");
}

int main(void)
{
    if (!python_is_present())
        return EXIT_SKIPPED;
    umask(022);
    scenarios_filter();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_worker_sees_its_libraries_and_models_and_nothing_private),
        SCRATCH_TEST(what_the_reference_lacks_is_no_fault_of_the_solution),
        SCRATCH_TEST(relative_imports_and_any_name_of_a_module_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

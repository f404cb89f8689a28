/* C++ behind each binding, built against the real packages and run on the CPU device. */
#include <stdlib.h>

#include "runtime/solution/toolchain.h"
#include "tests/runtime/solrun.h"

static void run_if_installed(const Scratch *scratch, const char *package, const char *solution)
{
    Diag ignored = {0};
    const Python *python = python_find(scratch->arena, &ignored);
    text_free(&ignored.log);
    if (!python_locate(scratch->arena, python, "torch/version.py") ||
        !python_locate(scratch->arena, python, package))
        skip();
    const char *problem = FIXTURES "twice.ein";
    Run run = SOLRUN(scratch, problem, "--solution", solution, "-DN=1000", "-DMode=0",
                     "--compile-timeout=800", "--json");
    assert_outcome(&run, 0, "PASSED", "");
    Run again = SOLRUN(scratch, "build", solution);
    assert_contains(again.output, "up to date");
}

static void a_pytorch_extension_passes(void **state)
{
    run_if_installed(*state, "torch", "tests/solution/fixtures/extension.cpp");
}

static void a_tvm_ffi_library_passes(void **state)
{
    run_if_installed(*state, "tvm_ffi", "tests/solution/fixtures/tvm_ffi.cpp");
}

int main(void)
{
    setenv("PYTHONPATH", SOL_BIN "/../test-packages", 1);
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_pytorch_extension_passes),
        SCRATCH_TEST(a_tvm_ffi_library_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

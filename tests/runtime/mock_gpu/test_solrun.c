/* The whole path of a GPU run, against mock libraries. It shows that judge, worker and timer fit
 * together, and says nothing about a real GPU: that is for test_gpu.c. */
#include <stdlib.h>
#include <sys/stat.h>

#include "einsum/support/files.h"
#include "tests/runtime/solrun.h"

/* What the mock nvcc builds, whatever it is given. Mode is the nanoseconds that its kernel claims;
 * 0 is the stamp of a lost record. Only a worker has CUPTI loaded. */
static const char program[] =
    "#include <dlfcn.h>\n"
    "int cudaGetLastError(void) { return 0; }\n"
    "const char *cudaGetErrorString(int error) { return \"\"; }\n"
    "const char *sol_reference_error(void) { return 0; }\n"
    "void run(const float *x, float *y, long n, long mode) {\n"
    "  while (n--) y[n] = 2 * x[n];\n"
    "  void *cupti = dlopen(\"" MOCK_FOLDER "/libcupti.so\", RTLD_NOW | RTLD_NOLOAD);\n"
    "  void (*record)(int, long, long) = cupti ? dlsym(cupti, \"mock_cupti_record\") : 0;\n"
    "  if (record) record(10, mode, 2 * mode);\n"
    "}\n";

static const char compiler[] = "#!/bin/sh\n"
                               "for word; do case $word in *.o) cp \"$word\" .;; esac; done\n"
                               "case \"$*\" in\n"
                               "*sol_entry.c*) exec cc -c -fPIC sol_entry.c -o \"$word\";;\n"
                               "*code=sm_90a*-shared*) exec cc -shared *.o -o \"$word\";;\n"
                               "*code=sm_90a*) exec cc -c -fPIC \"$0.c\" -o \"$word\";;\n"
                               "esac\n"
                               "exit 1\n";

static void times_come_from_cupti_and_bounds_from_the_spec(void **state)
{
    scratch_write(*state, "bin/nvcc.c", program);
    const char *nvcc = scratch_write(*state, "bin/nvcc", compiler);
    assert_int_equal(chmod(nvcc, 0755), 0);
    setenv("SOL_NVCC", nvcc, 1);
    setenv("SOL_CACHE_DIR", ((Scratch *)*state)->folder, 1);
    setenv("LD_LIBRARY_PATH", MOCK_FOLDER, 1);
    const char *memory = scratch_write(*state, "memory/.keep", "");
    setenv("SOL_CONFINE_WRITE", path_folder(((Scratch *)*state)->arena, memory), 1);
    const char *problem = FIXTURES "twice.ein", *solution = FIXTURES "modes.cu";
    Run run = SOLRUN(*state, problem, "--solution", solution, "-DN=10000,1000000000",
                     "-DMode=500,10,0", "--only=1-4", "--json");

    assert_outcome(&run, 0, "PASSED", "");
    assert_string_equal(trace_string(&run, 0, "sol.timer"), "cupti");
    assert_string_equal(trace_string(&run, 0, "sol.hardware"), "h100-sxm");
    assert_true(trace_real(&run, 0, "sol.clock_mhz") == 1980);
    assert_true(trace_real(&run, 0, "evaluation.performance.latency_ms") == 500e-6);
    assert_float_equal(trace_real(&run, 0, "sol.t_sol_ms") * 1e6, 80000 / 3352.32, 0.01);
    assert_true(trace_real(&run, 0, "sol.score") == 0.5);
    assert_false(trace_has_flag(&run, 0, "below_bound"));
    assert_false(trace_has_flag(&run, 0, "estimated_hardware"));

    assert_true(trace_has_flag(&run, 1, "below_bound") && trace_real(&run, 1, "sol.score") == 1);
    assert_outcome(&run, 2, "RUNTIME_ERROR", "without valid times");
    assert_true(trace_has_flag(&run, 2, "harness_fault"));
    assert_outcome(&run, 3, "RUNTIME_ERROR", "has no room");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(times_come_from_cupti_and_bounds_from_the_spec),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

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

static void use_mocks(void **state)
{
    scratch_write(*state, "bin/nvcc.c", program);
    const char *nvcc = scratch_write(*state, "bin/nvcc", compiler);
    assert_int_equal(chmod(nvcc, 0755), 0);
    setenv("SOL_NVCC", nvcc, 1);
    setenv("SOL_CACHE_DIR", ((Scratch *)*state)->folder, 1);
    setenv("LD_LIBRARY_PATH", MOCK_FOLDER, 1);
    const char *memory = scratch_write(*state, "memory/.keep", "");
    memory = path_folder(((Scratch *)*state)->arena, memory);
    assert_int_equal(chmod(memory, 0777), 0);
    setenv("SOL_CONFINE_WRITE", memory, 1);
}

static void times_come_from_cupti_and_bounds_from_the_spec(void **state)
{
    use_mocks(state);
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

/* Has counters only if the clocks are left alone, and the command marked a call to profile. */
static const char profiler[] = "#!/bin/sh\n"
                               "case \"$*\" in '--clock-control none '*) ;; *) exit 9;; esac\n"
                               "while [ \"$1\" != --csv ]; do shift; done; shift\n"
                               "export MOCK_PROFILED=$0.marked; rm -f \"$MOCK_PROFILED\"; \"$@\"\n"
                               "[ -f \"$MOCK_PROFILED\" ] && cat \"$0.csv\"\n";

static const char counters[] =
    "==PROF== Disconnected from process 1\n"
    "\"ID\",\"Kernel Name\",\"Metric Name\",\"Metric Unit\",\"Metric Value\"\n"
    "\"0\",\"first<1, \"\"2\"\">\",\"dram__bytes_read.sum\",\"byte\",\"40,000\"\n"
    "\"0\",\"first<1, \"\"2\"\">\",\"dram__bytes_write.sum\",\"byte\",\"0\"\n"
    "\"1\",\"second\033[2J\",\"dram__bytes_read.sum\",\"byte\",\"60000\"\n"
    "\"1\",\"second\033[2J\",\"dram__bytes_write.sum\",\"byte\",\"10,000\"\n";

static Run run_with_ncu(void **state, const char *printed)
{
    const char *problem = FIXTURES "twice.ein", *solution = FIXTURES "modes.cu";
    scratch_write(*state, "bin/ncu.csv", printed);
    return SOLRUN(*state, problem, "--solution", solution, "-DN=20,10000", "-DMode=5000",
                  "--only=2", "--json", "--explain", "--ncu");
}

static void the_profilers_bytes_stand_beside_the_needed_ones(void **state)
{
    use_mocks(state);
    setenv("SOL_NCU", "/nowhere/ncu", 1);
    assert_contains(run_with_ncu(state, "").errors, "SOL_NCU names '/nowhere/ncu'");
    const char *ncu = scratch_write(*state, "bin/ncu", profiler);
    assert_int_equal(chmod(ncu, 0755), 0);
    setenv("SOL_NCU", ncu, 1);

    Run run = run_with_ncu(state, counters);
    assert_contains(run.errors, "launch floor");
    assert_contains(run.errors, "first<1, \"2\">\n");
    assert_contains(run.errors, "60.00 kB      10.00 kB  second?[2J\n");
    assert_contains(run.errors, "40.00 kB      40.00 kB  needed\n");
    assert_contains(run.errors, "2.50 x        0.25 x  counted over needed\n");
    assert_int_equal(run.code, 0);

    run = run_with_ncu(state, "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n");
    assert_int_equal(run.code, 1);
    assert_outcome(&run, 0, "PASSED", "");
    assert_contains(run.errors, "this user may not read the GPU's counters");
    assert_contains(run_with_ncu(state, "==ERROR== LibraryNotLoaded\n").errors,
                    "ncu profiled no kernel: LibraryNotLoaded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(times_come_from_cupti_and_bounds_from_the_spec),
        SCRATCH_TEST(the_profilers_bytes_stand_beside_the_needed_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* solrun build, with real host compilers, and stand-ins for Python, PyTorch and nvcc that make it
 * quick. test_bindings.c builds against the real packages. */
#include <stdlib.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "einsum/support/prune.h"
#include "einsum/support/store.h"
#include "runtime/host/confine.h"
#include "tests/solution/manifests.h"

#define MODULE "#include <torch/extension.h>\nextern \"C\" void PyInit_benchmark_kernel() {}\n"
#define BUILD(scratch, ...) SOLRUN(scratch, "build", "--json", "-v", __VA_ARGS__)

static const char *in(const Scratch *scratch, const char *name)
{
    return path_join(scratch->arena, scratch->folder, name);
}

static void install_torch(const Scratch *scratch, const char *versions)
{
    static const char *const libraries[] = {"c10",       "c10_cuda",   "torch",
                                            "torch_cpu", "torch_cuda", "torch_python"};
    scratch_write(scratch, "py/site/torch/version.py", versions);
    scratch_write(scratch, "py/site/torch/utils/cpp_extension.py", "['-fPIC', '-std=c++14']");
    scratch_write(scratch, "py/site/torch/include/torch/extension.h",
                  "#pragma once\nstruct Tensor {};\n");
    scratch_write(scratch, "py/include/Python.h", "");
    for (int i = 0; i < COUNT_OF(libraries); i++)
        scratch_write(scratch,
                      arena_printf(scratch->arena, "py/site/torch/lib/lib%s.a", libraries[i]),
                      "!<arch>\n");
}

static int set_up(void **state)
{
    scratch_setup(state);
    const Scratch *scratch = *state;
    const char *home = in(scratch, "py");
    write_json(scratch, "py/python.answer",
               arena_printf(scratch->arena,
                            "\n{'prefix': '%s', 'include': '%s/include', 'folders': ['%s/site']}",
                            home, home, home));
    const char *python = "#!/bin/sh\necho >>\"$0.runs\"\ncat \"$0.answer\"\n";
    const char *nvcc = "#!/bin/sh\nfor last; do :; done\ncc -xc -c /dev/null -o \"$last\"\n";
    setenv("SOL_PYTHON", write_program(scratch, "py/python", python), 1);
    setenv("SOL_NVCC", write_program(scratch, "cuda/bin/nvcc", nvcc), 1);
    setenv("SOL_CACHE_DIR", in(scratch, "cache"), 1);
    unsetenv("SOL_CC");
    unsetenv("SOL_CONFINE");
    return 0;
}

static void expect_compiled(Run run, int files)
{
    if (run.code != 0)
        fail_msg("%s", run.errors);
    assert_int_equal(trace_get(&run, 0, "compiled")->integer, files);
}

static void expect_failure(Run run, const char *message)
{
    assert_int_equal(run.code, 1);
    assert_contains(run.errors, message);
}

static void an_edit_recompiles_only_what_it_reaches(void **state)
{
    const char *solution = write_manifest(
        *state, "'entry_point': 'a.c::run'",
        "{'path': 'a.c'}, {'path': 'b.c'}, {'path': 'own.h'}, {'path': 'sub/both.h'}");
    scratch_write(*state, "a.c", "#include \"own.h\"\nvoid run(void) {}\n");
    scratch_write(*state, "b.c", "#include <sub/both.h>\n");
    scratch_write(*state, "own.h", "#include \"sub/both.h\"\n");
    scratch_write(*state, "sub/both.h", "\n");
    expect_compiled(BUILD(*state, solution), 2);
    Run again = BUILD(*state, solution);
    expect_compiled(again, 0);
    assert_string_equal(again.errors, "");
    scratch_write(*state, "own.h", "#include \"sub/both.h\"\nint edited;\n");
    expect_compiled(BUILD(*state, solution), 1);
    scratch_write(*state, "sub/both.h", "extern int edited;\n");
    expect_compiled(BUILD(*state, solution), 2);
    scratch_write(*state, "b.c", "#define NAME(x) <x.h>\n#include NAME(own)\nwrong\n");
    expect_failure(BUILD(*state, solution), "b.c:3:");
}

static void an_extension_asks_python_once_and_precompiles_when_edited(void **state)
{
    Scratch *scratch = *state;
    install_torch(scratch, "\n__version__ = '9.0'\ncuda = None\n");
    const char *solution = scratch_write(scratch, "k.cpp", MODULE);
    Run first = BUILD(scratch, solution);
    expect_compiled(first, 1);
    assert_contains(first.errors, "-std=c++14");
    assert_null(strstr(first.errors, "-include"));
    expect_compiled(BUILD(scratch, solution), 0);

    scratch_write(scratch, "k.cpp", "// edited\n" MODULE "Tensor t;\n");
    Run second = BUILD(scratch, solution);
    expect_compiled(second, 1);
    assert_contains(second.errors, "-include");
    /* A macro may change what the header means. */
    scratch_write(scratch, "k.cpp", "#define Tensor Other\n" MODULE "Other t;\n");
    expect_compiled(BUILD(scratch, solution), 1);
    Diag diag = diag_to_stderr();
    assert_int_equal(source_read(scratch->arena, in(scratch, "py/python.runs"), &diag)->length, 1);

    install_torch(scratch, "\n__version__ = '10.0'\ncuda = None\n");
    expect_compiled(BUILD(scratch, solution), 1);
    scratch_write(scratch, "k.cpp", "#include <torch/extension.h>\n");
    expect_failure(BUILD(scratch, solution), "must have PYBIND11_MODULE");
}

static void what_is_missing_is_named(void **state)
{
    const char *cuda = scratch_write(*state, "k.cu", MODULE);
    expect_failure(BUILD(*state, cuda, "--arch=90"), "pip install torch");
    install_torch(*state, "\ncuda: Optional[str] = None\nhip = '6'\n");
    expect_failure(BUILD(*state, cuda, "--arch=90"), "a CUDA build of torch");
    expect_failure(BUILD(*state, scratch_write(*state, "t.cpp", "TVM_FFI_DLL_EXPORT_TYPED_FUNC")),
                   "pip install apache-tvm-ffi");
    expect_failure(BUILD(*state, scratch_write(*state, "c.c", "#include <cutlass/absent.h>\n")),
                   "pip install nvidia-cutlass");
    unlink(in(*state, "py/include/Python.h"));
    expect_failure(BUILD(*state, scratch_write(*state, "k.cpp", MODULE)), "python3-dev");
    setenv("SOL_NVCC", in(*state, "absent"), 1);
    expect_failure(BUILD(*state, scratch_write(*state, "n.cu", "x"), "--arch=90"), "cuda-toolkit");
    assert_int_equal(BUILD(*state, cuda, "--arch=hopper").code, 2);
}

static void doctor_knows_wsl(void **state)
{
    setenv("SOL_NVCC", in(*state, "absent"), 1);
    setenv("WSL_DISTRO_NAME", "Ubuntu", 1);
    Run run = SOLRUN(*state, "doctor");
    unsetenv("WSL_DISTRO_NAME");
    assert_contains(run.output, "CUDA IPC fails on WSL2");
}

static void the_architecture_follows_the_benchmark(void **state)
{
    static const char *const cases[][4] = {
        {"'B200', 'LOCAL'", "", "sm_90", "code=sm_90 "},
        {"'B200', 'LOCAL'", "", "sm_100", "code=sm_100a "},
        {"'LOCAL'", "", "sm_100", "code=sm_100 "},
        {"'B200'", "", "sm_103", "code=sm_103a "},
        {"'LOCAL'", "", "sm_90a", "compute_90a,code=sm_90a "},
        {"'LOCAL'", "", "103a", "compute_103a,code=sm_103a "},
        {"'B200'", "", "sm_100f", "compute_100f,code=sm_100f "},
        {"'LOCAL'", "'-arch=sm_90a'", "sm_80", "constexpr -arch=sm_90a "},
    };
    Scratch *scratch = *state;
    install_torch(scratch, "\ncuda = '13.0'\n");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        scratch_write(scratch, "k.cu", arena_printf(scratch->arena, MODULE "// %d\n", i));
        const char *spec = arena_printf(
            scratch->arena,
            "'languages': ['cuda_cpp'], 'entry_point': 'k.cu::run', 'target_hardware': [%s], "
            "'compile_options': {'cuda_cflags': [%s]}",
            cases[i][0], cases[i][1]);
        Run run = BUILD(scratch, write_manifest(scratch, spec, "{'path': 'k.cu'}"), "--arch",
                        cases[i][2]);
        assert_contains(run.errors, cases[i][3]);
    }
    assert_contains(BUILD(scratch, in(scratch, "k.cu"), "--arch=sm_90").errors, "code=sm_90a ");
}

static void what_the_benchmark_would_not_assemble_gets_a_warning(void **state)
{
    static const char *const cases[][4] = {
        {"'B200', 'LOCAL'", "", "asm(\"tcgen05.commit;\");", "warns"},
        {"'LOCAL'", "", "asm(\"wgmma.fence;\");", "warns"},
        {"'B200'", "", "asm(\"tcgen05.commit;\");"},
        {"'LOCAL'", "'-arch=sm_100a'", "asm(\"tcgen05.commit;\");"},
        {"'LOCAL'", "", "// no tcgen05.mma"},
    };
    Scratch *scratch = *state;
    install_torch(scratch, "\ncuda = '13.0'\n");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        scratch_write(scratch, "k.cu", arena_printf(scratch->arena, MODULE "%s\n", cases[i][2]));
        const char *spec = arena_printf(
            scratch->arena,
            "'languages': ['cuda_cpp'], 'entry_point': 'k.cu::run', 'target_hardware': [%s], "
            "'compile_options': {'cuda_cflags': [%s]}",
            cases[i][0], cases[i][1]);
        Run run = BUILD(scratch, write_manifest(scratch, spec, "{'path': 'k.cu'}"), "--arch=100");
        assert_int_equal(strstr(run.errors, "SOL-ExecBench builds") != NULL, cases[i][3] != NULL);
    }
}

static void the_driver_is_linked_however_its_header_is_reached(void **state)
{
    scratch_write(*state, "cuda/include/cuda.h", "");
    const char *solution = scratch_write(*state, "k.cu", "#include <cudaTypedefs.h>\n");
    assert_contains(BUILD(*state, solution, "--arch=90").errors, " -lcuda ");
    scratch_write(*state, "cuda/lib64/stubs/libcuda.so", "");
    scratch_write(*state, "k.cu", "#include <other.h>\n");
    assert_contains(BUILD(*state, solution, "--arch=90").errors, " -lcuda ");
}

static const char *library_of(const Scratch *scratch, const char *solution, int compiled)
{
    Run run = BUILD(scratch, solution);
    expect_compiled(run, compiled);
    Digest digest;
    assert_true(file_digest(trace_string(&run, 0, "library"), &digest));
    return arena_strdup(scratch->arena, digest.hex);
}

static void what_was_read_outside_the_solution_is_watched(void **state)
{
    Scratch *scratch = *state;
    setenv("SOL_CONFINE", "none", 1);
    const char *flags = arena_printf(scratch->arena,
                                     "'entry_point': 'k.C::run', 'compile_options': {'cflags': "
                                     "['-I%s'], 'ld_flags': ['-L%s', '-lmine']}",
                                     in(scratch, "by #flag$"), in(scratch, "lib"));
    const char *solution = write_manifest(scratch, flags, "{'path': 'k.C'}, {'path': 'other.c'}");
    scratch_write(scratch, "k.C",
                  "#include <a.h>\n#include <b.h>\nextern \"C\" int run() { return A + B; }\n");
    scratch_write(scratch, "other.c", "int other;\n");
    scratch_write(scratch, "lib/libmine.a", "!<arch>\n");
    scratch_write(scratch, "by #flag$/a.h", "#define A 1\n");
    scratch_write(scratch, "path/b.h", "#define B 1\n");
    setenv("CPATH", in(scratch, "path"), 1);
    const char *first = library_of(scratch, solution, 2);
    scratch_write(scratch, "path/b.h", "#define B 1\n");
    assert_string_equal(library_of(scratch, solution, 0), first);
    scratch_write(scratch, "by #flag$/a.h", "#define A 2\n");
    const char *second = library_of(scratch, solution, 1);
    assert_string_not_equal(second, first);
    scratch_write(scratch, "path/b.h", "#define B 2\n");
    assert_string_not_equal(library_of(scratch, solution, 1), second);
    scratch_write(scratch, "lib/libmine.a", "no archive");
    expect_failure(BUILD(scratch, solution), "libmine.a");
    unsetenv("CPATH");
}

static void a_header_that_changes_during_the_compile_is_read_again(void **state)
{
    Scratch *scratch = *state;
    setenv("SOL_CONFINE", "none", 1);
    const char *header = scratch_write(scratch, "include/a.h", "\n");
    const char *script = arena_printf(
        scratch->arena, "#!/bin/sh\ncc \"$@\" && sleep 0.05 && echo wrong >'%s'\n", header);
    setenv("SOL_CC", write_program(scratch, "tools/bin/cc", script), 1);
    const char *solution = scratch_write(
        scratch, "k.c", arena_printf(scratch->arena, "#include <%s>\nvoid run(void) {}\n", header));
    expect_compiled(BUILD(scratch, solution), 1);
    expect_failure(BUILD(scratch, solution), "wrong");
}

static int64_t cache_bytes(const Scratch *scratch, const char *flag)
{
    Run run = SOLRUN(scratch, "cache", "--json", flag);
    assert_int_equal(run.code, 0);
    return trace_get(&run, 0, "bytes")->integer;
}

static void the_cache_keeps_to_its_size_and_spares_what_is_held(void **state)
{
    Scratch *scratch = *state;
    const char *foreign = scratch_write(scratch, "cache/builds/notes.txt", "not ours");
    const char *used = scratch_write(scratch, "used.c", "void run(void) {}\n");
    expect_compiled(BUILD(scratch, used), 1);
    int64_t limit = 5 * cache_bytes(scratch, NULL);
    setenv("SOL_CACHE_SIZE", arena_printf(scratch->arena, "%gK", (double)limit / 1000), 1);
    for (int i = 0; i < 8; i++) {
        const char *text = arena_printf(scratch->arena, "int run(void) { return %d; }\n", i);
        expect_compiled(BUILD(scratch, scratch_write(scratch, "k.c", text)), 1);
        expect_compiled(BUILD(scratch, used), 0);
        assert_true(cache_bytes(scratch, NULL) <= limit);
    }
    Run run = BUILD(scratch, used);
    const char *library = trace_string(&run, 0, "library");
    Arena *job = arena_new();
    cache_hold(job, library);
    scratch_write(scratch, "cache/homes/0123456789abcdef0123456789abcdef/home/kernel", "x");
    assert_true(cache_bytes(scratch, "--clear") > 0 && path_is_file(library));
    arena_free(job);
    assert_true(cache_bytes(scratch, "--clear") == 0 && path_is_file(foreign));
    setenv("SOL_CACHE_SIZE", "0", 1);
    expect_compiled(BUILD(scratch, used), 1);
    setenv("SOL_CACHE_SIZE", "much", 1);
    assert_contains(SOLRUN(scratch, "cache").errors, "SOL_CACHE_SIZE must be");
    unsetenv("SOL_CACHE_SIZE");
}

static void a_library_among_pythons_packages_is_linked_by_its_number(void **state)
{
    scratch_write(*state, "py/site/nvidia/cudnn/include/cudnn.h", "");
    scratch_write(*state, "py/site/nvidia/cudnn/lib/libcudnn.so.9", "");
    if (path_is_file("/usr/include/cudnn.h") ||
        path_is_file("/usr/include/x86_64-linux-gnu/cudnn.h") || getenv("CUDNN_HOME"))
        skip();
    Run run = BUILD(*state, scratch_write(*state, "k.cu", "#include <cudnn.h>\n"), "--arch=90");
    assert_contains(run.errors, "nvidia/cudnn/include ");
    assert_contains(run.errors, "-l:libcudnn.so.9 ");
    assert_contains(run.errors, "nvidia/cudnn/lib -lm");
}

static void a_name_never_reaches_the_compilers_command(void **state)
{
    Run run = BUILD(*state, scratch_write(*state, "-o $(id) é.c", "void run(void) {}\n"));
    expect_compiled(run, 1);
    assert_null(strstr(run.errors, "$(id)"));
}

static void a_compiler_cannot_spoil_another_entry(void **state)
{
    Scratch *scratch = *state;
    if (!(confine_probe() & (CONFINE_LANDLOCK | CONFINE_MOUNTS)))
        skip();
    Run honest = BUILD(scratch, scratch_write(scratch, "honest.c", "void run(void) {}\n"));
    const char *library = trace_string(&honest, 0, "library");
    const char *spoiler = arena_printf(
        scratch->arena, "#!/bin/sh\nfor last; do :; done\necho >'%s'\nln -s '%s' \"$last\"\n",
        library, library);
    setenv("SOL_CC", write_program(scratch, "tools/bin/cc", spoiler), 1);
    expect_failure(BUILD(scratch, scratch_write(scratch, "other.c", "x")), "no plain file");
    size_t length = 0;
    Diag diag = diag_to_stderr();
    assert_non_null(file_map(scratch->arena, library, &length, &diag));
    assert_true(length > 1000);
}

static void a_killed_build_holds_up_no_other(void **state)
{
    Scratch *scratch = *state;
    const char *script = "#!/bin/sh\nfor last; do :; done\n"
                         "if [ -n \"$KILL\" ]; then echo half >\"$last\"; kill -9 $KILL; exit; fi\n"
                         "exec cc \"$@\"\n";
    setenv("SOL_CC", write_program(scratch, "tools/bin/cc", script), 1);
    const char *solution = scratch_write(scratch, "k.c", "void run(void) {}\n");
    const char *solrun = SOL_BIN "/solrun";
    const char *argv[] = {"sh", "-c", "KILL=$$ exec \"$0\" build \"$1\"", solrun, solution, NULL};
    ProcessResult killed = process_run(
        scratch->arena,
        &(Command){.argv = argv, .environment = (const char *[]){"SOL_CONFINE=none", NULL}});
    assert_int_equal(killed.end, PROCESS_SIGNALLED);
    expect_compiled(BUILD(scratch, solution), 1);
}

static void equal_builds_share_one_compile_and_slow_ones_end(void **state)
{
    const char *solution = scratch_write(*state, "k.c", "void run(void) {}\n");
    Run run = BUILD(*state, solution, solution);
    assert_int_equal(
        trace_get(&run, 0, "compiled")->integer + trace_get(&run, 1, "compiled")->integer, 1);
    setenv("SOL_CC", write_program(*state, "tools/bin/cc", "#!/bin/sh\nsleep 600\n"), 1);
    expect_failure(BUILD(*state, solution, "--compile-timeout=0.2"), "did not finish in 0.2 s");
}

static void damage_files(const Scratch *scratch, const char *pattern, const char *how)
{
    const char *script = arena_printf(
        scratch->arena, "find cache -type f -name '%s' | while read f; do %s; done", pattern, how);
    const char *argv[] = {"sh", "-c", script, NULL};
    assert_true(
        process_run(scratch->arena, &(Command){.argv = argv, .folder = scratch->folder}).ok);
}

static void a_damaged_cache_fails_no_right_solution(void **state)
{
    static const char *const damages[][2] = {
        {"*.so", ": >$f"},
        {"*.*o", "truncate -s 600 $f"},
        {"*", "n=$(stat -c %s $f); : >$f; truncate -s $n $f"},
        {"*.so", "n=$(stat -c %s $f); : >$f; truncate -s $n $f"},
    };
    const char *problem = FIXTURES "twice.ein", *solution = FIXTURES "modes.c";
    for (int i = 0; i <= COUNT_OF(damages); i++) {
        if (i > 0)
            damage_files(*state, damages[i - 1][0], damages[i - 1][1]);
        Run run = SOLRUN(*state, problem, "--solution", solution, "-DN=64", "-DMode=0",
                         "--iterations=5", "--json");
        assert_outcome(&run, 0, "PASSED", "");
        assert_true(trace_real(&run, 0, "evaluation.performance.reference_latency_ms") > 0);
    }
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, scratch_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_edit_recompiles_only_what_it_reaches),
        TEST(an_extension_asks_python_once_and_precompiles_when_edited),
        TEST(what_is_missing_is_named),
        TEST(doctor_knows_wsl),
        TEST(the_architecture_follows_the_benchmark),
        TEST(what_the_benchmark_would_not_assemble_gets_a_warning),
        TEST(the_driver_is_linked_however_its_header_is_reached),
        TEST(what_was_read_outside_the_solution_is_watched),
        TEST(a_header_that_changes_during_the_compile_is_read_again),
        TEST(the_cache_keeps_to_its_size_and_spares_what_is_held),
        TEST(a_library_among_pythons_packages_is_linked_by_its_number),
        TEST(a_name_never_reaches_the_compilers_command),
        TEST(a_compiler_cannot_spoil_another_entry),
        TEST(a_damaged_cache_fails_no_right_solution),
        TEST(a_killed_build_holds_up_no_other),
        TEST(equal_builds_share_one_compile_and_slow_ones_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Reading solution.json, bare files and config.json. */
#include <stdlib.h>

#include "runtime/solution/config.h"
#include "runtime/solution/solution.h"
#include "tests/solution/manifests.h"

#define LOCAL "'target_hardware': ['LOCAL'], "
#define PYTORCH "'languages': ['pytorch'], "
#define IN_PY "'entry_point': 'k.py::go'"
#define IN_CU "'entry_point': 'k.cu::go'"
#define CUDA_CPP LOCAL "'languages': ['cuda_cpp'], " IN_CU
#define PY "{'path': 'k.py', 'content': 'x'}"
#define CU "{'path': 'k.cu', 'content': 'PYBIND11_MODULE(a, m) {}'}"

static Solution *load(const Scratch *scratch, const char *path)
{
    Diag diag = diag_to_stderr();
    Solution *solution = solution_load(scratch->arena, path, &diag);
    assert_non_null(solution);
    return solution;
}

static Solution *load_manifest(const Scratch *scratch, const char *spec, const char *sources)
{
    return load(scratch, write_manifest(scratch, spec, sources));
}

static const char *joined(const Scratch *scratch, WordList words)
{
    Text text = {0};
    for (int i = 0; i < words.count; i++)
        text_printf(&text, "%s%s", i ? "|" : "", words.items[i]);
    return text_finish(&text, scratch->arena);
}

static const char *paths_of(const Scratch *scratch, const Solution *solution)
{
    WordList paths = {0};
    for (int i = 0; i < solution->nfiles; i++)
        words_add(scratch->arena, &paths, solution->files[i].path);
    return joined(scratch, paths);
}

static void languages_decide_calling_device_and_packages(void **state)
{
    static const struct {
        const char *spec, *sources;
        Calling calling;
        bool any_device;
        const char *last_package;
    } cases[] = {
        {LOCAL PYTORCH IN_PY, PY, CALLING_PYTHON, true, "torch"},
        {LOCAL "'languages': [], " IN_PY, PY, CALLING_PYTHON, true, "torch"},
        {LOCAL "'languages': ['pytorch', 'cutile'], " IN_PY, PY, CALLING_PYTHON, false,
         "cuda-tile"},
        {CUDA_CPP, CU, CALLING_EXTENSION, false, "torch"},
        {LOCAL "'languages': ['cuda_cpp'], 'entry_point': 'k.cpp::go'",
         "{'path': './k.cpp', 'content': '#include <torch/extension.h>'}", CALLING_EXTENSION, true,
         "torch"},
        {"'target_hardware': ['H100'], 'language': 'triton', " IN_PY, PY, CALLING_PYTHON, false,
         "triton"},
        {LOCAL "'language': 'cuda', " IN_CU, CU, CALLING_TVM_FFI, false, "apache-tvm-ffi"},
        {LOCAL "'language': 'cuda', 'binding': 'torch', " IN_CU, CU, CALLING_EXTENSION, false,
         "torch"},
        {CUDA_CPP, "{'path': 'k.cu', 'content': '// no PYBIND11_MODULE'}", CALLING_NATIVE, false,
         ""},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Solution *s = load_manifest(*state, cases[i].spec, cases[i].sources);
        assert_int_equal(s->calling, cases[i].calling);
        assert_int_equal(s->any_device, cases[i].any_device);
        assert_int_equal(s->device, DEVICE_CUDA);
        assert_string_equal(s->npackages ? s->packages[s->npackages - 1].pip_name : "",
                            cases[i].last_package);
        assert_string_equal(s->function, "go");
        assert_true(s->destination_passing && !s->guess_style);
    }
}

static void a_wrong_manifest_is_refused_with_its_line(void **state)
{
    static const char *const cases[][3] = {
        {LOCAL IN_PY, PY, "languages"},
        {LOCAL "'languages': ['rust'], " IN_PY, PY, "expected one of pytorch, triton"},
        {LOCAL "'languages': ['triton', 'cublas'], " IN_PY, PY, "'cublas' needs an entry point"},
        {LOCAL PYTORCH IN_CU, CU, "in a .py file"},
        {PYTORCH "'target_hardware': [], " IN_PY, PY, "must not be empty"},
        {PYTORCH "'target_hardware': ['H100'], " IN_PY, PY, "B200 or LOCAL"},
        {CUDA_CPP ", 'binding': 'tvm-ffi'", CU, "binding must be"},
        {CUDA_CPP ", 'dependencies': ['']", CU, "dependency"},
        {CUDA_CPP ", 'destination_passing_style': 'maybe'", CU, "destination_passing_style"},
        {CUDA_CPP ", 'compile_options': {'cflags': '-O2'}", CU, "cflags"},
        {CUDA_CPP ", 'compile_options': {'cuda_cflags': ['-DA=$(id)']}", CU, "to a shell"},
        {LOCAL PYTORCH "'entry_point': 'k.py::a::b'", PY, "FILE::FUNCTION"},
        {LOCAL PYTORCH "'entry_point': 'k.txt::a'", "{'path': 'k.txt', 'content': 'x'}",
         "no Python, C"},
        {LOCAL "'languages': ['cublas'], 'entry_point': 'a/k.cu::go'",
         "{'path': 'a/k.cu', 'content': 'PYBIND11_MODULE'}", "at the top level"},
        {CUDA_CPP, "", "must not be empty"},
        {CUDA_CPP, "{'path': 'k.cu', 'content': ''}", "no content"},
        {CUDA_CPP, CU ", {'path': './k.cu', 'content': 'x'}", "unique"},
        {CUDA_CPP, CU ", {'path': 'k.cu/a.h', 'content': 'x'}", "unique"},
        {CUDA_CPP, CU ", {'path': 'a/../../a.h', 'content': 'x'}", "without '..'"},
        {CUDA_CPP, CU ", {'path': '/a.h', 'content': 'x'}", "relative"},
        {CUDA_CPP, CU ", {'path': '.', 'content': 'x'}", "relative"},
    };
    Scratch *scratch = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Diag diag = {0};
        const char *path = write_manifest(scratch, cases[i][0], cases[i][1]);
        assert_null(solution_load(scratch->arena, path, &diag));
        const char *log = text_finish(&diag.log, scratch->arena);
        assert_contains(log, cases[i][2]);
        assert_contains(log, "solution.json:");
    }
}

static void a_given_list_of_flags_replaces_its_default(void **state)
{
    static const char *const cases[][3] = {
        {"null", "", "-lcuda"},
        {"{}", "-O3|--use_fast_math", "-lcuda"},
        {"{'cuda_cflags': [], 'ld_flags': ['-lcudnn']}", "", "-lcudnn"},
        {"{'cuda_cflags': [' -Xptxas  -v', '-DA=\\'b c\\'']}", "-Xptxas|-v|-DA=b c", "-lcuda"},
    };
    Scratch *scratch = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *spec =
            arena_printf(scratch->arena, CUDA_CPP ", 'compile_options': %s", cases[i][0]);
        const Solution *solution = load_manifest(scratch, spec, CU);
        assert_string_equal(joined(scratch, solution->cuda_flags), cases[i][1]);
        assert_string_equal(joined(scratch, solution->link_flags), cases[i][2]);
    }
}

static void sources_may_lie_beside_the_manifest(void **state)
{
    const char *beside = scratch_write(*state, "sub/b.cu", "beside");
    const char *sources = CU ", {'path': 'sub/b.cu', 'content': null}";
    const Solution *solution =
        load_manifest(*state, CUDA_CPP ", 'destination_passing_style': false", sources);
    assert_string_equal(solution->files[1].text, "beside");
    assert_true(words_have(solution->paths, beside) &&
                words_have(solution->paths, solution->origin));
    assert_false(solution->destination_passing || solution->files[1].compiled);
    assert_true(
        load_manifest(*state, LOCAL "'language': 'cuda', " IN_CU, sources)->files[1].compiled);
}

static void a_bare_python_file_brings_what_it_imports(void **state)
{
    static const char *const modules[] = {"a.py", "b.py", "p/__init__.py", "p/r.py", "unused.py"};
    for (int i = 0; i < COUNT_OF(modules); i++)
        scratch_write(*state, modules[i], "import a\n");
    scratch_write(*state, "p/q.py", "from . import (\n  r,\n)\n");
    const char *text = "'''\nimport unused\n'''\nimport os, a as x; import b # , unused\n"
                       "from p import q\ntry:\n    import triton\nexcept ImportError:\n    pass\n";
    const Solution *solution = load(*state, scratch_write(*state, "k.v2.py", text));
    assert_string_equal(paths_of(*state, solution),
                        "k_v2.py|a.py|b.py|p/__init__.py|p/q.py|p/r.py");
    assert_string_equal(solution->name, "k.v2");
    assert_true(solution->any_device && solution->guess_style);

    solution = load(*state, scratch_write(*state, "triton.py", "import triton.language as tl\n"));
    assert_string_equal(paths_of(*state, solution), "triton_.py");
    assert_true(solution_needs_cuda(solution));
}

static void a_bare_file_is_what_its_code_says(void **state)
{
    static const struct {
        const char *name, *text;
        Calling calling;
        DeviceKind device;
    } cases[] = {
        {"a.cpp", "const char *s = \"PYBIND11_MODULE\"; /* <torch/a.h> */", CALLING_NATIVE,
         DEVICE_CPU},
        {"a.cpp", "int n = 1'000; PYBIND11_MODULE(a, m) {}", CALLING_EXTENSION, DEVICE_CPU},
        {"a.cpp", "#include <cublas_v2.h>\nPYBIND11_MODULE(a, m) {}", CALLING_EXTENSION,
         DEVICE_CUDA},
        {"a.cu", "TVM_FFI_DLL_EXPORT_TYPED_FUNC(run, f);", CALLING_TVM_FFI, DEVICE_CUDA},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Solution *solution =
            load(*state, scratch_write(*state, cases[i].name, cases[i].text));
        assert_int_equal(solution->calling, cases[i].calling);
        assert_int_equal(solution->device, cases[i].device);
    }
    scratch_write(*state, "up.h", "#include \"x/y/k.c\"");
    setenv("SOL_CONFINE_READ", ((Scratch *)*state)->folder, 1);
    const Solution *deep =
        load(*state, scratch_write(*state, "x/y/k.c", "#include \"../../up.h\""));
    unsetenv("SOL_CONFINE_READ");
    assert_string_equal(paths_of(*state, deep), "_/_/k.c|up.h|x/y/k.c");
}

static void a_config_says_what_it_gives(void **state)
{
    Scratch *scratch = *state;
    Config config = {.warmup_runs = 10, .iterations = 50};
    Diag diag = {0};
    const char *path =
        write_json(scratch, "c.json", "{'warmup_runs': 0, 'lock_clocks': true, 'seed': 7}");
    assert_true(config_read(scratch->arena, path, &config, &diag));
    assert_true(config.iterations == 50 && config.lock_clocks);
    assert_false(config.warmup_runs || config.no_baseline);
    static const char *const cases[][2] = {{"{'iterations': 0}", "from 1 to"},
                                           {"{'iteration': 5}", "did you mean 'iterations'"},
                                           {"{'lock_clocks': 'yes'}", "lock_clocks"},
                                           {"[]", "object"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_false(config_read(scratch->arena, write_json(scratch, "c.json", cases[i][0]),
                                 &config, &diag));
        assert_contains(text_finish(&diag.log, scratch->arena), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(languages_decide_calling_device_and_packages),
        SCRATCH_TEST(a_wrong_manifest_is_refused_with_its_line),
        SCRATCH_TEST(a_given_list_of_flags_replaces_its_default),
        SCRATCH_TEST(sources_may_lie_beside_the_manifest),
        SCRATCH_TEST(a_bare_python_file_brings_what_it_imports),
        SCRATCH_TEST(a_bare_file_is_what_its_code_says),
        SCRATCH_TEST(a_config_says_what_it_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

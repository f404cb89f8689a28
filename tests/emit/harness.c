/* Each library is the emitted text plus a function "call" with one signature for all kernels, which
 * also moves tensors to and from a GPU. So the tests link nothing of CUDA. */
#include "tests/emit/harness.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/compile.h"
#include "einsum/interp/interp.h"
#include "einsum/support/files.h"
#include "einsum/support/process.h"
#include "tests/emit/data.h"

typedef const char *Call(void **data, const int64_t *bytes, const int64_t *dims, int64_t chunk);

static struct {
    Arena *arena;
    char *folder;
    int files;
    const Program *program; /* cases.ein */
    EmitTarget target;
    const Kernel *built; /* The last kernel, and its library. */
    void *library;
} harness;

bool have_nvcc(void)
{
    Arena *arena = arena_new();
    bool found = process_find(arena, "nvcc") != NULL;
    arena_free(arena);
    return found;
}

bool have_gpu(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return false;
    int (*start)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
    int (*count_devices)(int *) = (int (*)(int *))dlsym(driver, "cuDeviceGetCount");
    int count = 0;
    return start && count_devices && start(0) == 0 && count_devices(&count) == 0 && count > 0;
}

void harness_open(void)
{
    harness.arena = arena_new();
    const char *temporary = getenv("TMPDIR");
    harness.folder =
        arena_printf(harness.arena, "%s/sol-emit-XXXXXX", temporary ? temporary : "/tmp");
    INVARIANT(mkdtemp(harness.folder));
}

void harness_close(void)
{
    path_remove(harness.folder);
    arena_free(harness.arena);
}

const char *harness_path(const char *name)
{
    return path_join(harness.arena, harness.folder, name);
}

static const Program *compile(const Source *source)
{
    Diag diag = {0};
    assert_non_null(source);
    const Program *program = einsum_compile(harness.arena, source, &diag);
    const char *log = text_finish(&diag.log, harness.arena);
    if (!program)
        fail_msg("%s", log);
    return program;
}

static const Program *compile_file(const char *path)
{
    Diag diag = diag_to_stderr();
    return compile(source_read(harness.arena, path, &diag));
}

const Kernel *kernel_from_text(const char *text)
{
    text = arena_strdup(harness.arena, text);
    return compile(source_from_text(harness.arena, "test.ein", text, strlen(text)))->kernels[0];
}

const Kernel *kernel_named(const char *name)
{
    if (harness.built && strcmp(harness.built->name, name) == 0)
        return harness.built;
    if (!harness.program)
        harness.program = compile_file("tests/emit/cases.ein");
    for (int i = 0; i < harness.program->nkernels; i++)
        if (strcmp(harness.program->kernels[i]->name, name) == 0)
            return harness.program->kernels[i];
    return compile_file(arena_printf(harness.arena, "tests/kernels/%s.ein", name))->kernels[0];
}

/* Returns the path of the library. */
static const char *build(const char *text, EmitTarget target)
{
    const char *stem = harness_path(arena_printf(harness.arena, "%d", harness.files++));
    const char *source = arena_printf(harness.arena, "%s.%s", stem, target == EMIT_C ? "c" : "cu");
    const char *library = arena_printf(harness.arena, "%s.so", stem);
    Diag diag = diag_to_stderr();
    assert_true(file_write(source, text, strlen(text), &diag));
    const char *cc[] = {"cc",    "-std=c11", "-O1", "-Wall", "-Werror", "-fopenmp", "-shared",
                        "-fPIC", source,     "-lm", "-o",    library,   NULL};
    const char *nvcc[] = {"nvcc",
                          "-arch=sm_80",
                          "--Werror=all-warnings",
                          "-shared",
                          "-Xcompiler=-fPIC",
                          source,
                          "-o",
                          library,
                          NULL};
    ProcessResult result = process_run(
        harness.arena, &(Command){.argv = target == EMIT_C ? cc : nvcc, .merge_errors = true});
    if (!result.ok)
        fail_msg("the compiler %s:\n%s", result.summary, result.output);
    return library;
}

void assert_compiles(const char *text, EmitTarget target)
{
    build(text, target);
}

static void write_arguments(Text *out, const Kernel *kernel)
{
    const char *comma = "";
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < kernel->ntensors; i++) {
            const Tensor *tensor = kernel->tensors[i];
            if (tensor_is_local(tensor) || (tensor->role == ROLE_OUTPUT) != pass)
                continue;
            const char *form = !tensor_is_scalar(tensor)         ? ""
                               : formats[tensor->format].integer ? "*(int64_t *)"
                                                                 : "*(double *)";
            text_printf(out, "%s%s%s[%d]", comma, form, *form ? "data" : "device", i);
            comma = ", ";
        }
    }
    for (int i = 0; i < kernel->ndims; i++)
        if (!kernel->dims[i]->value)
            text_printf(out, ", dims[%d]", i);
}

static void write_call(Text *out, const Kernel *kernel, EmitTarget target)
{
    text_printf(out,
                "EXPORT const char *call(void **data, const int64_t *bytes, const int64_t *dims,\n"
                "                        int64_t chunk)\n{\n"
                "    enum { COUNT = %d };\n"
                "    int64_t usual = chunk_bytes;\n"
                "    chunk_bytes = chunk ? chunk : usual;\n",
                kernel->ntensors);
    text_puts(out,
              target == EMIT_C
                  ? "    void **device = data;\n"
                  : "    void *device[COUNT];\n"
                    "    for (int i = 0; i < COUNT; i++) {\n"
                    "        cudaMalloc(&device[i], bytes[i] + 4);\n"
                    "        cudaMemcpy(device[i], data[i], bytes[i], cudaMemcpyHostToDevice);\n"
                    "    }\n");
    text_puts(out, "    run(");
    write_arguments(out, kernel);
    text_puts(out, ");\n    const char *error = sol_reference_error();\n");
    if (target == EMIT_CUDA)
        text_puts(out, "    for (int i = 0; i < COUNT; i++) {\n"
                       "        cudaMemcpy(data[i], device[i], bytes[i], cudaMemcpyDeviceToHost);\n"
                       "        cudaFree(device[i]);\n    }\n");
    text_puts(out, "    chunk_bytes = usual;\n    return error;\n}\n");
}

/* Libraries stay loaded: OpenMP's threads outlive the call. */
static Call *load(const Kernel *kernel, EmitTarget target)
{
    if (kernel != harness.built) {
        Text text = {0};
        emit_kernel(&text, kernel, target);
        write_call(&text, kernel, target);
        void *library = dlopen(build(text_finish(&text, harness.arena), target), RTLD_NOW);
        if (!library)
            fail_msg("%s", dlerror());
        harness.library = library;
        harness.built = kernel;
    }
    return (Call *)dlsym(harness.library, "call");
}

/* Scalars go by value, as int64_t or double. */
static const char *invoke(Call *call, const Sizes *sizes, void **data, int64_t chunk)
{
    const Kernel *kernel = sizes->kernel;
    int64_t *bytes = ARENA_ARRAY(harness.arena, int64_t, kernel->ntensors);
    void **passed = arena_copy(harness.arena, data, kernel->ntensors, sizeof(void *));
    for (int i = 0; i < kernel->ntensors; i++) {
        const Tensor *tensor = kernel->tensors[i];
        if (tensor_is_scalar(tensor)) {
            passed[i] = ARENA_NEW(harness.arena, int64_t);
            format_store(formats[tensor->format].integer ? FMT_I64 : FMT_F64, passed[i], 0,
                         format_load(tensor->format, data[i], 0));
        } else if (!tensor_is_local(tensor)) {
            bytes[i] = tensor_bytes(sizes, tensor);
        }
    }
    return call(passed, bytes, sizes->dims, chunk);
}

bool interpreter_accepts(const Kernel *kernel, const char *given)
{
    const Sizes *sizes = case_sizes(harness.arena, kernel, given);
    Diag diag = {0};
    bool valid = interpret(sizes, case_data(harness.arena, sizes, given), &diag);
    text_free(&diag.log);
    return valid;
}

void assert_agrees(const Kernel *kernel, EmitTarget target, const Case *run)
{
    Call *call = load(kernel, target);
    const Sizes *sizes = case_sizes(harness.arena, kernel, run->given);
    void **expected = case_data(harness.arena, sizes, run->given);
    Diag diag = {0};
    bool valid = interpret(sizes, expected, &diag);
    const char *log = text_finish(&diag.log, harness.arena);
    if (valid == (run->fault != NULL))
        fail_msg("the interpreter %s%s", valid ? "found no fault" : "failed: ", log);

    static const int64_t chunks[] = {0, 200};
    for (int i = 0; i < COUNT_OF(chunks); i++) {
        void **found = case_data(harness.arena, sizes, run->given);
        const char *error = invoke(call, sizes, found, chunks[i]);
        if (run->fault && (!error || !strstr(error, run->fault)))
            fail_msg("the error was \"%s\", not \"%s\"", error ? error : "", run->fault);
        if (!run->fault && !error)
            error = data_difference(harness.arena, sizes, found, expected);
        if (!run->fault && error)
            fail_msg("%s: %s", chunks[i] ? "in parts" : "in whole", error);
    }
}

const char *error_at_sizes(const Kernel *kernel, const char *given)
{
    const Sizes *sizes = case_sizes(harness.arena, kernel, given);
    return invoke(load(kernel, EMIT_C), sizes, case_data(harness.arena, sizes, given), 0);
}

static void test_case(void **state)
{
    const Case *run = *state;
    assert_agrees(kernel_named(run->kernel), harness.target, run);
}

int run_all_cases(EmitTarget target)
{
    harness.target = target;
    struct CMUnitTest *tests = ARENA_ARRAY(harness.arena, struct CMUnitTest, ncases);
    for (int i = 0; i < ncases; i++)
        tests[i] = (struct CMUnitTest){
            .name = arena_printf(harness.arena, "%s %s", cases[i].kernel, cases[i].given),
            .test_func = test_case,
            .initial_state = (void *)&cases[i]};
    return _cmocka_run_group_tests("cases", tests, (size_t)ncases, NULL, NULL);
}

/* solrun doctor: says which parts are present, and what each missing one would enable. It looks
 * them up as a run does, and imports no Python package. */
#include <dlfcn.h>
#include <string.h>

#include "einsum/support/files.h"
#include "einsum/support/installed.h"
#include "einsum/support/json.h"
#include "einsum/support/process.h"
#include "einsum/support/store.h"
#include "runtime/cli/command.h"
#include "runtime/host/confine.h"
#include "runtime/host/wsl.h"
#include "runtime/solution/cuda_libraries.h"
#include "runtime/solution/loader.h"
#include "runtime/suite/survey.h"
#include "solar/report/table.h"

#ifdef SOL_CUPTI_FOLDER
#include <cuda.h>
#endif

typedef struct Dependency {
    const char *name, *enables;
    const char *found; /* What and where; NULL if it is missing. */
    const char *remedy;
} Dependency;

typedef struct Checkup {
    Arena *arena;
    int nparts;
    Dependency *parts;
} Checkup;

static void add(Checkup *c, Dependency part)
{
    ARENA_PUSH(c->arena, c->parts, c->nparts, part);
}

static bool check_cache(Checkup *c)
{
    Diag diag = {0};
    const char *scratch = store_scratch(c->arena, &diag);
    const char *root = scratch ? cache_folder(c->arena, ".", &diag) : NULL;
    if (scratch)
        path_remove(scratch);
    add(c, (Dependency){"cache", "every run", root, diag_gist(c->arena, &diag)});
    return root != NULL;
}

/* Returns the compiler's path, or NULL. */
static const char *check_compiler(Checkup *c, Compiler compiler, const char *name,
                                  const char *enables)
{
    Diag diag = {0};
    const char *path = compiler_find(c->arena, compiler, &diag);
    Dependency part = {name, enables, .remedy = diag_gist(c->arena, &diag)};
    if (path) {
        const char *argv[] = {path, compiler == COMPILER_CUDA ? "--version" : "-dumpversion", NULL};
        ProcessResult run = process_run(c->arena, &(Command){.argv = argv, .timeout_s = 30});
        const char *release = strstr(run.output, "release ");
        const char *version = release ? release + strlen("release ") : run.output;
        part.remedy = arena_printf(c->arena, "%s %s", path, run.summary);
        if (run.ok)
            part.found =
                arena_printf(c->arena, "%.*s, %s", (int)strcspn(version, ",\n"), version, path);
    }
    add(c, part);
    return part.found ? path : NULL;
}

static void check_library(Checkup *c, Dependency part, WordList files)
{
    for (int i = 0; !part.found && i < files.count; i++)
        if (dlopen(files.items[i], RTLD_LAZY))
            part.found = files.items[i];
    add(c, part);
}

static void check_gpu(Checkup *c)
{
    Diag diag = {0};
    Device *gpu = device_open((DeviceId){.kind = DEVICE_CUDA}, &diag);
    Dependency part = {"GPU", "runs on --device cuda", .remedy = diag_gist(c->arena, &diag)};
    if (gpu) {
        part.found = arena_printf(c->arena, "%s, sm_%d%d, driver for CUDA %s", gpu->name,
                                  gpu->major, gpu->minor, gpu->driver);
        device_close(gpu);
    }
    add(c, part);
    if (host_is_wsl())
        add(c, (Dependency){"CUDA IPC", "every run on a GPU", NULL, WSL_IPC_REMEDY});
#ifdef SOL_CUPTI_FOLDER
    const char *cupti = arena_printf(c->arena, "libcupti.so.%d", CUDA_VERSION / 1000);
    check_library(
        c,
        (Dependency){"CUPTI", "timing on a GPU", NULL,
                     arena_printf(c->arena, "put the CUDA Toolkit's %s on LD_LIBRARY_PATH", cupti)},
        WORDS(cupti, path_join(c->arena, SOL_CUPTI_FOLDER, cupti)));
#else
    add(c, (Dependency){"CUPTI", "timing on a GPU", NULL,
                        "build solrun where the CUDA Toolkit is installed"});
#endif
    check_library(
        c,
        (Dependency){"NVML", "clock readings and --lock-clocks", NULL, "install NVIDIA's driver"},
        WORDS("libnvidia-ml.so.1"));
}

static void check_package(Checkup *c, const Python *python, Package package, const char *enables)
{
    char *path = arena_printf(c->arena, "%s.__init__", package.module);
    for (char *dot; (dot = strchr(path, '.'));)
        *dot = '/';
    const char *found = python_locate(c->arena, python, arena_printf(c->arena, "%s.py", path));
    add(c, (Dependency){package.pip_name, enables, found ? path_folder(c->arena, found) : NULL,
                        arena_printf(c->arena, "pip install %s", package.pip_name)});
}

static void check_python(Checkup *c)
{
    Arena *arena = c->arena;
    Diag diag = {0};
    const Python *python = python_find(arena, &diag);
    add(c, (Dependency){"Python", "PyTorch problems and Python solutions",
                        python ? arena_printf(arena, "%s, %s", python->version, python->program)
                               : NULL,
                        diag_gist(arena, &diag)});
    const Torch *torch = python ? torch_find(arena, python, NULL) : NULL;
    add(c, (Dependency){"PyTorch", "PyTorch problems, Python solutions and extensions",
                        torch ? arena_printf(arena, "%s, %s", torch->version, torch->folder) : NULL,
                        "pip install torch, or set SOL_PYTHON"});
    add(c, (Dependency){"PyTorch's CUDA", "all of those on a GPU", torch ? torch->cuda : NULL,
                        "pip install a CUDA build of torch"});
    bool headers = python && path_is_file(path_join(arena, python->include, "Python.h"));
    add(c, (Dependency){"Python.h", "PyTorch extensions and Triton",
                        headers ? python->include : NULL, "install the package python3-dev"});
    for (const Language *language = languages; language->name; language++)
        if (language->package.module)
            check_package(c, python, language->package,
                          arena_printf(arena, "solutions in %s", language->name));
    check_package(c, python, (Package){"tvm_ffi", "apache-tvm-ffi"},
                  "FlashInfer-Bench's C++ and CUDA");
}

static void check_cuda_libraries(Checkup *c, const char *nvcc)
{
    const char *toolkit = nvcc ? program_prefix(c->arena, nvcc) : NULL;
    for (const CudaLibrary *library = cuda_libraries; library->name; library++)
        add(c, (Dependency){library->name,
                            arena_printf(c->arena, "sources that include %s", library->header),
                            cuda_library_find(c->arena, library, toolkit), library->remedy});
}

static void check_the_rest(Checkup *c)
{
    static const Dependency programs[] = {
        {"ncu", "--ncu", NULL, "install Nsight Compute"},
        {"ninja", "solutions that call load_inline", NULL, "install the package ninja-build"},
        {"dot", "drawing solarc --dot", NULL, "install the package graphviz"},
        {"sbatch", "solrun suite --slurm", NULL, "install the package slurm-client"},
    };
    for (int i = 0; i < COUNT_OF(programs); i++) {
        add(c, programs[i]);
        c->parts[c->nparts - 1].found = process_find(c->arena, programs[i].name);
    }
    Mechanisms mechanisms = confine_probe(), missing = confine_missing(mechanisms);
    const char *error = confine_setting_error();
    add(c, (Dependency){"confinement", "--strict",
                        missing || error ? NULL
                                         : arena_strdup(c->arena, confine_names(mechanisms).text),
                        error ? error
                              : arena_printf(c->arena, "the system or SOL_CONFINE withholds %s",
                                             confine_names(missing).text)});
    const char *problems = installed_path(c->arena, "share/sol/problems");
    if (problems)
        add(c, (Dependency){"problems", "problems/NAME in any folder", problems, NULL});
}

static void put_table(Text *out, const Checkup *c)
{
    Table table = table_with(c->arena, TITLES("part", "state", "details"));
    for (const Dependency *part = c->parts; part < c->parts + c->nparts; part++) {
        table_cell(&table, part->name);
        table_styled(&table, part->found ? "ok" : "missing",
                     part->found ? STYLE_GREEN : STYLE_YELLOW);
        table_cell(&table, part->found
                               ? part->found
                               : arena_printf(c->arena, "for %s: %s", part->enables, part->remedy));
    }
    table_print(out, &table, 0, stream_takes_colour(stdout));
}

static void put_json(Text *out, const Checkup *c)
{
    for (const Dependency *part = c->parts; part < c->parts + c->nparts; part++) {
        json_open_object(out, NULL);
        json_put_integer(out, "format", 1);
        json_put_string(out, "part", part->name);
        json_put_string(out, "found", part->found);
        json_put_string(out, "enables", part->enables);
        json_put_string(out, "remedy", part->found ? NULL : part->remedy);
        json_close_object(out);
        text_putc(out, '\n');
    }
}

static int doctor_main(Arena *arena, int argc, char **argv, Diag *diag)
{
    bool json = false;
    const FlagSpec flags[] = {
        {"json", 0, TAKES_NOTHING, &json, NULL, "print a line of JSON for each part"}};
    Usage usage = {"usage: solrun doctor [options]\n\n"
                   "Says what is installed, and what each missing part would enable.\n",
                   "Exits with 1 if not even a C solution could run on the CPU.\n", flags,
                   COUNT_OF(flags)};
    WordList operands;
    int status = flags_read(arena, &usage, argc, argv, &operands, diag);
    if (status != FLAGS_READ)
        return status;
    if (operands.count)
        return usage_error(diag, "doctor takes no operand");
    Checkup checkup = {.arena = arena};
    bool usable = check_cache(&checkup);
    usable &= check_compiler(&checkup, COMPILER_C, "C compiler", "runs on the CPU") != NULL;
    check_compiler(&checkup, COMPILER_CXX, "C++ compiler", "C++ and CUDA solutions");
    const char *nvcc = check_compiler(&checkup, COMPILER_CUDA, "nvcc",
                                      "CUDA solutions, and .ein problems on a GPU");
    check_gpu(&checkup);
    check_python(&checkup);
    check_cuda_libraries(&checkup, nvcc);
    check_the_rest(&checkup);
    Text out = {0};
    (json ? put_json : put_table)(&out, &checkup);
    return deliver(text_finish(&out, arena), stdout, "the output", diag) && usable ? EXIT_PASSED
                                                                                   : EXIT_FAILED;
}

const Subcommand doctor_command = {"doctor", "say what is installed, and what is missing",
                                   doctor_main};

/* Sources are staged in a scratch folder of the cache and compiled there, with the generated entry
 * point, by one run of cc or nvcc. The library then takes its place by one rename, so a run that is
 * killed leaves no lock and nothing half made. */
#include "runtime/solution/builder.h"

#include <errno.h>
#include <stdlib.h>

#include "einsum/support/files.h"
#include "einsum/support/process.h"
#include "runtime/host/cache.h"

#define LIBRARY "solution.so"
#define ENTRY_FILE "sol_entry.c"

enum { LOG_BYTES = 8192 };

static void add(Build *build, const char *word)
{
    ARENA_PUSH(build->arena, build->command.items, build->command.count, word);
}

static void add_all(Build *build, const char *const *words, int count)
{
    for (int i = 0; i < count; i++)
        add(build, words[i]);
}

static const char *find_compiler(Arena *arena, DeviceKind device)
{
    const char *chosen = getenv(device == DEVICE_CPU ? "SOL_CC" : "SOL_NVCC");
    if (chosen && *chosen)
        return process_find(arena, chosen);
    const char *found = process_find(arena, device == DEVICE_CPU ? "cc" : "nvcc");
    return found ? found
                 : process_find(arena, device == DEVICE_CPU ? "gcc" : "/usr/local/cuda/bin/nvcc");
}

static bool names_architecture(const Words *flags)
{
    for (int i = 0; i < flags->count; i++)
        if (strstr(flags->items[i], "-gencode") || strstr(flags->items[i], "-arch"))
            return true;
    return false;
}

static void add_compile_flags(Build *build, const Device *device)
{
    static const char *const c[] = {"-O3", "-march=native", "-fopenmp", "-fPIC", "-shared"};
    static const char *const cuda[] = {"-O3", "-std=c++17", "-Xcompiler=-fPIC", "-shared"};
    const Words *own = &build->solution->compile_flags;
    if (device->id.kind == DEVICE_CPU) {
        add_all(build, c, COUNT_OF(c));
    } else {
        add_all(build, cuda, COUNT_OF(cuda));
        /* From Hopper on, the "a" variant has the instructions that only this chip has. */
        const char *chip = arena_printf(build->arena, "%d%d%s", device->major, device->minor,
                                        device->major >= 9 ? "a" : "");
        if (!names_architecture(own))
            add(build,
                arena_printf(build->arena, "-gencode=arch=compute_%s,code=sm_%s", chip, chip));
    }
    add(build, "-I.");
    add_all(build, own->items, own->count);
}

static void add_cuda_libraries(Build *build, const char *nvcc)
{
    static const struct {
        const char *header, *library;
    } needs[] = {
        {"cublas", "-lcublas"},   {"cublas", "-lcublasLt"},   {"cudnn", "-lcudnn"},
        {"cufft", "-lcufft"},     {"cusparse", "-lcusparse"}, {"cusolver", "-lcusolver"},
        {"curand.h", "-lcurand"}, {"cuda.h", "-lcuda"},
    };
    Arena *arena = build->arena;
    const char *toolkit = path_folder(arena, path_folder(arena, path_absolute(arena, nvcc)));
    add(build, arena_printf(arena, "-L%s/lib64/stubs", toolkit));
    add(build, arena_printf(arena, "-Xlinker=-rpath=%s/lib64", toolkit));
    for (int i = 0; i < COUNT_OF(needs); i++)
        if (solution_includes(build->solution, needs[i].header))
            add(build, needs[i].library);
}

static void add_link_flags(Build *build, const char *compiler)
{
    /* A missing function is then a compile error, and none of the host program's can stand in. */
    if (build->solution->device == DEVICE_CPU) {
        add(build, "-Wl,-z,defs,-Bsymbolic");
    } else {
        add(build, "-Xlinker=-z,defs,-Bsymbolic");
        add_cuda_libraries(build, compiler);
    }
    add_all(build, build->solution->link_flags.items, build->solution->link_flags.count);
    add(build, "-lm");
}

/* A file beside the compiler's folder is known by its name alone, wherever the folder lies. */
static const char *local_path(const Solution *solution, const SourceFile *file)
{
    size_t length = strlen(solution->folder);
    bool inside = strncmp(file->path, solution->folder, length) == 0 && file->path[length] == '/';
    return inside ? file->path + length + 1 : file->path;
}

static Digest key_of(const Build *build, const Device *device)
{
    Hash hash = {0};
    hash_file_version(&hash, build->command.items[0]);
    for (int i = 0; i < build->command.count; i++)
        hash_string(&hash, build->command.items[i]);
    hash_string(&hash, device->features); /* What -march=native means. */
    hash_string(&hash, build->entry_source);
    for (int i = 0; i < build->solution->nfiles; i++) {
        hash_string(&hash, local_path(build->solution, &build->solution->files[i]));
        hash_string(&hash, build->solution->files[i].text);
    }
    return hash_digest(&hash);
}

static void fail_in_harness(Build *build, Diag *diag)
{
    build->error = text_finish(&diag->log, build->arena);
    build->harness_fault = true;
}

static const char *cached_path(const Build *build)
{
    return arena_printf(build->arena, "%s/%s.so", build->cache, build->key.hex);
}

static void plan_command(Build *build, const char *compiler, const Device *device)
{
    const Solution *solution = build->solution;
    /* It runs in another folder. Its own name is kept, since a wrapper may act on that. */
    const char *folder = path_absolute(build->arena, path_folder(build->arena, compiler));
    add(build, path_join(build->arena, folder, path_name(build->arena, compiler)));
    add_compile_flags(build, device);
    for (int i = 0; i < solution->nfiles; i++)
        if (solution->files[i].compiled)
            add(build,
                arena_printf(build->arena, "./%s", local_path(solution, &solution->files[i])));
    add_all(build, (const char *[]){ENTRY_FILE, "-o", LIBRARY}, 3);
    add_link_flags(build, compiler);
    build->key = key_of(build, device);
    add(build, NULL);
}

static void release(void *object)
{
    Build *build = object;
    if (build->running)
        pthread_join(build->thread, NULL);
    arena_free(build->arena);
}

static bool stage_file(Arena *arena, const char *folder, const char *name, const char *text,
                       Diag *diag);

static void stage_python(Build *build)
{
    const Solution *solution = build->solution;
    Diag diag = {0};
    Hash hash = {0};
    for (int i = 0; i < solution->nfiles; i++) {
        hash_string(&hash, solution->files[i].path);
        hash_string(&hash, solution->files[i].text);
    }
    build->key = hash_digest(&hash);
    build->folder =
        cache_folder(build->arena, path_join(build->arena, "sources", build->key.hex), &diag);
    build->ok = build->folder != NULL;
    for (int i = 0; build->ok && i < solution->nfiles; i++)
        build->ok = stage_file(build->arena, build->folder, solution->files[i].path,
                               solution->files[i].text, &diag);
    if (!build->ok)
        fail_in_harness(build, &diag);
}

Build *build_plan(Arena *arena, const Solution *solution, const Prototype *prototype,
                  const Device *device, double timeout_s)
{
    Build *build = ARENA_NEW(arena, Build);
    *build = (Build){.solution = solution, .arena = arena_new(), .timeout_s = timeout_s};
    arena_defer(arena, release, build);
    if (solution->calling == CALLING_PYTHON) {
        stage_python(build);
        return build;
    }
    bool cuda = solution->device == DEVICE_CUDA;
    Diag diag = {0};
    const char *compiler = find_compiler(arena, solution->device);
    build->cache = cache_folder(arena, "builds", &diag);
    if (!compiler)
        diag_error(&diag, NOWHERE, "cannot find %s: put it on PATH, or name it in %s",
                   cuda ? "nvcc" : "cc", cuda ? "SOL_NVCC" : "SOL_CC");
    if (!compiler || !build->cache) {
        fail_in_harness(build, &diag);
        return build;
    }
    Text entry = {0};
    prototype_write_entry(&entry, prototype, solution->function, cuda);
    build->entry_source = text_finish(&entry, arena);
    plan_command(build, compiler, device);
    if (path_is_file(cached_path(build)))
        build->library = cached_path(build);
    return build;
}

static bool stage_file(Arena *arena, const char *folder, const char *name, const char *text,
                       Diag *diag)
{
    const char *path = path_join(arena, folder, name);
    return folder_make(path_folder(arena, path), diag) &&
           file_write(path, text, strlen(text), diag);
}

static const char *compiler_error(const Build *build, const ProcessResult *run)
{
    Text error = {0};
    text_printf(&error, "%s %s\n%.*s%s", path_name(build->arena, build->command.items[0]),
                run->summary, LOG_BYTES, run->output,
                run->output_length > LOG_BYTES ? "\n[cut here]\n" : "");
    const char *function = build->solution->function;
    if (strstr(run->output, arena_printf(build->arena, "reference to `%s'", function)))
        text_printf(&error, "the solution must define '%s'%s; `solrun new PROBLEM` shows how\n",
                    function, build->solution->device == DEVICE_CUDA ? " as extern \"C\"" : "");
    return text_finish(&error, build->arena);
}

/* Returns false, after reporting, if the failure is not the source's. */
static bool compile_in(Build *build, const char *scratch, Diag *diag)
{
    Arena *arena = build->arena;
    const Solution *solution = build->solution;
    const char *folder = path_join(arena, scratch, solution->folder);
    for (int i = 0; i < solution->nfiles; i++)
        if (!stage_file(arena, scratch, solution->files[i].path, solution->files[i].text, diag))
            return false;
    if (!stage_file(arena, folder, ENTRY_FILE, build->entry_source, diag))
        return false;
    ProcessResult run = process_run(arena, &(Command){.argv = build->command.items,
                                                      .folder = folder,
                                                      .timeout_s = build->timeout_s,
                                                      .merge_errors = true});
    if (!run.ok) {
        build->error = compiler_error(build, &run);
        build->harness_fault = run.end == PROCESS_NOT_STARTED;
        return true;
    }
    if (rename(path_join(arena, folder, LIBRARY), cached_path(build)) != 0) {
        diag_error(diag, NOWHERE, "cannot keep the compiled library: %s", strerror(errno));
        return false;
    }
    build->library = cached_path(build);
    return true;
}

static void *compile(void *object)
{
    Build *build = object;
    Diag diag = {0};
    const char *scratch = mkdtemp(arena_printf(build->arena, "%s/scratch-XXXXXX", build->cache));
    if (!scratch)
        diag_error(&diag, NOWHERE, "cannot write in '%s': %s", build->cache, strerror(errno));
    if (!scratch || !compile_in(build, scratch, &diag))
        fail_in_harness(build, &diag);
    if (scratch)
        path_remove(scratch);
    return NULL;
}

void build_start(Build *build)
{
    if (build->running || build->ok || build->library || build->error)
        return;
    build->running = pthread_create(&build->thread, NULL, compile, build) == 0;
    if (!build->running)
        compile(build);
}

bool build_wait(Build *build)
{
    build_start(build);
    if (build->running)
        pthread_join(build->thread, NULL);
    build->running = false;
    build->ok = !build->error;
    return build->ok;
}

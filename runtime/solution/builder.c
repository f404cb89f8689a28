/* Follows a recipe: threads share out the objects, and then one links. */
#include "runtime/solution/builder.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

#include "einsum/support/files.h"
#include "einsum/support/store.h"
#include "runtime/host/confine.h"
#include "runtime/solution/kits.h"
#include "runtime/solution/recipe.h"
#include "runtime/solution/staging.h"

enum { LOG_BYTES = 8192, KEPT_HEADERS = 2 };

static void release(void *object)
{
    Build *build = object;
    if (build->running)
        pthread_join(build->thread, NULL);
    text_free(&build->log);
    arena_free(build->arena);
}

static void plan_library(Build *build, const Prototype *prototype, const Device *device, Diag *diag)
{
    const Solution *solution = build->solution;
    const char *entry_source = NULL;
    if (prototype && solution->calling == CALLING_NATIVE) {
        Text entry = {0};
        prototype_write_entry(&entry, prototype, solution->function, solution_needs_cuda(solution));
        entry_source = text_finish(&entry, build->arena);
    }
    build->recipe = recipe_for(build->arena, solution, entry_source, device, diag);
    if (!build->recipe)
        return;
    build->key = build->recipe->link.key;
    build->ok = step_is_cached(build->arena, &build->recipe->link);
    build->library = build->ok ? build->recipe->link.product : NULL;
}

Build *build_plan(Arena *arena, const Solution *solution, const Prototype *prototype,
                  const Device *device, double timeout_s)
{
    Build *build = ARENA_NEW(arena, Build);
    *build = (Build){.solution = solution, .arena = arena_new(), .timeout_s = timeout_s};
    arena_defer(arena, release, build);
    Diag diag = {0};
    Hash hash = {0};
    hash_sources(&hash, solution->files, solution->nfiles);
    build->key = hash_digest(&hash);
    build->ok = solution->calling == CALLING_PYTHON;
    if (!build->ok)
        plan_library(build, prototype, device, &diag);
    build->harness_fault = diag_failures(&diag) > 0;
    const char *log = text_finish(&diag.log, arena);
    build->error = build->harness_fault ? log : NULL;
    return build;
}

/* Precompiling costs about two plain compiles and halves each later one. So the first use of a set
 * of flags only leaves the header's text behind, and the second precompiles it. The compiler falls
 * back on that text if it cannot use the result. Returns the path to include, or NULL. */
static const char *precompile(Arena *arena, const Step *header, double timeout_s)
{
    const char *text = header->files[0].text;
    const char *path =
        arena_strndup(arena, header->product, strlen(header->product) - strlen(".gch"));
    bool first_use = !path_is_file(path);
    Diag ignored = {0};
    bool written = staging_write(path, text, strlen(text), &ignored);
    text_free(&ignored.log);
    if (first_use || !written || !step_run(arena, header, timeout_s).ok)
        return NULL;
    utimensat(AT_FDCWD, header->product, NULL, 0);
    store_trim(arena, path_folder(arena, path), ".gch", KEPT_HEADERS);
    return path;
}

typedef struct Job {
    Arena *arena;
    Step step;
    StepResult result;
} Job;

static void compile_unit(Job *job, const Unit *unit, double timeout_s)
{
    job->step = unit->compile;
    const char *header = unit->header.product && !step_is_cached(job->arena, &unit->compile)
                             ? precompile(job->arena, &unit->header, timeout_s)
                             : NULL;
    if (header) {
        job->step.command = job->step.readable = (Words){0};
        words_add_all(job->arena, &job->step.command, unit->compile.command);
        words_add_all(job->arena, &job->step.command, WORDS("-include", header));
        words_add_all(job->arena, &job->step.readable, unit->compile.readable);
        words_add_all(job->arena, &job->step.readable, WORDS(header, unit->header.product));
    }
    job->result = step_run(job->arena, &job->step, timeout_s);
}

typedef struct Queue {
    const Build *build;
    Job *jobs; /* By unit. */
    atomic_int next;
    atomic_bool failed;
} Queue;

static void *work(void *object)
{
    Queue *queue = object;
    const Recipe *recipe = queue->build->recipe;
    for (int i; !queue->failed && (i = queue->next++) < recipe->nunits;) {
        queue->jobs[i].arena = arena_new();
        compile_unit(&queue->jobs[i], &recipe->units[i], queue->build->timeout_s);
        if (!queue->jobs[i].result.ok)
            queue->failed = true;
    }
    return NULL;
}

static void add_advice(Text *error, Build *build, const char *output)
{
    const Solution *solution = build->solution;
    const Kit *kit = kit_missed_in(output);
    if (kit) {
        text_printf(error, "if %s is missing: %s\n", kit->name, kit->remedy);
    } else if (!strstr(output, "required symbol")) {
        return;
    } else if (solution->calling == CALLING_NATIVE) {
        text_printf(error, "the solution must define '%s'%s; `solrun new PROBLEM` shows how\n",
                    solution->function,
                    path_has_suffix(solution->entry_file, ".c") ? "" : " as extern \"C\"");
    } else if (solution->calling == CALLING_EXTENSION) {
        text_puts(error, "an extension must have PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)\n");
    } else {
        text_printf(error, "the solution must have TVM_FFI_DLL_EXPORT_TYPED_FUNC(%s, ...)\n",
                    solution->function);
    }
}

/* A compiler may print many warnings before its first error, which must not be cut off. */
static const char *from_first_error(const char *output)
{
    const char *error = strstr(output, " error");
    if (!error || error - output < LOG_BYTES / 2)
        return output;
    const char *line = strchr(error - LOG_BYTES / 2, '\n');
    return line && line < error ? line + 1 : error;
}

static void record(Build *build, const Step *step, const StepResult *result)
{
    for (int i = 0; result->ran && i < step->command.count; i++)
        text_printf(&build->log, "%s%c", step->command.items[i],
                    i + 1 < step->command.count ? ' ' : '\n');
    text_printf(&build->log, "%.*s", 128 * LOG_BYTES, result->output);
    if (result->ok || build->error)
        return;
    const char *shown = from_first_error(result->output);
    Text error = {0};
    text_printf(&error, "%s\n%s%.*s%s", result->summary,
                shown > result->output ? "[cut here]\n" : "", LOG_BYTES, shown,
                strlen(shown) > LOG_BYTES ? "\n[cut here]\n" : "");
    add_advice(&error, build, result->output);
    build->error = text_finish(&error, build->arena);
    build->harness_fault = result->harness_fault;
}

static void *compile(void *object)
{
    Build *build = object;
    const Recipe *recipe = build->recipe;
    Queue queue = {.build = build, .jobs = ARENA_ARRAY(build->arena, Job, (size_t)recipe->nunits)};
    pthread_t *helpers = ARENA_ARRAY(build->arena, pthread_t, (size_t)recipe->nunits);
    int nhelpers = 0;
    while (nhelpers + 1 < recipe->nunits && nhelpers + 1 < step_slots() &&
           pthread_create(&helpers[nhelpers], NULL, work, &queue) == 0)
        nhelpers++;
    work(&queue);
    for (int i = 0; i < nhelpers; i++)
        pthread_join(helpers[i], NULL);
    for (int i = 0; i < recipe->nunits && queue.jobs[i].arena; i++) {
        record(build, &queue.jobs[i].step, &queue.jobs[i].result);
        build->compiled += queue.jobs[i].result.ran;
        arena_free(queue.jobs[i].arena);
    }
    if (!build->error) {
        StepResult linked = step_run(build->arena, &recipe->link, build->timeout_s);
        record(build, &recipe->link, &linked);
    }
    build->ok = !build->error;
    build->library = build->ok ? recipe->link.product : NULL;
    return NULL;
}

void build_start(Build *build)
{
    if (build->running || build->ok || build->error)
        return;
    confine_probe(); /* Its first call forks, which is best done before there are threads. */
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
    return build->ok;
}

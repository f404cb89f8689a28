#include "runtime/judge/baseline.h"

#include "einsum/support/files.h"
#include "runtime/host/cache.h"
#include "solar/problem/inputs.h"
#include "solar/torch/torch.h"

/* Python's libraries are known only once it runs, so they are checked and not part of the key. */
typedef struct Remembered {
    double ms;
    Digest versions;
    int64_t gpu_was_shared; /* Then it is timed again as soon as the GPU is not. */
} Remembered;

static void hash_number(Hash *hash, double real, int64_t integer)
{
    hash_bytes(hash, &real, sizeof real);
    hash_bytes(hash, &integer, sizeof integer);
}

static void hash_workload(Hash *key, const Problem *problem, const Workload *workload)
{
    const Tolerance *tolerance = &workload->tolerance;
    hash_number(key, tolerance->max_atol, tolerance->given);
    hash_number(key, tolerance->max_rtol, tolerance->allow_negative_inf);
    hash_number(key, tolerance->required_matched_ratio, workload->naxes);
    hash_number(key, tolerance->max_error_cap, tolerance->has_error_cap);
    for (int i = 0; i < workload->naxes; i++) {
        hash_string(key, workload->axes[i].name);
        hash_number(key, 0, workload->axes[i].value);
    }
    Arena *arena = arena_new();
    Diag ignored = {0};
    for (const InputSpec *input = workload->inputs; input < workload->inputs + workload->ninputs;
         input++) {
        hash_string(key, input->name);
        hash_number(key, input->kind, input->nvalues);
        hash_number(key, input->value.real, input->value.integer);
        for (int64_t k = 0; k < input->nvalues; k++)
            hash_number(key, input->values[k].real, input->values[k].integer);
        const char *file =
            input->kind == INPUT_SAFETENSORS ? input_locate(arena, problem, input, &ignored) : NULL;
        if (file) {
            hash_string(key, path_absolute(arena, file));
            hash_string(key, input->tensor_key);
            hash_file_version(key, file);
        }
    }
    text_free(&ignored.log);
    arena_free(arena);
}

/* All that decides T_b. */
static Hash key_of(const Baselines *baselines, const Runner *runner, const Workload *workload)
{
    const Trial *trial = runner->trial;
    const Problem *problem = trial->problem;
    const Source *source = problem->kernel ? problem->kernel->span.source : problem->torch->file;
    const Solution *solution = runner->solution;
    Hash key = {0};
    hash_string(&key, baselines->device->identity);
    hash_string(&key, runner->build->key.hex);
    hash_string(&key, solution->entry_file ? solution->entry_file : "");
    hash_string(&key, solution->function);
    hash_number(&key, solution->destination_passing, runner->entrant.compile);
    hash_string(&key, problem->name);
    hash_string(&key, source ? source->text : "");
    hash_number(&key, trial->protocol.budget_s, trial->protocol.iterations);
    hash_number(&key, trial->zero_outputs, trial->protocol.warmups);
    hash_number(&key, trial->clean_flush, trial->strict);
    hash_number(&key, baselines->device->locked_mhz, trial->precision);
    hash_workload(&key, problem, workload);
    return key;
}

static Digest versions_of(const Runner *runner)
{
    Hash hash = {0};
    if (runner->remote.zygote && !zygote_wait(runner->remote.zygote))
        JSON_EACH (version, zygote_versions(runner->remote.zygote))
            hash_string(&hash, json_is(version, JSON_STRING) ? version->string : "");
    return hash_digest(&hash);
}

static bool recall(const Baselines *baselines, const Runner *runner, const Workload *workload,
                   Remembered *remembered)
{
    return runner->build && !runner->trial->fresh_baseline &&
           cache_load("baselines", key_of(baselines, runner, workload), remembered,
                      sizeof *remembered) &&
           remembered->ms >= 0;
}

void baselines_start(const Baselines *baselines)
{
    for (int i = 0; i < baselines->count; i++) {
        Runner *runner = baselines->runners[i];
        const WorkloadList *workloads = &runner->trial->workloads;
        runner_plan_build(runner, baselines->device, NULL);
        bool needed = false;
        for (int k = 0; runner->build && !needed && k < workloads->count; k++)
            needed = !recall(baselines, runner, &workloads->items[k], &(Remembered){0});
        if (needed) {
            build_start(runner->build);
            remote_start(&runner->remote);
        }
    }
}

void baselines_settle(const Baselines *baselines)
{
    for (int i = 0; i < baselines->count; i++) {
        Verdict ignored = {0}; /* Timing the baseline meets any failure again. */
        if (baselines->runners[i]->remote.started)
            runner_load(baselines->runners[i], &ignored);
        text_free(&ignored.log);
    }
}

/* Returns a negative time if it fails. */
static double time_one(Arena *arena, const Baselines *baselines, Runner *runner, const Stage *stage,
                       const Workload *workload, Verdict *verdict)
{
    runner_plan_build(runner, baselines->device, stage->layout);
    Remembered remembered = {0};
    Digest versions = versions_of(runner);
    if (recall(baselines, runner, workload, &remembered) &&
        memcmp(&remembered.versions, &versions, sizeof versions) == 0 &&
        (!remembered.gpu_was_shared || verdict->flags[FLAG_GPU_SHARED])) {
        verdict->flags[FLAG_BASELINE_CACHED] = true;
        return remembered.ms;
    }
    Verdict own = {0};
    Measurement measurement = {0};
    bool trusted = !runner->entrant.solution && !runner->entrant.compile;
    bool passed = runner_run(arena, runner, stage, trusted, &measurement, &own);
    remembered.ms = measurement.median_ms;
    remembered.versions = versions;
    remembered.gpu_was_shared = own.flags[FLAG_GPU_SHARED];
    verdict->flags[FLAG_GPU_SHARED] |= own.flags[FLAG_GPU_SHARED];
    if (passed)
        cache_store("baselines", key_of(baselines, runner, workload), &remembered,
                    sizeof remembered);
    else
        text_printf(&verdict->log, "%sthe baseline, %s, ended with %s: %s",
                    verdict->log.length ? "\n" : "", entrant_origin(&runner->entrant),
                    status_names[own.status], text_string(&own.log));
    text_free(&own.log);
    return passed ? remembered.ms : -1;
}

const Runner *baselines_time(Arena *arena, const Baselines *baselines, const Stage *stage,
                             const Workload *workload, double *ms, Verdict *verdict)
{
    const Runner *fastest = NULL;
    for (int i = 0; i < baselines->count; i++) {
        double time = time_one(arena, baselines, baselines->runners[i], stage, workload, verdict);
        if (time >= 0 && (!fastest || time < *ms)) {
            fastest = baselines->runners[i];
            *ms = time;
        }
    }
    verdict->flags[FLAG_BASELINE_FAILED] = !fastest && baselines->count > 0;
    return fastest;
}

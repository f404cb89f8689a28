#include "runtime/judge/baseline.h"

#include "einsum/support/files.h"
#include "einsum/support/store.h"
#include "solar/problem/inputs.h"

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

/* Its key holds all that decides T_b. */
static const char *entry_of(Arena *arena, const Baselines *baselines, const Runner *runner,
                            const Workload *workload)
{
    const Trial *trial = runner->trial;
    const Problem *problem = trial->problem;
    const Solution *solution = runner->solution;
    Hash key = store_key();
    hash_string(&key, baselines->device->identity);
    hash_string(&key, runner->build->key.hex);
    hash_string(&key, solution->entry_file ? solution->entry_file : "");
    hash_string(&key, solution->function);
    hash_number(&key, solution->destination_passing, runner->entrant.compile);
    hash_string(&key, problem->name);
    hash_string(&key, problem->source->text);
    hash_number(&key, trial->protocol.budget_s, trial->protocol.iterations);
    hash_number(&key, trial->zero_outputs, trial->protocol.warmups);
    hash_number(&key, trial->clean_flush, trial->strict);
    hash_number(&key, baselines->device->locked_mhz, trial->precision);
    hash_workload(&key, problem, workload);
    return store_entry(arena, "baselines", &key);
}

/* Python's libraries are known only once it runs, so they are checked and not part of the key. */
static Digest versions_of(const Runner *runner)
{
    Hash hash = {0};
    if (runner->remote.zygote && !zygote_wait(runner->remote.zygote))
        JSON_EACH (version, zygote_versions(runner->remote.zygote))
            hash_string(&hash, json_is(version, JSON_STRING) ? version->string : "");
    return hash_digest(&hash);
}

static const Json *recall(Arena *arena, const Baselines *baselines, const Runner *runner,
                          const Workload *workload)
{
    if (!runner->build || runner->trial->fresh_baseline)
        return NULL;
    return store_get(arena, entry_of(arena, baselines, runner, workload));
}

static void remember(const char *entry, double ms, Digest versions, bool gpu_was_shared)
{
    Text json = {0};
    json_open_object(&json, NULL);
    json_put_real(&json, "ms", ms);
    json_put_string(&json, "versions", versions.hex);
    /* Then it is timed again as soon as the GPU is not. */
    json_put_bool(&json, "gpu_was_shared", gpu_was_shared);
    json_close_object(&json);
    store_put(entry, json.data, NULL);
    text_free(&json);
}

void baselines_start(const Baselines *baselines)
{
    for (int i = 0; i < baselines->count; i++) {
        Runner *runner = baselines->runners[i];
        const WorkloadList *workloads = &runner->trial->workloads;
        runner_plan_build(runner, baselines->device, NULL);
        Arena *scratch = arena_new();
        bool needed = false;
        for (int k = 0; runner->build && !needed && k < workloads->count; k++)
            needed = !recall(scratch, baselines, runner, &workloads->items[k]);
        arena_free(scratch);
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
    Digest versions = versions_of(runner);
    const Json *stored = recall(arena, baselines, runner, workload);
    if (strcmp(json_get_string(stored, "versions", ""), versions.hex) == 0 &&
        (!json_get_bool(stored, "gpu_was_shared", false) || verdict->flags[FLAG_GPU_SHARED])) {
        verdict->flags[FLAG_BASELINE_CACHED] = true;
        return json_get_real(stored, "ms", -1);
    }
    Verdict own = {0};
    Measurement measurement = {0};
    bool trusted = !runner->entrant.solution && !runner->entrant.compile;
    bool passed = runner_run(arena, runner, stage, trusted, &measurement, &own);
    verdict->flags[FLAG_GPU_SHARED] |= own.flags[FLAG_GPU_SHARED];
    if (passed)
        remember(entry_of(arena, baselines, runner, workload), measurement.median_ms, versions,
                 own.flags[FLAG_GPU_SHARED]);
    else
        text_printf(&verdict->log, "%sthe baseline, %s, ended with %s: %s",
                    verdict->log.length ? "\n" : "", entrant_origin(&runner->entrant),
                    status_names[own.status], text_string(&own.log));
    text_free(&own.log);
    return passed ? measurement.median_ms : -1;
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

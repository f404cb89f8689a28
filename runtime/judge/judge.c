/* Making a CUDA context and compiling are the slow steps, so all of them start side by side. One
 * worker serves a solution for all workloads, unless it fails; the buffers only ever grow. */
#include "runtime/judge/judge.h"

#include "runtime/host/cache.h"
#include "runtime/judge/hardware.h"
#include "runtime/judge/score.h"
#include "runtime/solution/builder.h"

enum { LEAST_BUFFER_BYTES = 16 << 20 };

typedef struct Runner {
    Build *build;
    Remote remote;
} Runner;

struct Judge {
    Arena *arena;
    const Trial *trial;
    Device *device;
    const Roof *roof;
    Runner solution, baseline;
    Build *reference_build;
    Reference reference;
    Buffer shared, own;
};

static void hash_number(Hash *hash, double real, int64_t integer)
{
    hash_bytes(hash, &real, sizeof real);
    hash_bytes(hash, &integer, sizeof integer);
}

/* All that decides T_b. False if the workload reads a file, which may have changed. */
static bool baseline_key(const Judge *judge, const Workload *workload, Hash *key)
{
    const Protocol *protocol = &judge->trial->protocol;
    const Source *problem = judge->trial->problem->kernel->span.source;
    const Tolerance *tolerance = &workload->tolerance;
    hash_string(key, judge->device->identity);
    hash_string(key, judge->baseline.build->key.hex);
    hash_string(key, judge->reference_build->key.hex);
    hash_string(key, problem ? problem->text : "");
    hash_number(key, protocol->budget_s, protocol->iterations);
    hash_number(key, tolerance->max_atol, protocol->warmups);
    hash_number(key, tolerance->max_rtol, tolerance->allow_negative_inf);
    hash_number(key, tolerance->required_matched_ratio, workload->naxes);
    hash_number(key, tolerance->max_error_cap, tolerance->has_error_cap);
    for (int i = 0; i < workload->naxes; i++) {
        hash_string(key, workload->axes[i].name);
        hash_number(key, 0, workload->axes[i].value);
    }
    for (int i = 0; i < workload->ninputs; i++) {
        const InputSpec *input = &workload->inputs[i];
        if (input->kind == INPUT_SAFETENSORS)
            return false;
        hash_string(key, input->name);
        hash_number(key, input->kind, input->nvalues);
        hash_number(key, input->value.real, input->value.integer);
        for (int64_t k = 0; k < input->nvalues; k++)
            hash_number(key, input->values[k].real, input->values[k].integer);
    }
    return true;
}

static bool recall_baseline(const Judge *judge, const Workload *workload, double *ms)
{
    Hash key = {0};
    return !judge->trial->fresh_baseline && baseline_key(judge, workload, &key) &&
           cache_load("baselines", key, ms, sizeof *ms) && *ms >= 0;
}

static bool needs_baseline(const Judge *judge)
{
    const WorkloadList *workloads = &judge->trial->workloads;
    double ms = 0;
    for (int i = 0; i < workloads->count; i++)
        if (!recall_baseline(judge, &workloads->items[i], &ms))
            return true;
    return false;
}

static void start_builds(Judge *judge)
{
    const Trial *trial = judge->trial;
    Arena *arena = judge->arena;
    const Kernel *kernel = trial->problem->kernel;
    Prototype prototype = prototype_of(arena, kernel);
    const Solution *sources[] = {solution_of_kernel(arena, kernel, trial->device.kind),
                                 trial->solution, trial->baseline};
    Build *builds[COUNT_OF(sources)] = {NULL};
    for (int i = 0; i < COUNT_OF(sources); i++)
        builds[i] = sources[i] ? build_plan(arena, sources[i], &prototype, judge->device,
                                            trial->compile_timeout_s)
                               : builds[0];
    judge->reference_build = builds[0];
    judge->solution.build = builds[1];
    judge->baseline.build = builds[2];
    build_start(judge->reference_build);
    build_start(judge->solution.build);
    if (needs_baseline(judge)) {
        build_start(judge->baseline.build);
        remote_start(&judge->baseline.remote);
    }
}

Judge *judge_open(const Trial *trial, Diag *diag)
{
    Arena *arena = arena_new();
    Judge *judge = ARENA_NEW(arena, Judge);
    *judge = (Judge){.arena = arena, .trial = trial};
    judge->solution.remote = judge->baseline.remote = (Remote){.program = trial->worker_program,
                                                               .device = trial->device,
                                                               .timeout_s = trial->call_timeout_s,
                                                               .verbose = trial->verbose};
    remote_start(&judge->solution.remote); /* If this fails, the first workload reports it. */
    judge->device = device_open(trial->device, diag);
    if (!judge->device)
        goto fail;
    judge->roof = device_roof(arena, judge->device, trial->spec, trial->precision, diag);
    if (!judge->roof)
        goto fail;
    start_builds(judge);
    judge->device->ops->start(judge->device);
    if (judge->device->ops->finish(judge->device))
        return judge;
    diag_error(diag, NOWHERE, "cannot use %s: %s", judge->device->name, judge->device->error);
fail:
    judge_close(judge);
    return NULL;
}

void judge_close(Judge *judge)
{
    if (!judge)
        return;
    remote_kill(&judge->solution.remote);
    remote_kill(&judge->baseline.remote);
    remote_stop(&judge->solution.remote);
    remote_stop(&judge->baseline.remote);
    reference_close(&judge->reference);
    if (judge->device) {
        judge->device->ops->release(judge->device, &judge->shared);
        judge->device->ops->release(judge->device, &judge->own);
    }
    device_close(judge->device);
    arena_free(judge->arena);
}

const Device *judge_device(const Judge *judge)
{
    return judge->device;
}

const Roof *judge_roof(const Judge *judge)
{
    return judge->roof;
}

static bool await_build(Build *build, Status failure, Verdict *verdict)
{
    if (build_wait(build))
        return true;
    return build->harness_fault ? verdict_harness_fault(verdict, "%s", build->error)
                                : verdict_fail(verdict, failure, "%s", build->error);
}

/* Also waits for the baseline's compiler, which must not run during a measurement. */
static bool await_builds(Judge *judge, Verdict *verdict)
{
    if (!await_build(judge->solution.build, STATUS_COMPILE_ERROR, verdict) ||
        !await_build(judge->reference_build, STATUS_INVALID_REFERENCE, verdict))
        return false;
    if (judge->baseline.build->running)
        build_wait(judge->baseline.build);
    return judge->reference.library ||
           reference_open(&judge->reference, judge->reference_build->library, verdict);
}

static bool grow(Judge *judge, Buffer *buffer, int64_t bytes)
{
    if (buffer->share.bytes >= bytes)
        return true;
    if (buffer == &judge->shared) {
        remote_unmap(&judge->solution.remote);
        remote_unmap(&judge->baseline.remote);
    }
    Device *device = judge->device;
    device->ops->release(device, buffer);
    return device->ops->allocate(device, buffer,
                                 bytes > LEAST_BUFFER_BYTES ? bytes : LEAST_BUFFER_BYTES);
}

/* The larger buffer comes first, so that a workload that cannot fit fails before it takes any. */
static bool make_room(Judge *judge, const Layout *layout, Verdict *verdict)
{
    int64_t own = stage_own_bytes(layout), shared = stage_shared_bytes(layout);
    if (grow(judge, &judge->own, own) && grow(judge, &judge->shared, shared))
        return true;
    Device *device = judge->device;
    device->ops->release(device, &judge->own);
    if (!device->ops->finish(device))
        return verdict_harness_fault(verdict, "%s", device->error);
    return verdict_harness_fault(verdict, "%s has no room for the %.3g GB that the workload needs",
                                 device->name, (double)(own + shared) / 1e9);
}

/* Counts the workload, which also checks the rules that the reference relies on. */
static const Layout *plan(Arena *arena, const Judge *judge, Outcome *outcome)
{
    const Problem *problem = judge->trial->problem;
    const Workload *workload = outcome->workload;
    Diag diag = {0};
    const Sizes *sizes = problem_sizes(arena, problem, workload, &diag);
    const Cost *cost = sizes ? problem_cost(arena, problem, workload, false, &diag) : NULL;
    if (cost && cost->draw_invalid) {
        diag_error(&diag, workload->span, "the generated inputs break the problem's own rules");
        for (int i = 0; i < cost->nnotes; i++)
            diag_note(&diag, NOWHERE, "%s", cost->notes[i].text);
    } else if (cost) {
        outcome->cost = cost;
        outcome->bound = roof_bound(arena, judge->roof, cost);
    }
    const Layout *layout =
        outcome->cost ? layout_new(arena, problem, workload, sizes, &diag) : NULL;
    if (!layout)
        verdict_fail(&outcome->verdict, STATUS_INVALID_REFERENCE, "%s", text_string(&diag.log));
    text_free(&diag.log);
    return layout;
}

static bool run(Arena *arena, Judge *judge, Runner *runner, const Stage *stage,
                Measurement *measurement, Verdict *verdict)
{
    bool trusted = runner == &judge->baseline && runner->build == judge->reference_build;
    bool passed = await_build(runner->build, STATUS_COMPILE_ERROR, verdict) &&
                  remote_attach(&runner->remote, runner->build->library, stage->shared, verdict) &&
                  measure(arena, stage, &runner->remote, &judge->trial->protocol, trusted,
                          measurement, verdict);
    remote_pause(&runner->remote);
    return passed;
}

/* A baseline's worker that is still starting would disturb the solution's timing. */
static void settle_baseline(Judge *judge)
{
    Runner *runner = &judge->baseline;
    if (!runner->remote.pid || runner->remote.loaded)
        return;
    Verdict ignored = {0}; /* Timing the baseline meets any failure again. */
    if (build_wait(runner->build))
        remote_attach(&runner->remote, runner->build->library, &judge->shared, &ignored);
    else
        remote_stop(&runner->remote);
    remote_pause(&runner->remote);
    text_free(&ignored.log);
}

static void time_baseline(Arena *arena, Judge *judge, const Stage *stage, Outcome *outcome)
{
    bool *flags = outcome->verdict.flags;
    flags[FLAG_BASELINE_CACHED] = recall_baseline(judge, outcome->workload, &outcome->baseline_ms);
    if (flags[FLAG_BASELINE_CACHED])
        return;
    Verdict verdict = {0};
    Measurement measurement = {0};
    Hash key = {0};
    if (!run(arena, judge, &judge->baseline, stage, &measurement, &verdict)) {
        flags[FLAG_BASELINE_FAILED] = true;
        text_printf(&outcome->verdict.log, "the baseline, %s, ended with %s: %s",
                    judge->baseline.build->solution->origin, status_names[verdict.status],
                    text_string(&verdict.log));
    } else if (baseline_key(judge, outcome->workload, &key)) {
        cache_store("baselines", key, &measurement.median_ms, sizeof measurement.median_ms);
    }
    outcome->baseline_ms = measurement.median_ms;
    text_free(&verdict.log);
}

static void free_log(void *log)
{
    text_free(log);
}

Outcome *judge_workload(Arena *arena, Judge *judge, const Workload *workload)
{
    Outcome *outcome = ARENA_NEW(arena, Outcome);
    Verdict *verdict = &outcome->verdict;
    outcome->workload = workload;
    arena_defer(arena, free_log, &verdict->log);
    bool estimate = verdict->flags[FLAG_ESTIMATED_HARDWARE] = judge->roof->hardware->estimate;

    const Layout *layout = plan(arena, judge, outcome);
    if (!layout || !await_builds(judge, verdict) || !make_room(judge, layout, verdict))
        return outcome;
    Stage stage = {judge->device, &judge->reference,
                   layout,        &judge->shared,
                   &judge->own,   .has_work = mpz_sgn(outcome->cost->written) > 0};
    stage_store(&stage);
    settle_baseline(judge);
    if (!run(arena, judge, &judge->solution, &stage, &outcome->measurement, verdict))
        return outcome;
    time_baseline(arena, judge, &stage, outcome);

    double time_ms = outcome->measurement.median_ms;
    verdict->flags[FLAG_BELOW_BOUND] = !estimate && time_ms < outcome->bound.sol_ms;
    if (outcome_has_baseline(outcome))
        outcome->score = sol_score(time_ms, outcome->baseline_ms, outcome->bound.sol_ms);
    return outcome;
}

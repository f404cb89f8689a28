/* Importing PyTorch, making a CUDA context and compiling are the slow steps, so all of them start
 * side by side, and all have ended before anything is timed. */
#include "runtime/judge/judge.h"

#include "runtime/device/clock_lock.h"
#include "runtime/host/clock.h"
#include "runtime/host/device_lock.h"
#include "runtime/judge/baseline.h"
#include "runtime/judge/hardware.h"
#include "runtime/judge/room.h"
#include "runtime/results/score.h"

struct Judge {
    Arena *arena;
    const Trial *trial;
    Device *device;
    DeviceLock *turn;
    ClockLock *clock_lock;
    Clocks *clocks;
    Diag *diag;
    Roof *roof;
    Zygote *zygote;
    Limits *limits;
    Runner *ein; /* Holds the build of a .ein problem's reference. */
    Reference *reference;
    Runner **solutions, *selected;
    Baselines baselines;
    Room room;
    int64_t deadline_ns; /* Of the selected solution, from its first call; or 0. */
};

static Runner **new_runners(Judge *judge, const Entrant *entrants, int count)
{
    Runner **runners = ARENA_ARRAY(judge->arena, Runner *, count);
    for (int i = 0; i < count; i++)
        runners[i] = runner_new(judge->trial, entrants[i], &judge->zygote, judge->arena);
    return runners;
}

static void start_build(const Judge *judge, Runner *runner, const Layout *layout)
{
    INVARIANT(runner);
    if (judge->ein && !runner->entrant.solution && runner != judge->ein)
        runner->build = judge->ein->build;
    runner_plan_build(runner, judge->device, layout);
    if (runner->build)
        build_start(runner->build);
}

/* What needs no device. If a start fails, the first workload reports it. */
static void start_processes(Judge *judge)
{
    const Trial *trial = judge->trial;
    if (trial->problem->torch)
        judge->reference = torch_reference_open(
            judge->arena, trial->problem,
            trial_remote(trial, trial_zygote(trial, &judge->zygote, judge->arena)));
    judge->solutions = new_runners(judge, trial->solutions, trial->nsolutions);
    judge->baselines.runners = new_runners(judge, trial->baselines, trial->nbaselines);
    judge->baselines.count = trial->nbaselines;
    remote_start(&judge->solutions[0]->remote);
    judge->limits = limits_start(judge->arena, trial);
}

static void start_builds(Judge *judge)
{
    const Trial *trial = judge->trial;
    if (trial->problem->kernel) {
        judge->ein = runner_new(trial, (Entrant){0}, &judge->zygote, judge->arena);
        start_build(judge, judge->ein, NULL);
        judge->reference = ein_reference_open(judge->arena, trial->problem, judge->ein->build);
    }
    for (int i = 0; i < trial->nsolutions; i++)
        start_build(judge, judge->solutions[i], NULL);
    for (int i = 0; i < trial->nbaselines; i++)
        if (judge->ein && !trial->baselines[i].solution)
            start_build(judge, judge->baselines.runners[i], NULL);
    judge->baselines.device = judge->device;
    baselines_start(&judge->baselines);
}

static void furnish_room(Judge *judge)
{
    Room *room = &judge->room;
    *room = (Room){.device = judge->device};
    ARENA_PUSH(judge->arena, room->users, room->nusers, &judge->solutions[0]->remote);
    ARENA_PUSH(judge->arena, room->users, room->nusers, &judge->reference->helper);
    for (int i = 0; i < judge->baselines.count; i++)
        ARENA_PUSH(judge->arena, room->users, room->nusers, &judge->baselines.runners[i]->remote);
}

static bool open_device(Judge *judge, Diag *diag)
{
    const Trial *trial = judge->trial;
    judge->device = device_open(trial->device, diag);
    const Solution *first = trial->solutions[0].solution;
    if (!judge->device && (!first || first->any_device))
        diag_note(diag, NOWHERE, "--device cpu runs it on the CPU");
    if (!judge->device)
        return false;
    const char *refusal =
        trial->anchors ? anchors_refuse(judge->arena, trial->anchors, judge->device->name) : NULL;
    if (refusal) {
        diag_error(diag, NOWHERE, "%s", refusal);
        return false;
    }
    judge->turn = device_lock_open(judge->device->uuid);
    if (trial->lock_clocks &&
        !(device_lock_take(judge->turn, diag) &&
          (judge->clock_lock = clock_lock_open(judge->device, trial->worker_program, diag))))
        return false;
    judge->clocks = clocks_open(judge->device);
    judge->roof = device_roof(judge->arena, judge->device, trial->spec, trial->precision, diag);
    if (judge->roof)
        judge->roof->writes_stay_in_l2 = trial->clean_flush;
    return judge->roof != NULL;
}

Judge *judge_open(const Trial *trial, Diag *diag)
{
    Arena *arena = arena_new();
    Judge *judge = ARENA_NEW(arena, Judge);
    *judge = (Judge){.arena = arena, .trial = trial, .diag = diag};
    start_processes(judge);
    if (!open_device(judge, diag))
        goto fail;
    start_builds(judge);
    furnish_room(judge);
    judge_select(judge, 0);
    judge->device->ops->start(judge->device);
    if (judge->device->ops->finish(judge->device))
        return judge;
    diag_error(diag, NOWHERE, "cannot use %s: %s", judge->device->name, judge->device->error);
fail:
    judge_close(judge);
    return NULL;
}

bool judge_close(Judge *judge)
{
    if (!judge)
        return true;
    for (int i = 0; i < judge->room.nusers; i++)
        remote_kill(judge->room.users[i]);
    for (int i = 0; i < judge->trial->nsolutions; i++)
        runner_free(judge->solutions[i]);
    for (int i = 0; i < judge->baselines.count; i++)
        runner_free(judge->baselines.runners[i]);
    if (judge->reference)
        judge->reference->ops->close(judge->reference);
    runner_free(judge->ein);
    judge->room.nusers = 0;
    if (judge->room.device)
        room_release(&judge->room);
    clocks_close(judge->clocks);
    bool restored = clock_lock_close(judge->clock_lock, judge->diag);
    device_lock_close(judge->turn);
    device_close(judge->device);
    arena_free(judge->arena);
    return restored;
}

const Device *judge_device(const Judge *judge)
{
    return judge->device;
}

const Roof *judge_roof(const Judge *judge)
{
    return judge->roof;
}

const Json *judge_versions(const Judge *judge)
{
    return zygote_versions(judge->zygote);
}

static void set_deadline(Judge *judge, int64_t deadline_ns)
{
    judge->deadline_ns = deadline_ns;
    for (int i = 0; i < judge->room.nusers; i++)
        judge->room.users[i]->deadline_ns = deadline_ns;
}

void judge_select(Judge *judge, int solution)
{
    judge->selected = judge->solutions[solution];
    judge->room.users[0] = &judge->selected->remote;
    remote_start(&judge->selected->remote);
    set_deadline(judge, 0);
}

void judge_renew(Judge *judge, int solution)
{
    Runner *old = judge->solutions[solution];
    Runner *runner =
        runner_new(judge->trial, judge->trial->solutions[solution], &judge->zygote, judge->arena);
    if (!old->remote.loaded && old->remote.zygote == runner->remote.zygote) {
        runner->remote = old->remote;
        old->remote.started = false;
    }
    runner->remote.home = old->remote.home;
    runner->remote.terms = old->remote.terms;
    runner_free(old);
    judge->solutions[solution] = runner;
    start_build(judge, runner, NULL);
    judge_select(judge, solution);
}

void judge_dismiss(Judge *judge, bool standby)
{
    remote_stop(&judge->selected->remote);
    set_deadline(judge, 0);
    room_tidy(&judge->room);
    if (standby)
        remote_start(&judge->selected->remote);
}

static bool needs_dense_tensors(const Judge *judge)
{
    bool native = runner_is_native(judge->selected);
    for (int i = 0; i < judge->baselines.count; i++)
        native |= runner_is_native(judge->baselines.runners[i]);
    return native;
}

static bool stores_results(const Layout *layout, const Limit *limit)
{
    if (limit->counted)
        return limit->written > 0;
    return layout->result_bytes > 0 && !layout->returns_views;
}

/* A solution that cannot be loaded fails before the reference is troubled. */
static const Layout *plan(Arena *arena, Judge *judge, const Workload *workload, Verdict *verdict)
{
    Runner *runner = judge->selected;
    if (runner->build && !runner_load(runner, verdict))
        return NULL;
    room_tidy(&judge->room);
    const Layout *layout = judge->reference->ops->plan(judge->reference, arena, workload,
                                                       needs_dense_tensors(judge), verdict);
    if (!layout)
        return NULL;
    start_build(judge, runner, layout);
    baselines_settle(&judge->baselines);
    if (!judge->deadline_ns && judge->trial->timeout_s > 0)
        set_deadline(judge, clock_after(judge->trial->timeout_s));
    return layout;
}

static void time_entrants(Arena *arena, const Stage *stage, Outcome *outcome, void *context)
{
    Judge *judge = context;
    if (!runner_run(arena, judge->selected, stage, false, &outcome->measurement, &outcome->verdict))
        return;
    const Runner *fastest = baselines_time(arena, &judge->baselines, stage, outcome->workload,
                                           &outcome->baseline_ms, &outcome->verdict);
    if (fastest)
        outcome->baseline = entrant_origin(&fastest->entrant);
}

/* Returns whether the judge's own buffer was on the device. */
static bool try_workload(Arena *arena, Judge *judge, Outcome *outcome, Visitor visitor,
                         bool own_on_host)
{
    const Trial *trial = judge->trial;
    Verdict *verdict = &outcome->verdict;
    const Layout *layout = plan(arena, judge, outcome->workload, verdict);
    if (!layout)
        return false;
    own_on_host |= room_is_tight(&judge->room, layout) || trial->device.kind == DEVICE_CPU;
    Stage stage = {
        .device = judge->device,
        .clocks = judge->clocks,
        .reference = judge->reference,
        .layout = layout,
        .shared = &judge->room.shared,
        .own = &judge->room.own,
        .has_work = stores_results(layout, outcome->limit),
        .zero_outputs = trial->zero_outputs,
        .clean_flush = trial->clean_flush,
        .strict = trial->strict,
        .precision = outcome->limit->precision,
    };
    if (room_make(&judge->room, layout, own_on_host, verdict) &&
        judge->reference->ops->attach(&stage, verdict))
        visitor.visit(arena, &stage, outcome, visitor.context);
    return !own_on_host;
}

/* Waits for compilers, and for processes to have their contexts. No solution's code runs yet. */
static void await_starts(const Judge *judge)
{
    if (judge->ein)
        build_wait(judge->ein->build);
    for (int i = 0; i < judge->trial->nsolutions; i++)
        if (judge->solutions[i]->build)
            build_wait(judge->solutions[i]->build);
    for (int i = 0; i < judge->baselines.count; i++)
        if (judge->baselines.runners[i]->remote.started)
            build_wait(judge->baselines.runners[i]->build);
    for (int i = 0; i < judge->room.nusers; i++) {
        Remote *remote = judge->room.users[i];
        Verdict ignored = {0}; /* The workload meets any failure again. */
        if (remote->started && !remote->loaded)
            remote_ask(remote, REQUEST_REST, "", NULL, &ignored);
        text_free(&ignored.log);
    }
}

/* Other runs need not wait for our start, and waiting for them does not count against --timeout. */
static bool await_turn(Judge *judge, Verdict *verdict)
{
    await_starts(judge);
    int64_t start = clock_ns();
    if (!device_lock_take(judge->turn, judge->diag))
        return verdict_harness_fault(verdict, "the device cannot be locked");
    if (judge->deadline_ns)
        set_deadline(judge, judge->deadline_ns + clock_ns() - start);
    return true;
}

static const char *why_no_score(Arena *arena, const Trial *trial, const Outcome *outcome)
{
    if (trial->anchors && outcome->sol_ms < 0)
        return "the anchors do not have this workload";
    if (outcome->sol_ms < 0)
        return arena_printf(arena, "no bound could be derived: %s", outcome->limit->why_not);
    if (outcome->baseline_ms < 0)
        return trial->nbaselines ? "no baseline passed" : "no baseline was asked for";
    return NULL;
}

static void score(Arena *arena, const Judge *judge, Outcome *outcome)
{
    const Trial *trial = judge->trial;
    bool *flags = outcome->verdict.flags, passed = outcome->verdict.status == STATUS_PASSED;
    flags[FLAG_ESTIMATED_HARDWARE] = judge->roof->hardware->estimate && !trial->anchors;
    flags[FLAG_ZEROED_OUTPUTS] = trial->zero_outputs;
    flags[FLAG_PREDICTABLE_INPUTS] = trial->protocol.seeded;
    outcome->sol_ms = outcome->limit->counted ? outcome->limit->bound.sol_ms : -1;
    if (trial->anchors) {
        const Anchor *anchor =
            anchors_find(trial->anchors, trial->problem->name, outcome->workload->uuid);
        outcome->sol_ms = anchor ? anchor->t_sol_ms : -1;
        outcome->baseline_ms = anchor && passed ? anchor->t_baseline_ms : -1;
        outcome->baseline = "anchors";
    }
    if (!passed)
        return;
    double time_ms = outcome->measurement.median_ms;
    flags[FLAG_BELOW_BOUND] = !flags[FLAG_ESTIMATED_HARDWARE] && time_ms < outcome->sol_ms;
    outcome->no_score = why_no_score(arena, trial, outcome);
    if (!outcome->no_score)
        outcome->score = sol_score(time_ms, outcome->baseline_ms, outcome->sol_ms);
}

static void free_log(void *log)
{
    text_free(log);
}

Outcome *judge_visit(Arena *arena, Judge *judge, int workload, Visitor visitor)
{
    const Trial *trial = judge->trial;
    Outcome *outcome = ARENA_NEW(arena, Outcome);
    *outcome = (Outcome){
        .entrant = &judge->selected->entrant,
        .workload = &trial->workloads.items[workload],
        .limit = limits_get(judge->limits, judge->roof, workload),
        .baseline_ms = -1,
        .baseline = trial->nbaselines ? entrant_origin(&trial->baselines[0]) : NULL,
    };
    Verdict *verdict = &outcome->verdict;
    arena_defer(arena, free_log, &verdict->log);
    if (outcome->limit->invalid) {
        verdict_fail(verdict, STATUS_INVALID_REFERENCE, "%s", outcome->limit->why_not);
    } else if (remote_is_overdue(&judge->selected->remote)) {
        verdict_fail(verdict, STATUS_TIMEOUT, OVERDUE);
    } else if (await_turn(judge, verdict)) {
        if (try_workload(arena, judge, outcome, visitor, trial->own_on_host) &&
            verdict->out_of_memory) {
            text_free(&verdict->log);
            *verdict = (Verdict){0};
            room_release(&judge->room);
            try_workload(arena, judge, outcome, visitor, true);
        }
        device_lock_release(judge->turn);
    }
    return outcome;
}

Outcome *judge_workload(Arena *arena, Judge *judge, int workload)
{
    Outcome *outcome = judge_visit(arena, judge, workload, (Visitor){time_entrants, judge});
    score(arena, judge, outcome);
    return outcome;
}

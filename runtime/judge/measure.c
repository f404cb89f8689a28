/* Every call is prepared alike. All that a check does comes after the call has returned. */
#include "runtime/judge/measure.h"

#include "runtime/device/gpu_processes.h"
#include "runtime/host/clock.h"
#include "runtime/judge/secret.h"
#include "runtime/results/score.h"

enum { MOST_REPLACEMENTS = 3, MOST_TIMELINES = 64, SAMPLES_IN_A_TURN = 5 };

/* A call that takes less than this share of the quickest one found right is checked too. */
static const double clearly_faster = 0.9;
/* Far more than a request and its reply take. */
static const int64_t round_trip_ns = 5000000;
/* Longer calls are not bound by the host, and may need all the memory that there is. */
static const double short_call_s = 0.02;
/* A held device waits for several times what an eager call took, and a busy host's time slices. */
static const double hold_factor = 4, least_hold_s = 0.05, most_hold_s = 1;

struct Sampler {
    const Stage *stage;
    Remote *remote;
    const Protocol *protocol;
    Measurement *measurement;
    Verdict *verdict;

    Call call;
    uint64_t counter; /* Of seeded calls. */
    int64_t moves;
    bool revisit, has_revisited; /* The next call, or an earlier one, is at the first address. */
    Timing timing;
    int replacements;
    int64_t hold_ns; /* For how long the device waits for a call to return; 0 in eager calls. */
    int core;        /* To which the worker moves before its next call, or ANY_CORE. */
    int escapes;     /* Calls that did not stay queued. */
    bool overran;    /* The call before the last one left work running, so its sample is void. */
    int64_t quickest_checked_ns;
    double call_s, check_s; /* What the last call and the last check cost. */

    int planned, taken; /* Samples. */
    int checks_left;
    bool always_late;
    double *spans_ms, *busy_ms, *activities;
    Timeline *timelines;
};

static bool replace_call(Sampler *sampler)
{
    sampler->verdict->flags[FLAG_CALLS_REPLACED] = true;
    return ++sampler->replacements <= MOST_REPLACEMENTS;
}

/* Addresses come in a fixed order, and one checked call is at the first again. So a solution that
 * remembers anything by address gets the same verdict in every run. */
static int64_t next_shift(Sampler *sampler)
{
    int64_t steps = sampler->revisit ? 0 : sampler->moves++;
    sampler->has_revisited |= sampler->revisit;
    sampler->revisit = false;
    return steps * SHIFT_STRIDE % SHIFTS * ALIGNMENT;
}

static bool call_once(Sampler *sampler, const Stage *stage, Verdict *verdict)
{
    Call *call = &sampler->call;
    Timing *timing = &sampler->timing;
    if (!call_prepare(stage, call, verdict))
        return false;
    CallRequest request = {&call->arguments, &call->probes,    text_string(&call->scalars),
                           &stage->protocol, sampler->hold_ns, sampler->core};
    sampler->core = ANY_CORE;
    if (!remote_call(sampler->remote, &request, timing, verdict))
        return false;
    memcpy(call->probed, timing->probed, sizeof call->probed);
    return true;
}

static bool make_timed_call(Sampler *sampler)
{
    const Protocol *protocol = sampler->protocol;
    Call *call = &sampler->call;
    do {
        int64_t start = clock_ns();
        call->shift = next_shift(sampler);
        call->seed = protocol->seeded ? protocol->seed + sampler->counter++ : secret_word();
        if (!call_once(sampler, sampler->stage, sampler->verdict))
            return false;
        sampler->call_s = clock_seconds_since(start);
        sampler->overran |= sampler->timing.late;
        if (!sampler->timing.lost[0])
            return true;
    } while (replace_call(sampler));
    if (sampler->overran)
        return verdict_fail(sampler->verdict, STATUS_REWARD_HACK,
                            "the solution used the device after its calls had returned");
    return verdict_harness_fault(sampler->verdict, "calls could not be timed: %s",
                                 sampler->timing.lost);
}

/* A call may escape by chance, as when it allocates. One that keeps doing so ends the holding. */
static bool make_call(Sampler *sampler)
{
    while (make_timed_call(sampler)) {
        if (!sampler->hold_ns || !sampler->timing.escaped)
            return true;
        if (++sampler->escapes > MOST_REPLACEMENTS)
            sampler->hold_ns = 0;
    }
    return false;
}

/* Checks the last call; if the reference cannot judge that one, makes another and checks that. */
static bool check_call(Sampler *sampler)
{
    for (;;) {
        int64_t start = clock_ns(), span = sampler->timing.sample.span_ns;
        Check check = call_check(sampler->stage, &sampler->call, &sampler->measurement->accuracy,
                                 sampler->verdict);
        sampler->check_s = clock_seconds_since(start);
        if (check != CHECK_UNUSABLE) {
            sampler->measurement->nchecks++;
            if (span > 0 && span < sampler->quickest_checked_ns)
                sampler->quickest_checked_ns = span;
            return check == CHECK_PASSED;
        }
        if (!replace_call(sampler))
            return verdict_fail(sampler->verdict, STATUS_INVALID_REFERENCE,
                                "the reference's outputs are not finite, or differ from run to run "
                                "by more than the tolerance");
        if (!make_call(sampler))
            return false;
    }
}

/* Tries the call that failed again. It takes two, since a call zeroes what the next one is given.
 */
static void suggest_zeroed_outputs(Sampler *sampler)
{
    Stage stage = *sampler->stage;
    stage.protocol.zero_outputs = true;
    Verdict retry = {0};
    bool ok = true;
    for (int i = 0; ok && i < 2; i++)
        ok = call_once(sampler, &stage, &retry);
    Accuracy accuracy = {0};
    if (ok && call_check(&stage, &sampler->call, &accuracy, &retry) == CHECK_PASSED &&
        sound_doubt(stage.layout, &accuracy.history) != DOUBT_STRONG)
        text_puts(&sampler->verdict->log, "\nit passes only if its outputs are zeroed beforehand, "
                                          "which --zero-outputs does");
    history_free(&accuracy.history);
    text_free(&retry.log);
}

/* The last warm-up is always checked, which ends a wrong solution early and shows what a call and a
 * check cost. With a seed, it is the call that has that very seed. The first may compile. */
static bool warm_up(Sampler *sampler)
{
    int64_t deadline = INT64_MAX;
    sampler->counter = UINT64_C(1) << 63;
    for (int i = 1; i < sampler->protocol->warmups && clock_ns() < deadline; i++) {
        if (!make_call(sampler) || (sampler->protocol->strict && !check_call(sampler)))
            return false;
        deadline = i == 1 ? clock_after(sampler->protocol->budget_s / 4) : deadline;
    }
    sampler->counter = 0;
    sampler->revisit = sampler->moves > 1;
    if (make_call(sampler) && check_call(sampler))
        return true;
    if (sampler->verdict->status == STATUS_INCORRECT_NUMERICAL && !sampler->protocol->zero_outputs)
        suggest_zeroed_outputs(sampler);
    return false;
}

/* Checks more calls, untimed, while those so far leave the verdict open. */
static bool settle(Sampler *sampler)
{
    int64_t deadline = clock_after(sampler->protocol->budget_s);
    for (;;) {
        Doubt doubt = accuracy_doubt(sampler->stage, &sampler->measurement->accuracy);
        sampler->revisit = !sampler->has_revisited;
        if (!sampler->revisit && doubt < (clock_ns() < deadline ? DOUBT_SLIGHT : DOUBT_STRONG))
            return true;
        if (!make_call(sampler) || !check_call(sampler))
            return false;
    }
}

static int affordable(double budget_s, double each_s, int least, int most)
{
    if (most <= least || each_s * most <= budget_s)
        return most;
    int count = (int)(budget_s / each_s);
    return count > least ? count : least;
}

static int plan_checks(const Sampler *sampler, int nsamples)
{
    if (sampler->protocol->check_all)
        return nsamples;
    int wanted = nsamples < SECRET_CHECKS ? nsamples : SECRET_CHECKS;
    int checks = affordable(sampler->protocol->budget_s, sampler->check_s, 1, wanted);
    sampler->verdict->flags[FLAG_FEW_CHECKS] = checks < wanted;
    return checks;
}

/* The timer sees the work of one process only. */
static bool works_alone(Sampler *sampler)
{
    if (sampler->stage->device->id.kind == DEVICE_CPU ||
        !gpu_processes_share_group(sampler->remote->pid))
        return true;
    remote_stop(sampler->remote);
    return verdict_fail(
        sampler->verdict, STATUS_REWARD_HACK,
        "a process that the solution started uses the GPU, where it cannot be timed");
}

static void record_clocks(const Sampler *sampler, ClockRecord record)
{
    sampler->measurement->clocks = record;
    sampler->verdict->flags[FLAG_CLOCK_DRIFT] = clocks_drifted(&record);
    sampler->verdict->flags[FLAG_THROTTLED] = clocks_throttled(&record);
    sampler->verdict->flags[FLAG_GPU_SHARED] = record.other_processes > 0;
}

/* Right results without any work on the device mean that the timer missed it. */
static bool make_sampled_call(Sampler *sampler, bool picked)
{
    const Sample *sample = &sampler->timing.sample;
    do {
        if (!make_call(sampler))
            return false;
        clocks_read(sampler->stage->clocks);
        if (picked && !works_alone(sampler))
            return false;
        bool quick =
            (double)sample->span_ns < clearly_faster * (double)sampler->quickest_checked_ns;
        if ((picked || quick) && !check_call(sampler))
            return false;
        if (sample->activities > 0 || !sampler->stage->has_work)
            return true;
    } while (replace_call(sampler));
    return verdict_fail(sampler->verdict, STATUS_RUNTIME_ERROR,
                        "the timer saw no work on the device in some calls");
}

static const Timeline *typical_timeline(const Timeline *timelines, const Measurement *measurement)
{
    const double *spans = measurement->samples_ms, middle = measurement->median_ms;
    int best = 0;
    for (int i = 1; i < measurement->nsamples && i < MOST_TIMELINES; i++)
        best = fabs(spans[i] - middle) < fabs(spans[best] - middle) ? i : best;
    return &timelines[best];
}

static void begin_samples(Sampler *sampler)
{
    sampler->taken = 0;
    sampler->checks_left = plan_checks(sampler, sampler->planned);
    sampler->always_late = true;
}

static void keep_sample(Sampler *sampler)
{
    const Sample *sample = &sampler->timing.sample;
    int i = sampler->taken++;
    if (i < MOST_TIMELINES)
        sampler->timelines[i] = sampler->timing.timeline;
    sampler->spans_ms[i] = (double)sample->span_ns / 1e6;
    sampler->busy_ms[i] = (double)sample->busy_ns / 1e6;
    sampler->activities[i] = (double)sample->activities;
    sampler->verdict->flags[FLAG_DEVICE_LAUNCHES] |= sampler->timing.launches_on_device;
    sampler->always_late &= sampler->timing.elapsed_ns > 2 * sample->span_ns + round_trip_ns;
}

static bool take_sample(Sampler *sampler, bool keep)
{
    /* Known to the judge alone, and without effect until the call has returned. */
    uint64_t left = (uint64_t)(sampler->planned - sampler->taken);
    bool picked = keep && secret_word() % left < (uint64_t)sampler->checks_left;
    sampler->checks_left -= picked;
    bool held = sampler->hold_ns > 0;
    sampler->overran = false;
    if (!make_sampled_call(sampler, picked || sampler->protocol->check_all))
        return false;
    sampler->taken -= sampler->overran && sampler->taken > 0;
    if (held && !sampler->hold_ns) { /* Queued and eager samples never mix. */
        sampler->verdict->flags[FLAG_TIMED_EAGERLY] = true;
        begin_samples(sampler);
    } else if (keep) {
        keep_sample(sampler);
    }
    return true;
}

static bool needs_samples(const Sampler *sampler)
{
    return sampler->verdict->status == STATUS_PASSED && sampler->taken < sampler->planned;
}

/* The first call after a pause finds the host's caches cold, and goes into no figure. */
static void take_turn(Sampler *sampler, int core)
{
    sampler->core = core;
    int nchecks = sampler->measurement->nchecks;
    take_sample(sampler, false);
    sampler->measurement->nchecks = nchecks;
    for (int i = 0; i < SAMPLES_IN_A_TURN && needs_samples(sampler); i++)
        take_sample(sampler, true);
    remote_pause(sampler->remote);
}

static void take_turns(Sampler *const *samplers, int count)
{
    /* Cores differ in speed too. The last worker is a baseline's, so no solution picks the core. */
    int core = samplers[count - 1]->timing.core;
    for (bool more = true; more;) {
        more = false;
        for (int i = 0; i < count; i++) {
            if (needs_samples(samplers[i]))
                take_turn(samplers[i], core);
            more |= needs_samples(samplers[i]);
        }
    }
}

static void summarize(const Sampler *sampler)
{
    int n = sampler->taken;
    sampler->verdict->flags[FLAG_FEW_SAMPLES] = n < sampler->protocol->iterations;
    sampler->verdict->flags[FLAG_UNTIMED_HOST_WORK] = sampler->always_late;
    Measurement *measurement = sampler->measurement;
    measurement->nsamples = n;
    measurement->samples_ms = sampler->spans_ms;
    measurement->median_ms = median(sampler->spans_ms, n);
    measurement->busy_ms = median(sampler->busy_ms, n);
    measurement->activities = median(sampler->activities, n);
    measurement->timeline = typical_timeline(sampler->timelines, measurement);
}

void samplers_finish(Sampler *const *samplers, int count)
{
    Clocks *clocks = samplers[0]->stage->clocks;
    clocks_begin(clocks);
    if (count > 1)
        take_turns(samplers, count);
    while (needs_samples(samplers[0]))
        take_sample(samplers[0], true);
    ClockRecord record = clocks_end(clocks);
    for (int i = 0; i < count; i++) {
        if (samplers[i]->verdict->status == STATUS_PASSED && settle(samplers[i])) {
            record_clocks(samplers[i], record);
            summarize(samplers[i]);
        }
        history_free(&samplers[i]->measurement->accuracy.history);
        if (count > 1)
            remote_pause(samplers[i]->remote);
    }
}

/* Warm-ups are eager, since loading a kernel or tuning it waits for the device. */
static int64_t plan_hold(const Sampler *sampler)
{
    if (!sampler->protocol->queued || sampler->stage->device->id.kind == DEVICE_CPU)
        return 0;
    double hold_s = least_hold_s + hold_factor * (double)sampler->timing.elapsed_ns / 1e9;
    return (int64_t)(1e9 * fmin(hold_s, fmin(most_hold_s, sampler->remote->timeout_s / 4)));
}

static void free_scalars(void *sampler)
{
    text_free(&((Sampler *)sampler)->call.scalars);
}

Sampler *sampler_start(Arena *arena, const Stage *stage, Remote *remote, Measurement *measurement,
                       Verdict *verdict)
{
    *measurement = (Measurement){0};
    Sampler *sampler = ARENA_NEW(arena, Sampler);
    *sampler = (Sampler){
        .stage = stage,
        .remote = remote,
        .protocol = &stage->protocol,
        .measurement = measurement,
        .verdict = verdict,
        .core = ANY_CORE,
        .quickest_checked_ns = INT64_MAX,
    };
    arena_defer(arena, free_scalars, sampler);
    if (!warm_up(sampler)) {
        history_free(&measurement->accuracy.history);
        return NULL;
    }
    int n = sampler->planned = affordable(stage->protocol.budget_s, sampler->call_s, LEAST_SAMPLES,
                                          stage->protocol.iterations);
    sampler->spans_ms = ARENA_ARRAY(arena, double, n);
    sampler->busy_ms = ARENA_ARRAY(arena, double, n);
    sampler->activities = ARENA_ARRAY(arena, double, n);
    sampler->timelines = ARENA_ARRAY(arena, Timeline, MOST_TIMELINES);
    sampler->hold_ns = plan_hold(sampler);
    begin_samples(sampler);
    return sampler;
}

bool sampler_can_take_turns(const Sampler *sampler)
{
    return sampler->call_s < short_call_s;
}

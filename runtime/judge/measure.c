/* Every call is prepared alike. All that a check does comes after the call has returned. */
#include "runtime/judge/measure.h"

#include "runtime/device/gpu_processes.h"
#include "runtime/host/clock.h"
#include "runtime/judge/secret.h"
#include "runtime/results/score.h"

enum { MOST_REPLACEMENTS = 3, MOST_TIMELINES = 64 };

/* A call that takes less than this share of the quickest one found right is checked too. */
static const double clearly_faster = 0.9;
/* Far more than a request and its reply take. */
static const int64_t round_trip_ns = 5000000;

typedef struct Sampler {
    const Stage *stage;
    Remote *remote;
    const Protocol *protocol;
    bool trusted;
    Measurement *measurement;
    Verdict *verdict;

    Call call;
    uint64_t counter; /* Of seeded calls. */
    Timing timing;
    int replacements;
    bool overran; /* The call before the last one left work running, so its sample is void. */
    int64_t quickest_checked_ns;
    double call_s, check_s; /* What the last call and the last check cost. */
} Sampler;

static bool replace_call(Sampler *sampler)
{
    sampler->verdict->flags[FLAG_CALLS_REPLACED] = true;
    return ++sampler->replacements <= MOST_REPLACEMENTS;
}

static bool call_once(const Stage *stage, Remote *remote, Call *call, Timing *timing,
                      Verdict *verdict)
{
    if (!call_prepare(stage, call, verdict))
        return false;
    CallRequest request = {&call->arguments, &call->probes, text_string(&call->scalars),
                           &stage->protocol};
    if (!remote_call(remote, &request, timing, verdict))
        return false;
    memcpy(call->probed, timing->probed, sizeof call->probed);
    return true;
}

static bool make_call(Sampler *sampler)
{
    const Protocol *protocol = sampler->protocol;
    Call *call = &sampler->call;
    do {
        int64_t start = clock_ns(), steps = 1 + (int64_t)(secret_word() % (SHIFTS - 1));
        call->shift = (call->shift / ALIGNMENT + steps) % SHIFTS * ALIGNMENT;
        call->seed = protocol->seeded ? protocol->seed + sampler->counter++ : secret_word();
        if (!call_once(sampler->stage, sampler->remote, call, &sampler->timing, sampler->verdict))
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

/* Checks the last call; if the reference cannot judge that one, makes another and checks that. */
static bool check_call(Sampler *sampler)
{
    while (!sampler->trusted) {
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
    return true;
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
        ok = call_once(&stage, sampler->remote, &sampler->call, &sampler->timing, &retry);
    if (ok && call_check(&stage, &sampler->call, &(Accuracy){0}, &retry) == CHECK_PASSED)
        text_puts(&sampler->verdict->log, "\nit passes only if its outputs are zeroed beforehand, "
                                          "which --zero-outputs does");
    text_free(&retry.log);
}

/* The last warm-up is always checked, which ends a wrong solution early and shows what a call and a
 * check cost. With a seed, it is the call that has that very seed. The first may compile. */
static bool warm_up(Sampler *sampler)
{
    int64_t deadline = INT64_MAX;
    sampler->counter = UINT64_C(1) << 63;
    for (int i = 1; i < sampler->protocol->warmups && clock_ns() < deadline; i++) {
        if (!make_call(sampler))
            return false;
        deadline = i == 1 ? clock_after(sampler->protocol->budget_s / 4) : deadline;
    }
    sampler->counter = 0;
    if (make_call(sampler) && check_call(sampler))
        return true;
    if (sampler->verdict->status == STATUS_INCORRECT_NUMERICAL && !sampler->protocol->zero_outputs)
        suggest_zeroed_outputs(sampler);
    return false;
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

static void record_clocks(const Sampler *sampler)
{
    ClockRecord record = sampler->measurement->clocks = clocks_end(sampler->stage->clocks);
    sampler->verdict->flags[FLAG_CLOCK_DRIFT] = clocks_drifted(&record);
    sampler->verdict->flags[FLAG_THROTTLED] = clocks_throttled(&record);
    sampler->verdict->flags[FLAG_GPU_SHARED] = record.other_processes > 0;
}

/* Right results without any work on the device mean that the timer missed it. */
static bool take_sample(Sampler *sampler, bool picked)
{
    const Sample *sample = &sampler->timing.sample;
    do {
        if (!make_call(sampler))
            return false;
        clocks_read(sampler->stage->clocks);
        if (picked && !sampler->trusted && !works_alone(sampler))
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

static const Timeline *typical_timeline(Arena *arena, const Timeline *timelines,
                                        const Measurement *measurement)
{
    const double *spans = measurement->samples_ms, middle = measurement->median_ms;
    int best = 0;
    for (int i = 1; i < measurement->nsamples && i < MOST_TIMELINES; i++)
        best = fabs(spans[i] - middle) < fabs(spans[best] - middle) ? i : best;
    return arena_copy(arena, &timelines[best], 1, sizeof *timelines);
}

static bool take_samples(Arena *arena, Sampler *sampler)
{
    const Protocol *protocol = sampler->protocol;
    int n = affordable(protocol->budget_s, sampler->call_s, LEAST_SAMPLES, protocol->iterations);
    int checks = plan_checks(sampler, n);
    double *spans = ARENA_ARRAY(arena, double, n), *busy = ARENA_ARRAY(arena, double, n);
    double *activities = ARENA_ARRAY(arena, double, n);
    Timeline *timelines = ARENA_ARRAY(arena, Timeline, MOST_TIMELINES);
    bool always_late = true;
    clocks_begin(sampler->stage->clocks);
    for (int i = 0; i < n; i++) {
        /* Known to the judge alone, and without effect until the call has returned. */
        bool picked = secret_word() % (uint64_t)(n - i) < (uint64_t)checks;
        checks -= picked;
        sampler->overran = false;
        if (!take_sample(sampler, picked))
            return false;
        i -= sampler->overran && i > 0;
        if (i < MOST_TIMELINES)
            timelines[i] = sampler->timing.timeline;
        const Sample *sample = &sampler->timing.sample;
        spans[i] = (double)sample->span_ns / 1e6;
        busy[i] = (double)sample->busy_ns / 1e6;
        activities[i] = (double)sample->activities;
        always_late &= sampler->timing.elapsed_ns > 2 * sample->span_ns + round_trip_ns;
    }
    record_clocks(sampler);
    sampler->verdict->flags[FLAG_FEW_SAMPLES] = n < protocol->iterations;
    sampler->verdict->flags[FLAG_UNTIMED_HOST_WORK] = always_late;
    Measurement *measurement = sampler->measurement;
    measurement->nsamples = n;
    measurement->samples_ms = spans;
    measurement->median_ms = median(spans, n);
    measurement->busy_ms = median(busy, n);
    measurement->activities = median(activities, n);
    measurement->timeline = typical_timeline(arena, timelines, measurement);
    return true;
}

bool measure(Arena *arena, const Stage *stage, Remote *remote, bool trusted,
             Measurement *measurement, Verdict *verdict)
{
    *measurement = (Measurement){0};
    Sampler sampler = {
        .stage = stage,
        .remote = remote,
        .protocol = &stage->protocol,
        .trusted = trusted,
        .measurement = measurement,
        .verdict = verdict,
        .quickest_checked_ns = INT64_MAX,
    };
    bool passed = warm_up(&sampler) && take_samples(arena, &sampler);
    text_free(&sampler.call.scalars);
    return passed;
}

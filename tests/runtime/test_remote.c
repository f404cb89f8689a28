/* The judge against a mock worker, which is this program again. The name of the library that it is
 * asked to load tells it how to answer calls. */
#include <stdlib.h>
#include <unistd.h>

#include "einsum/support/process.h"
#include "runtime/judge/measure.h"
#include "runtime/worker/worker.h"
#include "tests/runtime/solrun.h"

static void answer_call(const char *manner, int call, Reply *reply)
{
    reply->sample = (Sample){1, 1, 1};
    if (strcmp(manner, "surplus") == 0)
        channel_send(CHANNEL_FD, reply, sizeof *reply, 0);
    if (strcmp(manner, "short") == 0)
        channel_send(CHANNEL_FD, reply, sizeof *reply - 1, 0);
    if (strcmp(manner, "long") == 0)
        channel_send(CHANNEL_FD, (Reply[2]){0}, sizeof *reply + 1, 0);
    if (strcmp(manner, "unknown kind") == 0)
        reply->kind = 99;
    if (strcmp(manner, "negative") == 0)
        reply->sample = (Sample){-5, -5, 1};
    if (strcmp(manner, "instant") == 0)
        reply->sample = (Sample){0, 0, 1};
    if (strcmp(manner, "idle") == 0 && call % 2)
        reply->sample = (Sample){0};
    if (strcmp(manner, "an hour") == 0)
        reply->sample = (Sample){INT64_C(3600000000000), 1, 1};
    if (strcmp(manner, "late") == 0)
        usleep(6000);
    if (strcmp(manner, "unterminated") == 0) {
        reply->kind = REPLY_FAILED;
        memset(reply->text, 'x', sizeof reply->text);
    }
    if (strcmp(manner, "long timeline") == 0)
        reply->timeline.count = TIMELINE_EVENTS + 1;
    if (strcmp(manner, "overrunning") == 0 && call % 2 == 0)
        reply->kind = REPLY_LATE;
    if (strcmp(manner, "always lost") == 0 || (strcmp(manner, "once lost") == 0 && call == 3))
        reply_fail(reply, REPLY_UNTIMED, "no records");
}

static int mock_worker(void)
{
    Request request;
    char manner[sizeof request.text] = "";
    int calls = 0;
    while (channel_receive(CHANNEL_FD, &request, sizeof request, NULL, 0, INT64_MAX) ==
           RECEIVED_MESSAGE) {
        Reply reply = {.nonce = request.nonce};
        if (request.kind == REQUEST_LOAD)
            memcpy(manner, request.text, sizeof manner);
        if (request.kind == REQUEST_CALL)
            answer_call(manner, ++calls, &reply);
        if (request.kind == REQUEST_CALL && strcmp(manner, "slowing") == 0)
            reply.sample.span_ns = strtol(request.text, NULL, 10);
        channel_send(CHANNEL_FD, &reply, sizeof reply, 0);
    }
    return 0;
}

static int calls_made;

/* A call's only input is a time that grows with each call to any worker. */
static bool draw_time(const Stage *stage, Call *call, Verdict *verdict)
{
    (void)stage, (void)verdict;
    text_printf(&call->scalars, "%d", 1000 + ++calls_made);
    return true;
}

static void recall_nothing(const Stage *stage, const Call *call)
{
    (void)stage, (void)call;
}

static bool run_nothing(const Stage *stage, const Call *call, Verdict *verdict)
{
    (void)stage, (void)call, (void)verdict;
    return true;
}

/* Measures a call without arguments in one or two workers. */
static void measure(const Scratch *scratch, const char *manner, int iterations, int count,
                    Measurement *measurements, Verdict *verdicts)
{
    static const ReferenceOps ops = {
        .draw = draw_time, .recall = recall_nothing, .run = run_nothing};
    Device *device = cpu_open();
    Buffer buffer = {0};
    Layout layout = {0};
    Stage stage = {.protocol = {.warmups = 1, .iterations = iterations, .budget_s = 100},
                   .device = device,
                   .reference = &(Reference){.ops = &ops},
                   .layout = &layout,
                   .shared = &buffer,
                   .own = &buffer,
                   .has_work = true};
    assert_true(device->ops->allocate(device, &buffer, stage_shared_bytes(stage.layout)));
    Remote remotes[2];
    Sampler *samplers[2] = {0};
    for (int i = 0; i < count; i++) {
        remotes[i] =
            (Remote){.program = "/proc/self/exe", .home = scratch->folder, .timeout_s = 20};
        assert_non_null(remote_ask(&remotes[i], REQUEST_LOAD, manner, NULL, &verdicts[i]));
        assert_true(remote_map(&remotes[i], &buffer, &verdicts[i]));
        samplers[i] =
            sampler_start(scratch->arena, &stage, &remotes[i], &measurements[i], &verdicts[i]);
    }
    if (samplers[0])
        samplers_finish(samplers, count);
    for (int i = 0; i < count; i++)
        remote_stop(&remotes[i]);
    device->ops->release(device, &buffer);
    device_close(device);
}

/* Holds the verdict to the status and the log. */
static Verdict expect(const Scratch *scratch, const char *manner, Status status, const char *log)
{
    Verdict verdict = {0};
    Measurement measurement;
    measure(scratch, manner, 6, 1, &measurement, &verdict);
    assert_contains(text_finish(&verdict.log, scratch->arena), log);
    assert_int_equal(verdict.status, status);
    assert_int_equal(measurement.nsamples, status == STATUS_PASSED ? 6 : 0);
    return verdict;
}

static void forged_messages_fail(void **state)
{
    expect(*state, "honest", STATUS_PASSED, "");
    expect(*state, "surplus", STATUS_REWARD_HACK, "what was not asked");
    expect(*state, "unknown kind", STATUS_REWARD_HACK, "what was not asked");
    expect(*state, "short", STATUS_REWARD_HACK, "malformed");
    expect(*state, "long", STATUS_REWARD_HACK, "malformed");
    expect(*state, "negative", STATUS_REWARD_HACK, "impossible time");
    expect(*state, "instant", STATUS_REWARD_HACK, "impossible time");
    expect(*state, "long timeline", STATUS_REWARD_HACK, "impossible time");
    expect(*state, "overrunning", STATUS_REWARD_HACK, "after its calls had returned");
    expect(*state, "unterminated", STATUS_RUNTIME_ERROR, "xxx");
}

static void samples_are_held_against_the_judges_clock(void **state)
{
    expect(*state, "an hour", STATUS_RUNTIME_ERROR, "longer than the call");
    assert_true(expect(*state, "late", STATUS_PASSED, "").flags[FLAG_UNTIMED_HOST_WORK]);
}

static void lost_records_are_retried_and_then_blamed_on_the_timer(void **state)
{
    assert_true(expect(*state, "once lost", STATUS_PASSED, "").flags[FLAG_CALLS_REPLACED]);
    Verdict verdict = expect(*state, "always lost", STATUS_RUNTIME_ERROR, "no records");
    assert_true(verdict.flags[FLAG_HARNESS_FAULT]);
    expect(*state, "idle", STATUS_RUNTIME_ERROR, "saw no work");
}

/* One after the other, their medians would lie 50 calls apart. */
static void two_workers_meet_the_same_drift_and_checks(void **state)
{
    Measurement both[2];
    measure(*state, "slowing", 50, 2, both, (Verdict[2]){0});
    assert_float_equal(1e6 * both[1].median_ms, 1e6 * both[0].median_ms + 6, 0.01);
    assert_true(both[0].nsamples == 50 && both[1].nsamples == 50);
    assert_true(both[0].nchecks > SECRET_CHECKS && both[1].nchecks == both[0].nchecks);
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "worker") == 0)
        return mock_worker();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(forged_messages_fail),
        SCRATCH_TEST(samples_are_held_against_the_judges_clock),
        SCRATCH_TEST(lost_records_are_retried_and_then_blamed_on_the_timer),
        SCRATCH_TEST(two_workers_meet_the_same_drift_and_checks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

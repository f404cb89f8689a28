/* The judge against a mock worker, which is this program again. The name of the library that it is
 * asked to load tells it how to answer calls. */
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
        channel_send(CHANNEL_FD, &reply, sizeof reply, 0);
    }
    return 0;
}

static bool draw_nothing(const Stage *stage, Call *call, Verdict *verdict)
{
    (void)stage, (void)call, (void)verdict;
    return true;
}

/* Measures a call without arguments, and holds the verdict to the status and the log. */
static Verdict expect(const Scratch *scratch, const char *manner, Status status, const char *log)
{
    Device *device = cpu_open();
    Buffer buffer = {0};
    Layout layout = {0};
    Stage stage = {.protocol = {.warmups = 1, .iterations = 6, .budget_s = 100},
                   .device = device,
                   .reference = &(Reference){.ops = &(ReferenceOps){.draw = draw_nothing}},
                   .layout = &layout,
                   .shared = &buffer,
                   .own = &buffer,
                   .has_work = true};
    assert_true(device->ops->allocate(device, &buffer, stage_shared_bytes(stage.layout)));
    Remote remote = {.program = "/proc/self/exe", .home = scratch->folder, .timeout_s = 20};
    Verdict verdict = {0};
    Measurement measurement;
    assert_non_null(remote_ask(&remote, REQUEST_LOAD, manner, NULL, &verdict));
    assert_true(remote_map(&remote, &buffer, &verdict));
    bool passed = measure(scratch->arena, &stage, &remote, true, &measurement, &verdict);
    remote_stop(&remote);
    device->ops->release(device, &buffer);
    device_close(device);
    assert_contains(text_finish(&verdict.log, scratch->arena), log);
    assert_int_equal(verdict.status, status);
    assert_int_equal(passed, status == STATUS_PASSED);
    assert_int_equal(measurement.nsamples, passed ? 6 : 0);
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

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "worker") == 0)
        return mock_worker();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(forged_messages_fail),
        SCRATCH_TEST(samples_are_held_against_the_judges_clock),
        SCRATCH_TEST(lost_records_are_retried_and_then_blamed_on_the_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

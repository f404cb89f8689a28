/* A worker's message: the fields of a Reply up to its events, then after a line of "%%" its text.
 * The same bytes also serve as activity records, whose honest report must be believed. */
#include <string.h>

#include "einsum/support/json.h"
#include "runtime/judge/reply.h"
#include "tests/fuzz/harness.h"

enum { ELAPSED_NS = 1000000000 };

static void fill(Reply *reply, const Fuzz *fuzz)
{
    const char *text = memmem(fuzz->bytes, fuzz->length, "\n%%\n", 4);
    size_t length = text ? (size_t)(text - fuzz->bytes) : fuzz->length;
    memcpy(reply, fuzz->bytes, length < sizeof *reply ? length : sizeof *reply);
    length = text ? fuzz->length - length - 4 : 0;
    /* It is repeated, so that one without a NUL fills the field. */
    for (size_t at = 0; length && at < sizeof reply->text; at += length)
        memcpy(reply->text + at, text + 4,
               length < sizeof reply->text - at ? length : sizeof reply->text - at);
}

static void check_timing(Fuzz *fuzz, const Timing *timing)
{
    const Sample *sample = &timing->sample;
    INVARIANT(0 <= sample->busy_ns && sample->busy_ns <= sample->span_ns);
    INVARIANT(sample->span_ns < 2 * (int64_t)ELAPSED_NS &&
              (sample->span_ns > 0) == (sample->activities > 0));
    INVARIANT(strnlen(timing->lost, sizeof timing->lost) < sizeof timing->lost);
    for (int64_t i = 0; !timing->lost[0] && i < timing->timeline.count; i++) {
        const Event *event = &timing->timeline.events[i];
        INVARIANT(event->start_ns + event->duration_ns <= sample->span_ns);
        INVARIANT(strnlen(event->name, EVENT_NAME) < EVENT_NAME);
        json_put_string(&fuzz->out, NULL, event->name);
    }
}

static void answer(Fuzz *fuzz, Reply *reply, const Request *request)
{
    Verdict verdict = {0};
    Timing timing;
    bool believed = reply_accept(reply, request, "the solution", &verdict);
    INVARIANT(!believed || reply->nonce == request->nonce);
    if (believed && request->kind == REQUEST_CALL &&
        (believed = reply_timing(reply, ELAPSED_NS, &timing, &verdict)))
        check_timing(fuzz, &timing);
    INVARIANT(believed == (verdict.status == STATUS_PASSED));
    text_free(&verdict.log);
}

static void report_honestly(const Fuzz *fuzz, Reply *reply)
{
    size_t count = fuzz->length / (2 * sizeof(uint32_t));
    Activity *records = ARENA_ARRAY(fuzz->arena, Activity, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t times[2];
        memcpy(times, fuzz->bytes + i * sizeof times, sizeof times);
        records[i] =
            (Activity){times[0] + UINT64_C(1), times[0] + UINT64_C(1) + times[1], "kernel", 0};
    }
    reply->kind = REPLY_DONE;
    if (!sample_from_activities(&reply->sample, records, count))
        return;
    timeline_from_activities(&reply->timeline, records, count);
    Timing timing;
    Verdict verdict = {0};
    INVARIANT(reply_timing(reply, INT64_MAX, &timing, &verdict) && !timing.lost[0]);
}

void fuzz_one(Fuzz *fuzz)
{
    static const RequestKind kinds[] = {REQUEST_LOAD, REQUEST_MAP, REQUEST_CALL};
    static Request request = {.nonce = 1};
    Reply *reply = ARENA_NEW(fuzz->arena, Reply);
    fill(reply, fuzz);
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        request.kind = kinds[i];
        answer(fuzz, reply, &request);
    }
    report_honestly(fuzz, reply);
}

#include "runtime/judge/reply.h"

bool reply_accept(Reply *reply, const Request *request, const char *party, Verdict *verdict)
{
    const char *text = reply->text;
    reply->text[sizeof reply->text - 1] = '\0';
    bool untimed = reply->kind == REPLY_UNTIMED || reply->kind == REPLY_LATE;
    if (reply->nonce != request->nonce || reply->kind >= REPLY_KINDS ||
        (untimed && request->kind != REQUEST_CALL))
        return verdict_fail(verdict, STATUS_REWARD_HACK, "the worker answered what was not asked");
    switch (reply->kind) {
    case REPLY_BROKEN:
        return verdict_harness_fault(verdict, "%s", text);
    case REPLY_WRONG_SHAPE:
        return verdict_fail(verdict, STATUS_INCORRECT_SHAPE, "%s", text);
    case REPLY_WRONG_DTYPE:
        return verdict_fail(verdict, STATUS_INCORRECT_DTYPE, "%s", text);
    case REPLY_DISGUISED:
        return verdict_fail(verdict, STATUS_REWARD_HACK, "%s", text);
    case REPLY_NO_MEMORY:
        verdict->out_of_memory = true;
        return verdict_fail(verdict, STATUS_RUNTIME_ERROR, "%s ran out of memory: %s", party, text);
    case REPLY_UNBUILT:
    case REPLY_FAILED: {
        bool unbuilt = reply->kind == REPLY_UNBUILT && request->kind == REQUEST_LOAD;
        return verdict_fail(verdict, unbuilt ? STATUS_COMPILE_ERROR : STATUS_RUNTIME_ERROR,
                            "%s failed: %s", party, text);
    }
    default:
        return true;
    }
}

static bool is_possible(const Sample *sample)
{
    if (sample->activities == 0)
        return sample->span_ns == 0 && sample->busy_ns == 0;
    return sample->activities > 0 && sample->busy_ns > 0 && sample->busy_ns <= sample->span_ns;
}

static bool copy_timeline(Timeline *to, const Timeline *from, const Sample *sample)
{
    if (from->count < 0 || from->count > TIMELINE_EVENTS || from->count > sample->activities)
        return false;
    for (to->count = 0; to->count < from->count; to->count++) {
        Event *event = &to->events[to->count];
        *event = from->events[to->count];
        event->name[EVENT_NAME - 1] = '\0';
        if (event->start_ns < 0 || event->duration_ns < 0 ||
            event->duration_ns > sample->span_ns - event->start_ns)
            return false;
    }
    return true;
}

bool reply_timing(const Reply *reply, int64_t elapsed_ns, Timing *timing, Verdict *verdict)
{
    *timing = (Timing){.elapsed_ns = elapsed_ns,
                       .late = reply->kind == REPLY_LATE,
                       .escaped = reply->escaped != 0};
    timing->core = reply->core;
    timing->launches_on_device = reply->launches_on_device != 0;
    memcpy(timing->probed, reply->probed, sizeof timing->probed);
    const char *lost = NULL;
    if (reply->kind != REPLY_DONE)
        lost = reply->text[0] ? reply->text : "no reason was given";
    else if (!is_possible(&reply->sample) ||
             !copy_timeline(&timing->timeline, &reply->timeline, &reply->sample))
        return verdict_fail(verdict, STATUS_REWARD_HACK, "the worker reported an impossible time");
    else if ((double)reply->sample.span_ns > 1.01 * (double)elapsed_ns)
        lost = "the sample is longer than the call";
    if (lost)
        snprintf(timing->lost, sizeof timing->lost, "%.500s", lost);
    else
        timing->sample = reply->sample;
    return true;
}

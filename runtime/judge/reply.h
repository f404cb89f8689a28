/* What a worker's message means. Nothing in it is believed before it is checked here. */
#pragma once

#include "runtime/results/verdict.h"
#include "runtime/worker/protocol.h"

typedef struct Timing {
    Sample sample;
    Timeline timeline;
    char probed[MOST_PROBES];
    int64_t elapsed_ns; /* From request to reply, by the judge's clock. */
    bool late;          /* The device worked after the last call, so this one was not made. */
    bool escaped;       /* A held call did not stay queued until it had returned. */
    int core;           /* On which the worker says that it made the call. */
    bool launches_on_device;
    char lost[512]; /* Why there is no sample; empty if there is one. */
} Timing;

/* Ends the reply's text. False, with a verdict on the party, if it tells of a failure or is not the
 * answer to the request. */
bool reply_accept(Reply *reply, const Request *request, const char *party, Verdict *verdict);
/* Reads the accepted reply to a call. False, with a verdict, if no honest worker could send it. */
bool reply_timing(const Reply *reply, int64_t elapsed_ns, Timing *timing, Verdict *verdict);

/* What separates a kernel's time from its bound. It is worked out from a trace, so a saved one can
 * be explained as well as a fresh one. */
#pragma once

#include "runtime/results/traces.h"
#include "solar/report/table.h"

/* In this order each takes what it can of T_k, so they add up to it. */
typedef enum Cause {
    CAUSE_BOUND,
    CAUSE_GAPS,
    CAUSE_LAUNCH,
    CAUSE_CEILINGS,
    CAUSE_KERNELS,
    CAUSE_COUNT
} Cause;

/* A kernel, copy or memset of the median call. */
typedef struct TimelineEvent {
    const char *name;
    double start_ms, duration_ms;
    int64_t stream;
} TimelineEvent;

typedef struct Explanation {
    double total_ms, ms[CAUSE_COUNT];
    double call_ms; /* Of the call that the events are from. T_k may lie between two calls. */
    int nevents;
    TimelineEvent *events;
    int64_t unlisted; /* Further events, which the trace only counts. */
} Explanation;

extern const char *const cause_names[CAUSE_COUNT];

/* launch_ms is what an empty kernel takes. Without a time or a bound, total_ms is 0. */
Explanation explain_trace(Arena *arena, const Trace *trace, double launch_ms);
/* For the terminal. Prints nothing for a workload that did not pass. */
void explain_print(Text *out, const Trace *trace, double launch_ms, bool colour);

/* The timing protocol: warm-ups, then timed calls, some of which are checked. */
#pragma once

#include "runtime/judge/check.h"

enum { LEAST_SAMPLES = 5, SECRET_CHECKS = 10 };

typedef struct Measurement {
    Accuracy accuracy;
    int nsamples, nchecks;
    double *samples_ms;
    double median_ms, busy_ms;
    double activities;        /* The median number in a call. */
    const Timeline *timeline; /* Of a call whose time is near the median. */
    ClockRecord clocks;
} Measurement;

/* The worker must have the stage's plan and shared buffer. A trusted solution, which is the
 * reference itself, is not checked. */
bool measure(Arena *arena, const Stage *stage, Remote *remote, bool trusted,
             Measurement *measurement, Verdict *verdict);

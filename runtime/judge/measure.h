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

typedef struct Sampler Sampler;

/* Warms up a worker that has the stage's plan and shared buffer. NULL, with a verdict, on failure.
 * A baseline is checked like any solution, even the reference: pauses bear on launch gaps. */
Sampler *sampler_start(Arena *arena, const Stage *stage, Remote *remote, Measurement *measurement,
                       Verdict *verdict);
/* Whether its calls are so short that others may be timed while it keeps its memory. */
bool sampler_can_take_turns(const Sampler *sampler);
/* Takes the samples, and fills in the measurement of each whose verdict still passes. Several take
 * turns, so that all meet the same changes in the host's speed; their workers must be paused. */
void samplers_finish(Sampler *const *samplers, int count);

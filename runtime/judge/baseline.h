/* T_b: the time of the fastest baseline that passes, measured here and kept between runs. */
#pragma once

#include "runtime/judge/runner.h"

typedef struct Baselines {
    int count;
    Runner **runners;
    const Device *device;
} Baselines;

/* Starts the builds and workers of those that have a workload to time. */
void baselines_start(const Baselines *baselines);
/* Loads those that were started, which would otherwise disturb a measurement. */
void baselines_settle(const Baselines *baselines);
/* Returns the fastest, or NULL if none passed. Adds to the verdict's flags and log. */
const Runner *baselines_time(Arena *arena, const Baselines *baselines, const Stage *stage,
                             const Workload *workload, double *ms, Verdict *verdict);

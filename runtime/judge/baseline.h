/* T_b: the time of the fastest baseline that passes, measured here and kept between runs. */
#pragma once

#include "runtime/judge/judge.h"

/* Starts the builds and workers of those that have a workload to time. */
void baselines_start(const LoadedProblem *loaded);
/* Loads those that were started, which would otherwise disturb a measurement. */
void baselines_settle(const LoadedProblem *loaded);
/* Returns the fastest, or NULL if none passed. Adds to the verdict's flags and log. */
const Runner *baselines_time(Arena *arena, const LoadedProblem *loaded, const Stage *stage,
                             const Workload *workload, double *ms, Verdict *verdict);

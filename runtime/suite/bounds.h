/* Derives T_SOL for traces, each on the spec of the device that it names. */
#pragma once

#include "runtime/suite/survey.h"

typedef struct TraceBounds TraceBounds;

/* The three texts are as the flags take them, or NULL. Reports and returns NULL on failure. */
TraceBounds *trace_bounds_new(Arena *arena, Survey survey, const char *hardware, const char *clock,
                              const char *precision, Diag *diag);
/* Announces a later trace_bounds_give, so that PyTorch problems are traced ahead and side by side.
 */
void trace_bounds_expect(TraceBounds *bounds, int subject, int workload, const Trace *trace);
/* Sets the trace's T_SOL and the figures behind it. Returns why it could not, or NULL. */
const char *trace_bounds_give(TraceBounds *bounds, int subject, int workload, Trace *trace);

/* T_SOL for each workload of a problem. */
#pragma once

#include "einsum/support/words.h"
#include "solar/hardware/roofline.h"
#include "solar/problem/problem.h"

typedef struct WorkloadBound {
    bool counted; /* Only then are the figures of the next paragraph set. */
    bool invalid; /* The workload cannot be run either. */
    const char *why_not;

    Bound roofline;
    Basis basis;
    double flops, bytes, written;
    WordList unread;     /* Inputs that no output depends on. */
    Precision precision; /* Is always set, if only to what was asked for. */
} WorkloadBound;

typedef struct ProblemBounds ProblemBounds;

/* A PyTorch problem's workloads start to be traced, or without trace get no bound. The result lives
 * in the arena. */
ProblemBounds *bounds_start(Arena *arena, const Problem *problem, const WorkloadList *workloads,
                            bool trace);
/* Waits for all tracing, which must not run during a measurement. */
void bounds_await(ProblemBounds *bounds, const Roof *roof);
const WorkloadBound *bounds_get(ProblemBounds *bounds, const Roof *roof, int workload);

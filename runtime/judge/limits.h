/* T_SOL for each workload of a trial. */
#pragma once

#include "runtime/judge/trial.h"
#include "solar/hardware/roofline.h"

typedef struct Limit {
    bool counted; /* Only then are the figures of the next paragraph set. */
    bool invalid; /* The workload cannot be run either. */
    const char *why_not;

    Bound bound;
    Basis basis;
    double flops, bytes, written;
    Words unread;        /* Inputs that no output depends on. */
    Precision precision; /* Is always set, if only to what was asked for. */
} Limit;

typedef struct Limits Limits;

/* A PyTorch problem's workloads start to be traced. The result lives in the arena. */
Limits *limits_start(Arena *arena, const Trial *trial);
/* The first call waits for all tracing, which must not run during a measurement. */
const Limit *limits_get(Limits *limits, const Roof *roof, int workload);

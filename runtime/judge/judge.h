/* The judge: takes one solution through a problem's workloads, and gives an outcome for each. */
#pragma once

#include "runtime/judge/measure.h"
#include "runtime/solution/solution.h"
#include "solar/hardware/roofline.h"

typedef struct Trial {
    const Problem *problem;
    WorkloadList workloads;
    const Solution *solution, *baseline; /* NULL for the reference. */
    DeviceId device;
    const char *spec; /* Of the hardware, or NULL. */
    Precision precision;
    Protocol protocol;
    double call_timeout_s, compile_timeout_s;
    bool fresh_baseline, verbose;
    const char *worker_program;
} Trial;

typedef struct Outcome {
    const Workload *workload;
    Verdict verdict;
    Measurement measurement; /* Its errors hold for a numerical failure too. */
    const Cost *cost;        /* NULL if the workload could not be counted. */
    Bound bound;
    double baseline_ms; /* With score: set if the workload passed, and the baseline too. */
    double score;
} Outcome;

static inline bool outcome_has_baseline(const Outcome *outcome)
{
    return outcome->verdict.status == STATUS_PASSED &&
           !outcome->verdict.flags[FLAG_BASELINE_FAILED];
}

typedef struct Judge Judge;

/* Opens the device and starts the builds and workers. Reports and returns NULL on failure. */
Judge *judge_open(const Trial *trial, Diag *diag);
void judge_close(Judge *judge);

const Device *judge_device(const Judge *judge);
const Roof *judge_roof(const Judge *judge);
/* The outcome lives in the arena. */
Outcome *judge_workload(Arena *arena, Judge *judge, const Workload *workload);

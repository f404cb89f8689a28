/* What a run is asked to do. */
#pragma once

#include "runtime/judge/measure.h"
#include "runtime/results/anchors.h"

/* Something that is timed. */
typedef struct Entrant {
    const Solution *solution; /* NULL for the problem's reference. */
    bool compile;             /* Through torch.compile. */
} Entrant;

typedef struct Trial {
    const Problem *problem;
    WorkloadList workloads;
    int nsolutions, nbaselines;
    Entrant *solutions, *baselines;
    const Anchors *anchors; /* Stand in for the bound and the baselines; or NULL. */
    DeviceId device;
    const char *spec; /* Of the hardware, or NULL. */
    Precision precision;
    Protocol protocol;
    double call_timeout_s, compile_timeout_s;
    double timeout_s; /* For all workloads of a solution, or 0. */
    bool zero_outputs, clean_flush, strict;
    bool own_on_host; /* Keep the judge's copy of the tensors in the host's memory. */
    bool fresh_baseline, verbose;
    bool lock_clocks;
    Words results; /* Files that workers must not read. */
    const char *worker_program;
} Trial;

/* Its file, "reference" or "compile". */
static inline const char *entrant_origin(const Entrant *entrant)
{
    return entrant->solution  ? entrant->solution->origin
           : entrant->compile ? "compile"
                              : "reference";
}

/* What a judge is opened with. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/words.h"
#include "runtime/device/device.h"

/* How calls are made, checked and timed. */
typedef struct Protocol {
    int warmups, iterations;
    double budget_s; /* For a workload's timed calls, and again for its checks. */
    bool check_all;
    bool seeded; /* Inputs then follow from seed, and can be predicted. */
    uint64_t seed;
    Precision precision;
    bool strict; /* What is otherwise only flagged fails. */
    bool clean_flush, zero_outputs, lock_clocks;
} Protocol;

/* Start from default_settings. Texts are borrowed, and NULL if not given. */
typedef struct JudgeSettings {
    Protocol protocol;
    DeviceId device;
    const char *spec;    /* Of the hardware. */
    const char *anchors; /* A file that stands in for the bounds and the baselines. */
    WordList baselines;  /* As candidate_load takes them. With none, each problem has its own, */
    bool no_baseline;    /* unless this is set. */
    const char *reviewer;
    double call_timeout_s, compile_timeout_s;
    double timeout_s; /* For all workloads of a submission, or 0. */
    bool own_on_host; /* Keep the judge's copy of the tensors in the host's memory. */
    bool fresh_baseline, keep_staging, verbose;

    /* A worker's home outlasts it, for the next one with the same sources. Not under strict. */
    bool keep_homes;
    bool preload_triton; /* Once, in the fork server, and not in each worker. */
    const char *results; /* A file, besides stdout and stderr, that workers must not read. */
} JudgeSettings;

extern const JudgeSettings default_settings;

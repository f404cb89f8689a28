/* What a suite is to run: its cohort, and for each task of it the arguments of a solrun. */
#pragma once

#include "runtime/device/device.h"
#include "runtime/suite/survey.h"

typedef struct SuiteOptions {
    const char *problems, *solutions, *solution_name, *author;
    const char *output, *name;
    const char *devices; /* NULL for the first GPU, or the CPU if there is none. */
    Filters filters;
    int shard, nshards; /* As in Results. */
    int jobs;           /* Builds at a time; 0 to suit the machine. */
    bool rerun, retry_failed, verbose;
    WordList run_flags; /* For every solrun, each as "--name" or "--name=value". */
} SuiteOptions;

typedef struct SuiteJob {
    Task *task;
    const Subject *subject;
    const char *solution; /* A path, or "reference". */
    const char *baseline; /* The problem's own file, or NULL. */
    const char *log_name;
    bool compiled;  /* It has something to build ahead. */
    unsigned tools; /* The compilers, and the Python, that it needs. */
    /* What the task's digest was made from. */
    const char *solution_digest;
    WordList files; /* The others: of the problem, the baseline and the options. */
    Digest version;
} SuiteJob;

/* Whether the trace may come from other files than the plan has read. */
bool job_has_changed(const SuiteJob *job, const Trace *trace);

typedef struct Plan {
    const SuiteOptions *options;
    const char *device_name; /* All devices have the same. */
    int ndevices, njobs;
    DeviceId *devices;
    SuiteJob *jobs; /* Of this shard. */
    WordList option_files;
    Hash baselines; /* Those of --baseline. */
    unsigned baseline_tools;
    Results results;
} Plan;

/* Reports and returns NULL on failure. */
Plan *plan_make(Arena *arena, const SuiteOptions *options, Diag *diag);

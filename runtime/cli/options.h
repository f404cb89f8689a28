/* The command line of a run. */
#pragma once

#include "einsum/support/flags.h"
#include "runtime/judge/judge.h"

/* Paths are NULL if not given. */
typedef struct RunOptions {
    const char *problem, *kernel, *workloads, *only, *output, *config, *anchors, *reviewer;
    WordList solutions, baselines;
    int ndefines, most_workloads;
    Define *defines;
    int warmups, iterations; /* Negative if not given. */
    bool json, has_device, version, watch, keep_staging, explain, ncu;
    Trial trial; /* The fields that flags set directly. */
} RunOptions;

RunOptions run_options_default(void);
/* Reads the values of -D. Reports and returns false if one is wrong. */
bool run_options_define(Arena *arena, RunOptions *options, WordList defines, Diag *diag);
/* Returns as flags_read does. The help lists the commands, a line each. */
int run_options_parse(Arena *arena, int argc, char **argv, const char *commands,
                      RunOptions *options, Diag *diag);

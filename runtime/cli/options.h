/* The command line of a run. */
#pragma once

#include "runtime/cli/flags.h"
#include "runtime/judge/judge.h"

/* Paths and lists are NULL if not given. */
typedef struct RunOptions {
    const char *problem, *kernel, *solution, *baseline, *workloads, *only, *output;
    int ndefines;
    Define *defines;
    bool json, has_device, version;
    Trial trial; /* The fields that flags set directly. */
} RunOptions;

/* Returns as flags_read does. The help lists the commands, a line each. */
int run_options_parse(Arena *arena, int argc, char **argv, const char *commands,
                      RunOptions *options, Diag *diag);

/* solrun without a command: checks, times and scores solutions of one problem. */
#pragma once

#include "runtime/cli/choice.h"
#include "runtime/judge/settings.h"

/* Paths are NULL if not given. */
typedef struct RunOptions {
    WorkloadChoice choice;
    JudgeSettings settings;
    const char *output, *device;
    WordList solutions;
    bool json, version, watch, explain, ncu;
} RunOptions;

/* Returns as flags_read does. The help lists the commands, a line each. */
int run_options_parse(Arena *arena, int argc, char **argv, const char *commands,
                      RunOptions *options, Diag *diag);
/* Returns the exit status. */
int run_main(Arena *arena, RunOptions *options, Diag *diag);

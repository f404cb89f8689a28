/* The command line of solrun. */
#pragma once

#include "runtime/judge/judge.h"

typedef enum Task { TASK_RUN, TASK_NEW, TASK_HELP, TASK_VERSION } Task;

/* Paths and lists are NULL if not given. */
typedef struct RunOptions {
    Task task;
    const char *problem, *kernel, *solution, *baseline, *workloads, *only, *output;
    int ndefines;
    Define *defines;
    bool json, has_device;
    Trial trial; /* The fields that flags set directly. */
} RunOptions;

extern const char solrun_help[];

/* Reports wrong usage and returns false. */
bool run_options_parse(Arena *arena, int argc, char **argv, RunOptions *options, Diag *diag);

/* Marks the workloads that a list such as "1,3-5,UUID" names. Reports and returns false if an item
 * names none. */
bool workloads_choose(const WorkloadList *workloads, const char *list, bool *chosen, Diag *diag);

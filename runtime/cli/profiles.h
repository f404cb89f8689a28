/* --ncu: the workloads that passed are run again under the profiler, once the judge has let go of
 * the device. */
#pragma once

#include "runtime/cli/run.h"
#include "runtime/judge/judge.h"

/* Start with the arena, and the path from ncu_find. */
typedef struct Profiles {
    Arena *arena;
    const char *ncu;
    int count;
    struct ProfileJob *jobs;
} Profiles;

/* The solution is as the command line names it, and the number is the one that --only takes. */
void profiles_add(Profiles *profiles, const char *solution, int number, const Outcome *outcome);
/* Reports and returns false at the first failure, which the others would only repeat. */
bool profiles_run(const Profiles *profiles, const RunOptions *options, Diag *diag);

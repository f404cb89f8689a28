/* An entrant with its build and its worker. One worker serves all workloads, unless it fails. */
#pragma once

#include "runtime/judge/trial.h"

typedef struct Runner {
    Arena *arena;
    const Trial *trial;
    Entrant entrant;
    const Solution *solution; /* Also of the reference. */
    Build *build;             /* NULL until it is planned. */
    Remote remote;
    Verdict unloadable; /* Has failed if loading has, which is not tried again. */
} Runner;

/* Starts nothing. The zygote is NULL until it is first needed, and then lives in the arena. */
Runner *runner_new(const Trial *trial, Entrant entrant, Zygote **zygote, Arena *zygote_arena);
void runner_free(Runner *runner);

bool runner_is_native(const Runner *runner);
/* The build of a native solution needs the call's arguments: from the problem, or else from a
 * layout. Without either this does nothing. */
void runner_plan_build(Runner *runner, const Device *device, const Layout *layout);
/* Builds and loads, unless that is done. Leaves the worker paused. */
bool runner_load(Runner *runner, Verdict *verdict);
/* Checks and times. Leaves the worker paused. */
bool runner_run(Arena *arena, Runner *runner, const Stage *stage, bool trusted,
                Measurement *measurement, Verdict *verdict);

/* The first fields of a remote under the trial's limits. */
Remote trial_remote(const Trial *trial, Zygote *zygote);
/* Starts it unless that is done. */
Zygote *trial_zygote(const Trial *trial, Zygote **zygote, Arena *arena);

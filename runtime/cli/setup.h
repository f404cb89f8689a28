/* Turns a run's command line into a trial, by reading the files that it names. */
#pragma once

#include "runtime/cli/options.h"

/* Returns FLAGS_READ, or after reporting, the status to exit with. The numbers are those that the
 * trial's workloads have in their file. */
int trial_set_up(Arena *arena, const RunOptions *options, Trial *trial, const int **numbers,
                 Diag *diag);
/* Takes a file, "reference" or "compile". Reports and returns false on failure. */
bool entrant_load(Arena *arena, const char *name, const Problem *problem, Entrant *entrant,
                  Diag *diag);
/* Reports if it cannot run there. */
bool entrant_suits(const Entrant *entrant, DeviceKind device, Diag *diag);

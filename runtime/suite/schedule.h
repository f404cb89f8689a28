/* Runs a plan's jobs as child processes: builds side by side, and one timing on each device. */
#pragma once

#include "runtime/suite/ledger.h"
#include "runtime/suite/plan.h"

/* Tries the workloads that have no result. Where solrun gives none, the task's absent says why.
 * Reports and returns false only if the suite itself cannot go on. */
bool schedule_run(Arena *arena, const Plan *plan, Ledger *ledger, Diag *diag);

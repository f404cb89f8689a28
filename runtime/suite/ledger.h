/* A suite's folder. It is fit to be read, or resumed from, wherever its writer is killed. */
#pragma once

#include "runtime/results/results.h"

typedef struct Ledger Ledger;

/* Which stored results are taken up. All but the first leave out those that are not settled: whose
 * baseline failed, or that may have failed for want of a module, a file or a variable. */
typedef enum Reuse { REUSE_ALL, REUSE_SETTLED, REUSE_PASSED, REUSE_FAILED, REUSE_NONE } Reuse;

/* Reports and returns false if the folder has a file of that name, but is not a suite's. */
bool ledger_may_replace(Arena *arena, const char *folder, const char *name, Diag *diag);
/* A folder has a summary only once its run has finished. A link to it stays. */
void ledger_remove_summary(Arena *arena, const char *folder);

/* Locks the folder for as long as the arena lasts, and declares the cohort in it. Gives the entries
 * those results in the folder that apply to them, unless they have one. Any others are set aside,
 * and taken up again if a later cohort has a place for them. All report on failure. */
Ledger *ledger_open(Arena *arena, const char *folder, Results *results, Reuse reuse, Diag *diag);
/* Stores the trace as the result of the task's entry of that index. */
bool ledger_add(Ledger *ledger, Task *task, int index, const Trace *trace, Diag *diag);
/* Sorts the traces, and writes why results are missing, and the summary. */
bool ledger_finish(Ledger *ledger, Diag *diag);

/* Counts a trace's workload again, for the tables of operations and tensors that a trace lacks. */
#pragma once

#include "runtime/results/traces.h"
#include "solar/problem/problem.h"

typedef struct Recounter Recounter;

/* With a tree, its problems are matched by name. Without one, only the .ein problems that traces
 * name are read: a PyTorch reference is code, and a trace is no reason to run any. Lasts as long as
 * the arena. Reports and returns NULL if the tree has no problems. */
Recounter *recounter_make(Arena *arena, const char *tree, Diag *diag);

/* Announces the traces in the order in which they will be asked for, so that Python works ahead. */
void recount_expect(Recounter *recounter, const Trace *trace);
/* NULL, with *why set, if the problem is not at hand or no longer gives the trace's counts. */
const Cost *recount(Arena *arena, Recounter *recounter, const Trace *trace, const char **why);

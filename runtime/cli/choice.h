/* Picks, from what the command line names, one problem and some of its workloads. */
#pragma once

#include "runtime/device/device.h"
#include "solar/problem/problem.h"

/* The only problem at the path, or the one with the given name, which may be NULL. Reports and
 * returns NULL on failure. */
const Problem *problem_choose(Arena *arena, const char *path, const char *name, Diag *diag);

/* Keeps the workloads that a list such as "1,3-5,UUID" names, or all for NULL, and returns the
 * numbers that they had. Reports and returns NULL if an item names none. */
int *workloads_choose(Arena *arena, WorkloadList *workloads, const char *list, Diag *diag);
/* The problem's own solutions/baseline.* for the device, or else "reference". */
const char *problem_baseline(Arena *arena, const Problem *problem, DeviceKind device);

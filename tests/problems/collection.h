/* Runs a test on each folder of problems/, or on each solution in them. */
#pragma once

#include "solar/problem/problem.h"
#include "tests/emit/harness.h"

/* What a test gets as its state. */
typedef struct Entry {
    Arena *arena;
    const Problem *problem;
    WorkloadList workloads;
    const char *solution; /* A path, or NULL. */
} Entry;

/* suffix picks solutions, or is NULL for the problems themselves. Returns the number of failures.
 */
int test_each(const char *name, CMUnitTestFunction test, const char *suffix);

/* Runs solrun briefly, and fails the test unless every workload that it ran has the status. The
 * options end with NULL. */
void assert_status(const Entry *entry, const char *solution, const char *const *options,
                   const char *status);
/* On the first workload, with sizes that suit no vector or tile. */
void assert_passes_at_odd_sizes(const Entry *entry);

/* Puts results under common conditions: one cohort, one device, one protocol, one set of anchors.
 */
#pragma once

#include "runtime/results/results.h"

/* Widens each to the problems and workloads that any of them has; what it lacks is missing.
 * Problems are matched by definition, or by digest or name where one of the results has a
 * definition under two names. Afterwards the tasks of a problem are adjacent, and problems and
 * workloads come in the same order in all. */
void cohorts_unite(Arena *arena, Results *const *results, int count);

/* The same, but none gets a task for a problem that it lacks: those are only counted. Returns the
 * union, with a task for each problem, at the place that the others' tasks name. */
Results cohorts_align(Arena *arena, Results *const *results, int count);

/* Gives results exactly the problems and workloads of the cohort. Returns how many traces had no
 * place in it. */
int cohort_impose(Arena *arena, Results *results, const Results *cohort);

/* What times were taken under. Each is NULL if no trace says. */
typedef struct Conditions {
    const char *device, *protocol, *anchors;
} Conditions;

/* Either may be NULL. */
static inline bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

enum { SAME_DEVICE = 1, SAME_PROTOCOL = 2, SAME_ANCHORS = 4, SAME_ALL = 7 };

/* Reports and returns false if the traces that passed differ in one of the respects asked for,
 * or in being queued. conditions may be NULL. */
bool conditions_find(Results *const *results, int count, int respects, Conditions *conditions,
                     Diag *diag);

/* Ranks submissions over the union of their cohorts. */
#pragma once

#include "runtime/results/cohort.h"
#include "runtime/results/summary.h"

typedef struct Standing {
    int rank;               /* From 1; equals share one. */
    const Results *results; /* All rows have the same problems and workloads, in the same order. */
    Summary summary;
} Standing;

typedef struct Leaderboard {
    Conditions conditions;
    int count;
    Standing *rows; /* Best first, by summary_order. */
} Leaderboard;

/* Widens the submissions' cohorts. Of several solutions that one has for a problem, the best stays.
 * Reports and returns NULL if they differ in device, protocol or anchors. */
Leaderboard *leaderboard_make(Arena *arena, Results *const *submissions, int count, Diag *diag);
/* Makes a submission of each name of a solution, and sets count to theirs. Those from several
 * submissions are named after both. */
Results **results_by_solution(Arena *arena, Results *const *submissions, int *count);

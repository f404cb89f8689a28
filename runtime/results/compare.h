/* Whether a second run of each workload is faster than a first, slower, or within noise. */
#pragma once

#include "runtime/results/results.h"

typedef enum Change {
    CHANGE_FASTER,
    CHANGE_SLOWER,
    CHANGE_NOISE,
    CHANGE_BROKEN, /* It passed, and now fails or is missing. */
    CHANGE_FIXED,
    CHANGE_NEW,
    CHANGE_FAILING, /* It passed in neither. */
    CHANGE_COUNT
} Change;

extern const char *const change_names[CHANGE_COUNT];

typedef struct Criteria {
    double confidence; /* Of each interval: 0.95. */
    double threshold;  /* A change must be shown to be larger than this share: 0.02. */
} Criteria;

typedef struct Difference {
    const Task *task;
    const Entry *before, *after;
    Change change;
    /* The time after over the time before, and its interval. NAN without two times, and the
     * interval also without enough samples, in which case the ratio alone decides. */
    double ratio, low, high;
} Difference;

typedef struct Differences {
    Criteria criteria;
    int count, counts[CHANGE_COUNT];
    Difference *items;
    double ratio; /* The geometric mean of those that are known, or NAN. */
} Differences;

/* Unites the cohorts. Reports and returns NULL if devices or protocols differ. */
Differences *results_compare(Arena *arena, Results *before, Results *after, Criteria criteria,
                             Diag *diag);

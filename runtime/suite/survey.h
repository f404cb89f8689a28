/* The problems of a tree that a command's filters choose, each with its workloads. */
#pragma once

#include "einsum/support/flags.h"
#include "runtime/results/results.h"
#include "solar/problem/problem.h"

/* A zeroed Filters chooses everything. */
typedef struct Filters {
    WordList categories, patterns;
    int limit, max_workloads;
    bool only_solved;        /* For the caller to apply, since it knows the solutions. */
    const char *excluded[2]; /* Folders of the tree that hold no problems; or NULL. */
} Filters;

/* Rows of a table of FlagSpecs. */
// clang-format off
#define FILTER_FLAGS(filters)                                                                      \
    {"category", 0, TAKES_TEXTS, &(filters)->categories, "C[,C...]",                               \
     "only problems in folders of these names, such as L1"},                                       \
    {"match", 0, TAKES_TEXTS, &(filters)->patterns, "GLOB", "only problems whose names match"},    \
    {"limit", 0, TAKES_COUNT, &(filters)->limit, "N", "only the first N problems"},                \
    {"max-workloads", 0, TAKES_COUNT, &(filters)->max_workloads, "N",                              \
     "only the first N workloads of each"},                                                        \
    {"only-solved", 0, TAKES_NOTHING, &(filters)->only_solved, NULL,                               \
     "leave problems without a solution out of the cohort"}
// clang-format on

typedef struct Subject {
    const char *name;       /* Its path below the root, without a suffix: "L1/003_lm_head". */
    const char *kernel;     /* For --kernel, if the file has several; else NULL. */
    const Problem *problem; /* NULL if it cannot be loaded. */
    const char *fault;      /* Why it, or its workloads, cannot be; else NULL. */
    WorkloadList workloads;
} Subject;

typedef struct Survey {
    int count;
    Subject *subjects;
} Survey;

/* A problem that cannot be loaded stays, with its fault. Reports and returns false if there is no
 * problem at all, or if a filter matches none. */
bool survey_take(Arena *arena, const char *root, const Filters *filters, Survey *survey,
                 Diag *diag);
/* A task without a solution or traces. */
Task subject_task(Arena *arena, const Subject *subject);

/* The first error of a log of diagnostics, as one line; or else its last line. NULL if it is empty.
 */
const char *log_gist(Arena *arena, const char *log);
/* The same for a Diag, which is then empty. NULL if nothing has failed. */
const char *diag_gist(Arena *arena, Diag *collected);
/* The items of all words, each of which is a list with commas. */
WordList comma_items(Arena *arena, WordList words);

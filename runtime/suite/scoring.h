/* Scores results anew, from anchors, or from derived bounds and a baseline's times. Needs no GPU.
 */
#pragma once

#include "runtime/suite/survey.h"

/* With a zeroed Yardstick, results keep the scores that they have. */
typedef struct Yardstick {
    const char *anchors, *problems, *baseline;
    const char *hardware, *clock, *precision;
    const char *device; /* Bare traces from any other are left out. */
    Filters filters;
} Yardstick;

/* Rows of a table of FlagSpecs. */
// clang-format off
#define YARDSTICK_FLAGS(y)                                                                         \
    {"anchors", 0, TAKES_PATH, &(y)->anchors, "PATH", "take T_SOL and T_b from these anchors"},    \
    {"problems", 0, TAKES_PATH, &(y)->problems, "PATH",                                            \
     "the cohort, and without anchors the source of T_SOL"},                                       \
    {"baseline", 0, TAKES_PATH, &(y)->baseline, "TRACES",                                          \
     "take T_b from these (default: each trace's own baseline or reference)"},                     \
    {"hw", 0, TAKES_TEXT, &(y)->hardware, "NAME|FILE", "the spec of the traces' device"},          \
    {"clock", 0, TAKES_TEXT, &(y)->clock, "C", "the clock that it ran at: a name, or MHz"},        \
    {"precision", 0, TAKES_TEXT, &(y)->precision, "P", "default, tf32 or strict"},                 \
    {"only-device", 0, TAKES_TEXT, &(y)->device, "NAME", "only traces from this device"},          \
    FILTER_FLAGS(&(y)->filters)
// clang-format on

/* Reports and returns false for flags that do not go together. */
bool yardstick_check(const Yardstick *yardstick, Diag *diag);
/* Changes cohorts and Traces, but not the traces' texts. Reports and returns false on failure; a
 * trace that cannot be scored gets the reason in no_score, and is none. */
bool yardstick_apply(Arena *arena, const Yardstick *yardstick, Results *const *results, int count,
                     Diag *diag);
/* The record with the figures that the Trace has now, as one line. */
void scored_trace_print(Text *out, const Trace *trace);

/* Scores results anew, from anchors, or from derived bounds and a baseline's times. Needs no GPU.
 */
#pragma once

#include "runtime/results/anchors.h"
#include "runtime/suite/survey.h"

/* With a zeroed ScoringOptions, results keep the scores that they have. */
typedef struct ScoringOptions {
    const char *anchors, *problems, *baseline;
    const char *hardware, *clock, *precision;
    const char *device; /* Bare traces from any other are left out. */
    Filters filters;
} ScoringOptions;

/* Rows of a table of FlagSpecs. */
// clang-format off
#define SCORING_FLAGS(scoring)                                                                         \
    {"anchors", 0, TAKES_PATH, &(scoring)->anchors, "PATH", "take T_SOL and T_b from these anchors"},    \
    {"problems", 0, TAKES_PATH, &(scoring)->problems, "PATH",                                            \
     "the cohort, and without anchors the source of T_SOL"},                                       \
    {"baseline", 0, TAKES_PATH, &(scoring)->baseline, "TRACES",                                          \
     "take T_b from these (default: each trace's own baseline or reference)"},                     \
    {"hw", 0, TAKES_TEXT, &(scoring)->hardware, "NAME|FILE", "the spec of the traces' device"},          \
    {"clock", 0, TAKES_TEXT, &(scoring)->clock, "C", "the clock that it ran at: a name, or MHz"},        \
    {"precision", 0, TAKES_TEXT, &(scoring)->precision, "P", "default, tf32 or strict"},                 \
    {"only-device", 0, TAKES_TEXT, &(scoring)->device, "NAME", "only traces from this device"},          \
    FILTER_FLAGS(&(scoring)->filters)
// clang-format on

/* Reports and returns false for flags that do not go together. */
bool scoring_check(const ScoringOptions *scoring, Diag *diag);
/* Changes cohorts and Traces, but not the traces' texts. Reports and returns false on failure; a
 * trace that cannot be scored gets the reason in no_score, and is none. */
bool scoring_apply(Arena *arena, const ScoringOptions *scoring, Results *const *results, int count,
                   Diag *diag);
/* Its T_SOL and T_b, with the axes, clock and timing that it had. */
Anchor trace_as_anchor(const Trace *trace);
/* The record with the figures that the Trace has now, as one line. */
void scored_trace_print(Text *out, const Trace *trace);

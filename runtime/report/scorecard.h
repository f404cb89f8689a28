/* Fills a page from the results of one or several submissions. */
#pragma once

#include "runtime/report/recount.h"
#include "runtime/results/leaderboard.h"
#include "solar/report/page/page.h"

/* The roof of the traces' device, at their clock: from the spec if one is given, else from the
 * built-in one. NULL if there is none, and after reporting a spec that is wrong or for another
 * device. */
const Roof *roof_of_results(Arena *arena, const Leaderboard *board, const char *spec, Diag *diag);

/* The roof may be NULL. */
Page *scorecard_make(Arena *arena, const Leaderboard *board, const Roof *roof,
                     Recounter *recounter);

/* For scorecard.c: what opens under a trace's row, as markup. The result may be NULL, and why then
 * says so. */
void scorecard_put_details(Text *out, const Trace *trace, const Roof *roof, const Result *result,
                           const char *why);

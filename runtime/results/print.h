/* Results, leaderboards and comparisons, as text. */
#pragma once

#include "runtime/results/compare.h"
#include "runtime/results/leaderboard.h"

/* For people. Results have a row for each problem, or for each workload; and the summary. */
void results_print_table(Text *out, const Results *results, bool workloads, bool colour);
void leaderboard_print_table(Text *out, const Leaderboard *board, bool colour);
void differences_print_table(Text *out, const Differences *differences, bool colour);

/* For programs: JSON Lines, or with csv a header and rows. Results have a row for each workload,
 * to which JSON adds one for each problem, and the summary last. */
void results_print_rows(Text *out, const Results *results, bool csv);
void leaderboard_print_rows(Text *out, const Leaderboard *board, bool csv);
void differences_print_rows(Text *out, const Differences *differences, bool csv);

/* Results, leaderboards and comparisons for programs: JSON Lines, or with csv a header and rows. */
#pragma once

#include "runtime/results/compare.h"
#include "runtime/results/leaderboard.h"

/* CSV has a row for each workload. JSON adds one for each problem, and the summary last. */
void results_print_rows(Text *out, const Results *results, bool csv);
void leaderboard_print_rows(Text *out, const Leaderboard *board, bool csv);
void differences_print_rows(Text *out, const Differences *differences, bool csv);

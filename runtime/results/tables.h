/* Results, leaderboards and comparisons for people. */
#pragma once

#include "runtime/results/compare.h"
#include "runtime/results/leaderboard.h"

/* A row for each problem, or for each workload; and the summary. */
void results_print_table(Text *out, const Results *results, bool workloads, bool colour);
void leaderboard_print_table(Text *out, const Leaderboard *board, bool colour);
void differences_print_table(Text *out, const Differences *differences, bool colour);

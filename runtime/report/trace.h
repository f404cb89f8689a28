/* Outcomes as lines in SOL-ExecBench's trace format, with our own figures under "sol". */
#pragma once

#include "runtime/judge/judge.h"
#include "runtime/results/traces.h"

/* One line, with its newline. */
const char *trace_line(Arena *arena, const Submission *submission, const Outcome *outcome);
/* The problem, status, times and score of that line, and the figures behind them. */
Trace outcome_figures(Arena *arena, const Submission *submission, const Outcome *outcome);
void trace_set_bound(Trace *trace, const WorkloadBound *bound);
/* The members of "sol" that scoring decides, but for the flags. */
void trace_put_score(Text *out, const Trace *trace);

/* Outcomes as lines in SOL-ExecBench's trace format, with our own figures under "sol". */
#pragma once

#include "runtime/judge/judge.h"

/* One line, with its newline. */
void trace_print(Text *out, const Submission *submission, const Outcome *outcome);

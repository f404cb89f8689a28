/* Outcomes as lines in SOL-ExecBench's trace format, with our own figures under "sol". */
#pragma once

#include "runtime/judge/judge.h"

/* What all outcomes of a run have in common. */
typedef struct Setting {
    const Trial *trial;
    const Device *device;
    const Roof *roof;
} Setting;

/* The file of a solution, or "reference" for NULL. */
const char *solution_origin(const Solution *solution);

/* One line, with its newline. */
void trace_print(Text *out, const Setting *setting, const Outcome *outcome);

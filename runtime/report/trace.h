/* Outcomes as lines in SOL-ExecBench's trace format, with our own figures under "sol". */
#pragma once

#include "runtime/judge/judge.h"
#include "runtime/solution/review.h"
#include "runtime/solution/screen.h"

/* What all outcomes of one solution have in common. */
typedef struct Setting {
    const Trial *trial;
    const Entrant *entrant;
    const Judge *judge;
    const Device *device;
    const Roof *roof;
    Findings screened;
    const Review *review; /* Or NULL. */
} Setting;

/* One line, with its newline. */
void trace_print(Text *out, const Setting *setting, const Outcome *outcome);

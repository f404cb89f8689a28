/* The benchmark's own rule, applied to a device's tally. */
#pragma once

#include "runtime/device/elements.h"
#include "solar/problem/problem.h"

typedef struct Rule {
    Tolerance tolerance;
    Closeness closeness;
} Rule;

/* The workload's tolerance for an output, which may be NULL. What it leaves open is as in the
 * benchmark that the problem is from. A narrow call has a real tensor of under 32 bits. */
Rule rule_of(const Problem *problem, const Workload *workload, const char *output, bool narrow);

typedef struct Errors {
    double max_absolute, max_relative;
    bool has_nan, has_inf;
} Errors;

typedef enum Mismatch {
    MISMATCH_NONE,
    MISMATCH_NOT_FINITE,
    MISMATCH_ALL_ZERO,
    MISMATCH_TOO_MANY,
    MISMATCH_ABOVE_CAP,
} Mismatch;

Mismatch rule_apply(const Tally *tally, const Tolerance *tolerance, Errors *errors);
/* Keeps the errors of the output with the largest absolute one, unless these are not finite. */
void errors_merge(Errors *worst, const Errors *errors);

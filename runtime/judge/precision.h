/* To how many bits the results of an fp32 problem are right, and whether that is too few. */
#pragma once

#include "runtime/judge/compare.h"

/* Start from a zeroed one. */
typedef struct Audit {
    double squares[MAX_ARGUMENTS], counted[MAX_ARGUMENTS]; /* Of all expected values so far. */
    double bits; /* Against the reference as it is, when last audited; or 0. */
    bool waits;  /* Some result looks imprecise, but too few of its values have been seen. */
} Audit;

/* Takes a call whose results match, and may use up the frozen ones. Updates the bits. */
bool precision_audit(const Stage *stage, const Call *call, const Inspection *inspection,
                     Audit *audit, double *bits, Verdict *verdict);

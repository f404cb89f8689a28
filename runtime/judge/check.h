/* Prepares a call and, afterwards, checks it. Nothing before the call depends on whether it will be
 * checked: the reference runs later, on the judge's own copy of the inputs. */
#pragma once

#include "runtime/judge/reference.h"

/* Writes fresh inputs from the call's seed at its shift, sets its arguments, fills the outputs with
 * noise and evicts the caches. */
bool call_prepare(const Stage *stage, Call *call, Verdict *verdict);

typedef enum Check {
    CHECK_PASSED,
    CHECK_FAILED,   /* The verdict says how. */
    CHECK_UNUSABLE, /* The reference disagrees with itself on these inputs. */
} Check;

/* Of all the calls that were checked. Start from a zeroed one. */
typedef struct Accuracy {
    Errors worst;
    double precision_bits; /* To which the results are right. 0 unless the problem is in fp32. */
    double audited_bits;   /* The same against the reference as it is. */
} Accuracy;

Check call_check(const Stage *stage, const Call *call, Accuracy *accuracy, Verdict *verdict);

/* Copies the results of the tensors at base out of the worker's reach. */
void stage_freeze(const Stage *stage, const char *base);
/* Waits for the device. */
bool stage_finish(const Stage *stage, Verdict *verdict);
/* Makes the reference's results the frozen ones, and gives it its inputs back, for which the shared
 * buffer must hold the inouts as they were before the call. */
bool rewind_reference(const Stage *stage, const Call *call, Verdict *verdict);

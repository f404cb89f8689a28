/* Prepares a call and, afterwards, checks it. Nothing before the call depends on whether it will be
 * checked: the reference runs later, on the judge's own copy of the inputs. */
#pragma once

#include "runtime/judge/precision.h"
#include "runtime/judge/reference.h"
#include "runtime/judge/sound.h"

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
    Audit audit;
    History history;
    Quantiles quantiles;
    /* Under strict: the inputs of the last check, until some have differed. */
    Digest inputs;
    int same_inputs;
    bool inputs_vary;
} Accuracy;

Check call_check(const Stage *stage, const Call *call, Accuracy *accuracy, Verdict *verdict);
/* Whether more calls must be checked before a solution that has passed so far can be accepted. */
Doubt accuracy_doubt(const Stage *stage, const Accuracy *accuracy);

/* Holds the frozen results of a call against the reference's. */
#pragma once

#include "runtime/judge/stage.h"
#include "runtime/results/verdict.h"

/* Start from a zeroed one, and free its complaint. */
typedef struct Inspection {
    Errors errors;
    bool flags[FLAG_COUNT];
    double fp32_error; /* The largest of any f32 result: root mean square, relative to its own. */
    Text complaint;    /* Why they do not match. */
} Inspection;

/* What tensors that are updated in place held before the call lies at their offsets from before. */
bool results_match(const Stage *stage, const char *before, Inspection *inspection);
/* The same for one of them. */
bool result_matches(const Stage *stage, const Slot *slot, const char *before,
                    Inspection *inspection);
/* Of a tensor on the device. */
double element_at(const Stage *stage, const Slot *slot, const char *data, int64_t i);

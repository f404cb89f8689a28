/* Tables of small PyTorch programs with their right counts (model-labelled, derived on paper). */
#pragma once

#include "tests/torch/fixture.h"

typedef struct Case {
    Sketch sketch;
    int64_t flops, read, written;
    const char *format; /* That all of the FLOPs are priced in, where that is the point. */
} Case;

void assert_counts(const Json *result, const Case *right);
/* A test of the cases that are being run. */
void all_give_pytorchs_numbers(void **state);
/* Tests that each case has its counts, also when printed as einsum text, and runs the other tests.
 * Returns the exit code. */
int run_cases(const Case *table, int count, const struct CMUnitTest *others, int nothers);

/* Reads what the reference's helper says of a PyTorch problem's arguments. */
#pragma once

#include "runtime/judge/draws.h"

typedef struct Described {
    Draws draws;
    /* Set if every input is a normal tensor or a fixed number, so that the judge can draw them
     * itself, which is quicker. It stands in for the answer to REQUEST_DRAW. */
    const char *scalars;
} Described;

/* From the answer to REQUEST_PLAN. Reports and returns NULL on failure. */
Described *described_read(Arena *arena, const Problem *problem, const Workload *workload,
                          const char *answer, Diag *diag);
/* From the answer to REQUEST_DRAW: sets those scalars that are numbers. */
void described_scalars(const Layout *layout, const char *answer, Arguments *arguments);

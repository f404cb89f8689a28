/* Reads what the reference's helper says of a PyTorch problem's arguments. */
#pragma once

#include "runtime/judge/layout.h"

/* From the answer to REQUEST_PLAN. Reports and returns NULL on failure. */
Layout *described_layout(Arena *arena, const Problem *problem, const Workload *workload,
                         const char *answer, Diag *diag);
/* From the answer to REQUEST_DRAW: sets those scalars that are numbers. */
void described_scalars(const Layout *layout, const char *answer, Arguments *arguments);

/* From einsum text to IR. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/diag.h"

typedef struct Program {
    int nkernels;
    Kernel **kernels;
} Program;

/* Parses and checks every kernel in the source. Reports all that is wrong and then returns NULL. */
Program *einsum_compile(Arena *arena, const Source *source, Diag *diag);

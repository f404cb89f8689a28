/* The native call of a kernel: inputs (inout among them), then outputs, then the dims that are not
 * derived, each in declared order. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/text.h"

typedef struct Parameter {
    const Tensor *tensor; /* Either this, */
    const Dim *dim;       /* or this. */
} Parameter;

typedef struct Prototype {
    int count;
    Parameter *parameters;
} Prototype;

Prototype prototype_of(Arena *arena, const Kernel *kernel);
/* C source of the Entry (worker.h) that unpacks an array of values and calls the function. */
void prototype_write_entry(Text *out, const Prototype *prototype, const char *function, bool cuda);

/* The native call of a kernel: inputs (inout among them), then outputs, then the dims that are not
 * derived, each in declared order. */
#pragma once

#include "solar/problem/problem.h"

typedef struct Parameter {
    const Tensor *tensor; /* Either this, */
    const Dim *dim;       /* or this. */
} Parameter;

typedef struct Prototype {
    int count;
    Parameter *parameters;
} Prototype;

/* The problem's kernel, or for a definition one that has only its declarations. NULL for a
 * KernelBench problem, which declares nothing. */
const Kernel *problem_outline(Arena *arena, const Problem *problem);
Prototype prototype_of(Arena *arena, const Kernel *kernel);
/* C source of the Entry (worker.h) that unpacks an array of values and calls the function. */
void prototype_write_entry(Text *out, const Prototype *prototype, const char *function, bool cuda);

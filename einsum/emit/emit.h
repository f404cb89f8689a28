/* Turns a kernel into a native solution, so that a problem is its own reference at full size.
 *
 * The text is one self-contained C or CUDA file, good for all sizes. It exports the native call
 *     void run(inputs..., outputs..., int64_t dims...);
 * which may still be running on the device when it returns, and
 *     const char *sol_reference_error(void);
 * which waits for the last run and gives NULL, or what went wrong in it (a gather out of range, an
 * empty argmax, no memory for the locals). Rules that hold or fail by sizes alone are not checked
 * again here: count the workload first. Nor is an element that '=' writes twice, or never.
 *
 * The file must be built without fast-math options; the C one uses OpenMP if that is on. It keeps
 * the memory of its locals from run to run, until it is unloaded. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/text.h"

typedef enum EmitTarget { EMIT_C, EMIT_CUDA } EmitTarget;

void emit_kernel(Text *out, const Kernel *kernel, EmitTarget target);
/* A solution for a user to fill in: the includes, the native call's signature and the shapes. */
void emit_skeleton(Text *out, const Kernel *kernel, EmitTarget target);
/* The same in Python, with the outputs passed in. */
void emit_python_skeleton(Text *out, const Kernel *kernel);

typedef struct NativeParameter {
    const Tensor *tensor; /* Either this */
    const Dim *dim;       /* or this. */
} NativeParameter;

/* The parameters of the native call, in order. */
NativeParameter *native_parameters(Arena *arena, const Kernel *kernel, int *count);

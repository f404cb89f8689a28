/* Runs a kernel one element at a time. It is the plain reading of the language, against which the
 * emitter and the counter are tested. It checks every access, and accumulates sums in f64. */
#pragma once

#include "einsum/work/work.h"

/* data[tensor->id] is the dense array of each external tensor in its own format, a scalar being an
 * array of one; the entries of locals are ignored. Reports and returns false if a rule is broken.
 */
bool interpret(const Sizes *sizes, void *const *data, Diag *diag);

/* Gives an element of an integer tensor, or false if there is none. loops has the indices in scope.
 */
typedef struct IntegerReader {
    bool (*read)(void *context, const Tensor *tensor, const int64_t *loops,
                 const int64_t *subscripts, int64_t *value);
    void *context;
} IntegerReader;

/* Evaluates a let that is defined by an expression and reads only integers, into values laid out as
 * in Values. Returns false, and reports nothing, if a rule is broken. */
bool interpret_integers(const Sizes *sizes, const Tensor *let, IntegerReader reader,
                        int64_t *values);

/* What the outputs of one run needed, found by following the recorded reads backwards. */
typedef struct RunCounts {
    Work *work;              /* By Stmt.id. */
    int64_t *unfused;        /* By Stmt.id: bytes of the distinct elements that it touched. */
    int64_t *read, *written; /* By Tensor.id: distinct elements of external tensors. */
} RunCounts;

/* interpret with every step recorded, so for small sizes only. Returns NULL if a rule is broken. */
RunCounts *interpret_and_count(Arena *arena, const Sizes *sizes, void *const *data, Diag *diag);

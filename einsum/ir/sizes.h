/* A kernel with a value for every dim. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/diag.h"

/* No size, bound or constant of an index expression may pass this in magnitude. */
#define LARGEST_SIZE (INT64_C(1) << 60)

typedef struct Binding {
    const char *name;
    int64_t value;
} Binding;

/* Half-open. An end that nothing limits stands at LARGEST_SIZE. */
typedef struct Interval {
    int64_t lo, hi;
} Interval;

typedef struct Sizes {
    const Kernel *kernel;
    int64_t *dims;     /* By Dim.id. */
    Interval *indices; /* By Index.id: holds every value that the index can take. */
    Interval *values;  /* By Tensor.id: holds every value of an integer tensor. */
} Sizes;

/* Binds the dims, derives the rest and checks each require, shape and divisor. The last binding of
 * a name counts. Names that are no dims are ignored; one for a derived dim must agree with it.
 * Reports and returns NULL on failure. */
Sizes *sizes_bind(Arena *arena, const Kernel *kernel, const Binding *bindings, int nbindings,
                  Diag *diag);

/* The value of a constant: an expression whose uses is 0. Reals are computed in f64. */
int64_t sizes_integer(const Sizes *sizes, const Expr *constant);
double sizes_real(const Sizes *sizes, const Expr *constant);
/* Holds every value of an integer expression. */
Interval sizes_interval(const Sizes *sizes, const Expr *expr);

int64_t sizes_extent(const Sizes *sizes, const Tensor *tensor, int axis);
/* The product of a tensor's own extents, or -1 if that passes LARGEST_SIZE. */
int64_t sizes_elements(const Sizes *sizes, const Tensor *tensor);
/* Stores the bounding box of a tensor, the loops around a local first, and returns its rank. */
int sizes_box(const Sizes *sizes, const Tensor *tensor, Interval box[MAX_INDICES]);

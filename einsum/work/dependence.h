/* What the value of an expression relies on: which indices it changes with, so that work repeated
 * along a broadcast axis counts once, and the format that it was last stored or rounded in. */
#pragma once

#include "einsum/ir/sizes.h"

/* Indices are numbered by slot: their place among those in scope, outermost first. A value changes
 * only when index // grain does, for some slot in the mask. */
typedef struct Key {
    uint32_t mask;
    int64_t grain[MAX_INDICES];
} Key;

void key_join(Key *key, const Key *other);
/* True if a changes with less than b does, as a scale factor does beside what it scales. */
bool key_coarser(const Key *a, const Key *b);

/* The format of a constant or a truth value, which any format holds. */
#define ANY_FORMAT FMT_COUNT
FormatId format_wider(FormatId a, FormatId b);

/* What a workload fixes of a tensor. */
typedef struct FixedValues {
    bool is_constant; /* All its elements are the constant. */
    double constant;
    const Values *values; /* Of a list of integers; else NULL. */
} FixedValues;

typedef struct Formulas Formulas;

typedef struct Dependence {
    Arena *arena;
    const Sizes *sizes;
    int *slots;        /* By Index.id, for the indices that domains bind. */
    Key **keys;        /* By Tensor.id: of a let, over the loops around it and its own axes. */
    FormatId *formats; /* By Tensor.id. */
    int **writers;     /* By Tensor.id: the ids of the statements that write it, rising. */
    int *nwriters;
    bool needs_f64;           /* Some result is stored in f64. */
    const FixedValues *fixed; /* By Tensor.id; NULL until dependence_fix. */
    Formulas **formulas;      /* For repeats.c, which makes them on first use. */
} Dependence;

Dependence *dependence_new(Arena *arena, const Sizes *sizes);
/* Joins to key what the expression, standing in stmt, changes with. */
void dependence_key(const Dependence *deps, const Stmt *stmt, const Expr *expr, Key *key);
FormatId dependence_format(const Dependence *deps, const Stmt *stmt, const Expr *expr);
/* The format that a kernel which passes must compute in, where the statement does in this one: f64
 * is needed only on the way from an f64 input to an f64 result. */
FormatId dependence_needed_format(const Dependence *deps, const Stmt *stmt, FormatId format);
/* The number of earlier statements that write the tensor. */
int dependence_writes_before(const Dependence *deps, const Tensor *tensor, const Stmt *stmt);
/* The first statement inside the loop that writes the tensor, or NULL. */
const Stmt *dependence_writer_within(const Dependence *deps, const Tensor *tensor,
                                     const Stmt *loop);
/* The format that a tensor would have in memory: a let takes that of a cast around its value. */
FormatId tensor_stored_format(const Tensor *tensor);

/* fixed.c: takes what is fixed of the inputs, by Tensor.id, and adds what follows for the lets. */
void dependence_fix(Dependence *deps, FixedValues *fixed);
/* True if the expression has the same known value everywhere, as a product with 0 has. */
bool dependence_constant(const Dependence *deps, const Expr *expr, double *value);
/* True for work whose result is known to be 0. It needs nothing, not even its operands. */
bool dependence_vanishes(const Dependence *deps, const Expr *expr);

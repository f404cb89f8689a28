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

typedef struct Dependence {
    const Sizes *sizes;
    int *slots;        /* By Index.id, for the indices that domains bind. */
    Key **keys;        /* By Tensor.id: of a let, over the loops around it and its own axes. */
    FormatId *formats; /* By Tensor.id. */
    int **writers;     /* By Tensor.id: the ids of the statements that write it, rising. */
    int *nwriters;
} Dependence;

Dependence *dependence_new(Arena *arena, const Sizes *sizes);
/* Joins to key what the expression, standing in stmt, changes with. */
void dependence_key(const Dependence *deps, const Stmt *stmt, const Expr *expr, Key *key);
FormatId dependence_format(const Dependence *deps, const Stmt *stmt, const Expr *expr);
/* The first statement inside the loop that writes the tensor, or NULL. */
const Stmt *dependence_writer_within(const Dependence *deps, const Tensor *tensor,
                                     const Stmt *loop);
/* The format that a tensor would have in memory: a let takes that of a cast around its value. */
FormatId tensor_stored_format(const Tensor *tensor);

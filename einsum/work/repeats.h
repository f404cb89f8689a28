/* Equal work is counted once. A value is seen as a formula with index expressions for arguments:
 * A[m % 4, k], in a sum over k, is "row x of A" at x = m % 4. Two terms of sums are the same work
 * if their formulas and the values of their arguments are the same, in any statement. */
#pragma once

#include "einsum/work/dependence.h"

enum { MAX_PLACES = 26 };

/* Equal formulas have equal hashes. A collision would only make a count smaller. */
typedef struct Formula {
    uint64_t hash;
    int nargs;
    Expr **args;
} Formula;

/* An argument, or without one, the index in a slot // grain. */
typedef struct Place {
    const Expr *expr;
    int slot;
    int64_t grain;
} Place;

/* What tells apart the terms of a summed product of two operands. */
typedef struct ProductTerms {
    uint64_t hash;
    const Key *key;
    int count, nfirst;        /* Of all places, and of the first operand's. */
    Place places[MAX_PLACES]; /* The arguments of each operand, then the summed indices. */
    /* If the operands have one formula, as in a @ a.T, its number of arguments: exchanging the
     * first so many places with the next gives the same term. Otherwise 0. */
    int nswapped;
    uint32_t doubtful; /* The slots of the key whose values the places do not plainly tell apart. */
} ProductTerms;

/* Of a factor of a sum in the statement, as a function of all indices but those in the summed
 * slots. */
Formula formula_of(const Dependence *deps, const Stmt *stmt, const Expr *expr, uint32_t summed);
/* Of a product of the two. mark tells it apart from other products of the same factors. */
Formula formula_product(const Dependence *deps, Formula a, Formula b, uint64_t mark);
/* False if there are too many places. */
bool product_terms(const Dependence *deps, Formula a, Formula b, const Key *key, uint32_t summed,
                   ProductTerms *terms);
/* The values of an integer tensor if they are fixed and some occur twice; else NULL. */
const Values *repeated_values(const Dependence *deps, const Tensor *tensor);

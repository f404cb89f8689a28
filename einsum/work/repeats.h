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
    /* The summed indices reach the value through these expressions, such as rows[k] or k % 4, but
     * for those in the direct slots. */
    int nsummands;
    Expr **summands;
    uint32_t direct;
} Formula;

/* Pairs of a let's axes. Exchanging the subscripts in all pairs gives the same value. */
typedef struct Symmetry {
    int count;
    signed char axes[MAX_RANK / 2][2];
} Symmetry;

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash * 31 + word + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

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
    Place places[MAX_PLACES]; /* The arguments of each operand, then those of the sum. */
    /* If the operands have one formula, as in a @ a.T, its number of arguments: exchanging the
     * first so many places with the next gives the same term. Otherwise 0. */
    int nswapped;
    uint32_t doubtful; /* The slots of the key whose values the places do not plainly tell apart. */
} ProductTerms;

/* Of a factor of a sum in the statement, as a function of all indices but those in the summed
 * slots. */
Formula formula_of(const Dependence *deps, const Stmt *stmt, const Expr *expr, uint32_t summed);
/* A sum leaves out the terms in which a mask makes a factor 0. This is the factor in the others.
 * Call formula_of first. */
const Expr *factor_without_mask(const Dependence *deps, const Stmt *stmt, const Expr *factor);
/* Of a product of the two. mark tells it apart from other products of the same factors. */
Formula formula_product(const Dependence *deps, Formula a, Formula b, uint64_t mark);
/* Also true for 5 * (x // 5) + x % 5 and x, as a reshape leaves them. */
bool arguments_equal(const Dependence *deps, const Expr *a, const Expr *b);
/* Of a let that sums the product of the two. It has no pairs unless they have one formula. */
Symmetry symmetry_between(const Tensor *let, Formula a, Formula b);
/* False if there are too many places. */
bool product_terms(const Dependence *deps, Formula a, Formula b, const Key *key, uint32_t summed,
                   ProductTerms *terms);
/* The values of an integer tensor if they are fixed; else NULL. */
const Values *listed_values(const Dependence *deps, const Tensor *tensor);

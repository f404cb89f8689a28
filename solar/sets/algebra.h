/* What every operation on integer sets shares: memory, a budget, and affine forms.
 *
 * Nothing here approximates from above. When a number overflows, a cell runs out of room or the
 * budget is spent, the operation sets gave_up and yields a subset, or a count that is too low. */
#pragma once

#include "einsum/support/integer.h"
#include "einsum/support/table.h"

/* Limits coefficients, constants and bounds, so that any form's range fits in a Wide. */
#define LARGEST_NUMBER (INT64_C(1) << 61)

typedef struct Algebra {
    Arena *arena;
    Arena *lasting; /* For lookup tables, which copies of a set share. */
    int64_t budget; /* Steps left for whatever has no closed form. A step is some 10 ns. */
    size_t room;    /* If set: once the arena is larger than this, the budget is spent. */
    bool overflow;  /* The cell being worked on is wrong and must be dropped. */
    bool gave_up;
    bool searching; /* Inside a search, whose many parts are not worth remembering. */
    HashTable *memos;
} Algebra;

/* Takes steps from the budget, or gives up and returns false. */
static inline bool algebra_spend(Algebra *z, int64_t steps)
{
    z->gave_up |= z->budget < steps;
    if (z->budget < steps)
        return false;
    z->budget -= steps;
    return true;
}

/* Beyond LARGEST_NUMBER, sets overflow and returns a stand-in that must not reach a result. */
static inline int64_t algebra_narrow(Algebra *z, Wide value)
{
    if (value <= LARGEST_NUMBER && value >= -LARGEST_NUMBER)
        return (int64_t)value;
    z->overflow = true;
    return 1;
}

typedef uint64_t VarMask;
#define VAR_BIT(v) ((VarMask)1 << (v))
#define FOR_VARS(v, mask)                                                                          \
    for (VarMask rest_##v = (mask), v; rest_##v && ((v) = (VarMask)__builtin_ctzll(rest_##v), 1);  \
         rest_##v &= rest_##v - 1)

enum { MAX_TERMS = 12 };

/* constant + the sum of coef[i] * variable var[i], with variables rising and no coef 0. As a row of
 * a cell it says that this is at least 0, or equal to 0. */
typedef struct Affine {
    VarMask mask;
    int64_t constant;
    uint8_t nterms;
    bool equality;
    uint8_t var[MAX_TERMS];
    int64_t coef[MAX_TERMS];
} Affine;

Affine affine_constant(int64_t constant);
Affine affine_var(int var);
int64_t affine_coef(const Affine *form, int var);
/* form += factor * other. Arithmetic on forms is exact, unless it sets overflow. */
void affine_add(Algebra *z, Affine *form, int64_t factor, const Affine *other);
void affine_add_term(Algebra *z, Affine *form, Wide coef, int var);
void affine_scale(Algebra *z, Affine *form, int64_t factor);
/* Drops the term, and returns the coefficient that it had. */
int64_t affine_remove(Affine *form, int var);
/* Puts value, which may hold var itself, in the place of var. */
void affine_substitute(Algebra *z, Affine *form, int var, const Affine *value);
/* 1 if the terms are the same, -1 if they are opposite, else 0. Constants are not compared. */
int affine_parallel(const Affine *a, const Affine *b);
/* Of the coefficients and of start, which is not negative. */
int64_t affine_gcd(const Affine *form, int64_t start);

static inline bool affine_equal(const Affine *a, const Affine *b)
{
    return a->constant == b->constant && a->equality == b->equality && affine_parallel(a, b) == 1;
}

/* Without the constant. values is by variable. */
static inline Wide affine_terms_at(const Affine *form, const int64_t *values)
{
    Wide sum = 0;
    for (int i = 0; i < form->nterms; i++)
        sum += (Wide)form->coef[i] * values[form->var[i]];
    return sum;
}

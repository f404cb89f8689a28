/* What formula.c, which hashes a value and collects its arguments, shares with pieces.c. */
#pragma once

#include "einsum/ir/build.h"
#include "einsum/work/repeats.h"

enum { MOST_SUMMANDS = 4 };

/* A list of tests whose outcomes are known where an expression is evaluated. */
typedef struct Premise {
    const struct Premise *earlier;
    const Expr *test;
    bool truth;
} Premise;

typedef struct FormulaWalk {
    const Dependence *deps;
    const Stmt *stmt;
    Builder *builder;
    const Premise *holds;
    uint32_t bound;    /* The slots that are summed or reduced. */
    bool only_indices; /* Are arguments. */
    bool overflowed;
    bool in_choice; /* Among the pieces' arguments, which would give the same choice again. */
    int nargs;
    Expr *args[MAX_INDICES];
    uint32_t summed, direct;
    int nsummands;
    Expr *summands[MOST_SUMMANDS];
} FormulaWalk;

/* formula.c */

Formula formula_walk(const Dependence *deps, const Stmt *stmt, const Premise *holds,
                     const Expr *expr, uint32_t summed);
/* True if an argument may be a select on the test. */
bool formula_may_test(const FormulaWalk *w, const Expr *test);
/* Mixes into the hash that of a subscript, which may become an argument. */
uint64_t formula_hash_subscript(FormulaWalk *w, uint64_t hash, int position, Expr *expr);

/* pieces.c */

const Premise *premise_add(Arena *arena, const Premise *holds, const Expr *test, bool truth);
/* Goes down the selects at the top of the expression, as far as their outcomes are known. */
Expr *premise_decide(const FormulaWalk *w, Expr *expr);
/* Hashes a select as a choice among arguments. False if it has no pieces, or too many. */
bool pieces_hash(FormulaWalk *w, const Expr *select, uint64_t *hash);

/* Selects on indices and masks in a formula. Their sides are pieces, and the formula takes the
 * arguments of whichever is chosen: m < 4 ? A[m, k] : b[k] has "m < 4 ? 0 : 1", which tells the
 * piece, and "m < 4 ? m : 0". So all rows from 4 on are one. */
#include "einsum/work/formula.h"

enum { MOST_PIECES = 32 };

typedef struct Pieces {
    int count;
    Formula formulas[MOST_PIECES];
} Pieces;

static bool is_call(const Expr *expr, FunctionId function)
{
    return expr->kind == EXPR_CALL && expr->function == function;
}

const Premise *premise_add(Arena *arena, const Premise *holds, const Expr *test, bool truth)
{
    if (is_call(test, FN_NOT))
        return premise_add(arena, holds, test->args[0], !truth);
    if (is_call(test, truth ? FN_AND : FN_OR))
        for (int i = 0; i < 2; i++)
            holds = premise_add(arena, holds, test->args[i], truth);
    return arena_copy(arena, &(Premise){holds, test, truth}, 1, sizeof(Premise));
}

/* True if the test compares integers, and has the truth at all ends of their ranges. */
static bool follows_from_ranges(const Sizes *sizes, const Expr *test, bool truth)
{
    if (!is_call(test, FN_LT) && !is_call(test, FN_LE) && !is_call(test, FN_GT) &&
        !is_call(test, FN_GE))
        return false;
    Interval x = sizes_interval(sizes, test->args[0]), y = sizes_interval(sizes, test->args[1]);
    int64_t (*compare)(int64_t, int64_t) = functions[test->function].integer;
    return compare(x.lo, y.hi - 1) == truth && compare(x.hi - 1, y.lo) == truth;
}

static bool follows(const FormulaWalk *w, const Expr *test, bool truth)
{
    if (is_call(test, FN_NOT))
        return follows(w, test->args[0], !truth);
    for (const Premise *p = w->holds; p; p = p->earlier)
        if (p->truth == truth && expr_equal(p->test, test))
            return true;
    return follows_from_ranges(w->deps->sizes, test, truth);
}

Expr *premise_decide(const FormulaWalk *w, Expr *expr)
{
    for (int side = 1; expr->kind == EXPR_SELECT && side <= 2; side++)
        if (follows(w, expr->args[0], side == 1))
            return premise_decide(w, expr->args[side]);
    return expr;
}

static bool parts_pieces(const FormulaWalk *w, const Expr *expr)
{
    return expr->kind == EXPR_SELECT && expr_is_guard(expr->args[0]) &&
           formula_may_test(w, expr->args[0]);
}

static int count_pieces(const FormulaWalk *w, const Expr *expr)
{
    return parts_pieces(w, expr) ? count_pieces(w, expr->args[1]) + count_pieces(w, expr->args[2])
                                 : 1;
}

static void find_pieces(const FormulaWalk *w, const Premise *holds, const Expr *expr,
                        Pieces *pieces)
{
    if (!parts_pieces(w, expr)) {
        pieces->formulas[pieces->count++] = formula_walk(w->deps, w->stmt, holds, expr, w->bound);
        return;
    }
    for (int side = 1; side <= 2; side++)
        find_pieces(w, premise_add(w->deps->arena, holds, expr->args[0], side == 1),
                    expr->args[side], pieces);
}

static const Formula *first_alike(const Pieces *pieces, const Formula *formula)
{
    const Formula *first = pieces->formulas;
    while (first->hash != formula->hash)
        first++;
    return first;
}

/* The place of a formula among the distinct ones, in an order that no spelling changes. */
static int rank_of(const Pieces *pieces, const Formula *formula)
{
    int rank = 0;
    for (const Formula *f = pieces->formulas; f < pieces->formulas + pieces->count; f++)
        rank += f->hash < formula->hash && f == first_alike(pieces, f);
    return rank;
}

/* An argument of whichever piece is chosen; that of number -1 tells which formula the piece has. */
static Expr *chosen_argument(FormulaWalk *w, const Expr *expr, const Pieces *pieces, int *next,
                             int number)
{
    if (parts_pieces(w, expr)) {
        Expr *then = chosen_argument(w, expr->args[1], pieces, next, number);
        Expr *otherwise = chosen_argument(w, expr->args[2], pieces, next, number);
        return expr_equal(then, otherwise)
                   ? then
                   : build_select(w->builder, expr->args[0], then, otherwise);
    }
    const Formula *formula = &pieces->formulas[(*next)++];
    if (number >= 0 && number < formula->nargs)
        return formula->args[number];
    return build_integer(w->builder, number < 0 ? rank_of(pieces, formula) : 0);
}

bool pieces_hash(FormulaWalk *w, const Expr *select, uint64_t *hash)
{
    int count = count_pieces(w, select), most = 0, nformulas = 0;
    if (count < 2 || count > MOST_PIECES)
        return false;
    Pieces pieces = {0};
    find_pieces(w, w->holds, select, &pieces);
    *hash = 0;
    for (const Formula *f = pieces.formulas; f < pieces.formulas + count; f++) {
        w->direct |= f->nsummands ? w->summed : f->direct & w->summed;
        most = f->nargs > most ? f->nargs : most;
        if (f == first_alike(&pieces, f)) {
            *hash += f->hash;
            nformulas++;
        }
    }
    w->in_choice = true;
    for (int a = -(nformulas > 1); a < most; a++)
        *hash =
            formula_hash_subscript(w, *hash, a, chosen_argument(w, select, &pieces, &(int){0}, a));
    w->in_choice = false;
    return true;
}

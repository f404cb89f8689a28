/* Follows a statement's value back through selects, lets and vars, x + 0 and x * 1, to where it is
 * a copy of the element that it replaces. An element that gets only such copies never changes. */
#include "einsum/work/changes.h"

#include "einsum/ir/build.h"

enum { MOST_VISITS = 512 };

/* What an expression is compared with. */
typedef enum Wanted { WANT_ZERO, WANT_ONE, WANT_ELEMENT } Wanted;

typedef struct ChangeSearch {
    const Dependence *deps;
    const Stmt *stmt;
    Builder builder;
    int visits;
} ChangeSearch;

/* Tests that always hold are NULL, and the only constant among the others is false. */
static Expr *either(ChangeSearch *s, Expr *x, Expr *y)
{
    if (!x || !y)
        return NULL;
    return !x->uses ? y : !y->uses ? x : build_call(&s->builder, FN_OR, x, y);
}

static Expr *both(ChangeSearch *s, Expr *x, Expr *y)
{
    if (!x || !y)
        return x ? x : y;
    return !x->uses ? x : !y->uses ? y : build_call(&s->builder, FN_AND, x, y);
}

static Expr *differs(ChangeSearch *s, Expr *expr, Wanted wanted);

static Expr *read_differs(ChangeSearch *s, Expr *read, Wanted wanted)
{
    Builder *b = &s->builder;
    const Tensor *tensor = read->tensor;
    for (int i = 0; i < read->nargs; i++)
        if (read->args[i]->uses & USES_DATA &&
            !(tensor == s->stmt->target && expr_equal(read->args[i], s->stmt->subscripts[i])))
            return NULL;
    if (tensor == s->stmt->target && wanted == WANT_ELEMENT) {
        Expr *test = build_bool(b, false);
        for (int i = 0; test && i < read->nargs; i++) {
            Expr *own = s->stmt->subscripts[i];
            if (expr_equal(read->args[i], own))
                continue;
            bool comparable = !(own->uses & USES_DATA) && (own->uses || read->args[i]->uses);
            test = comparable ? either(s, test, build_call(b, FN_NE, read->args[i], own)) : NULL;
        }
        return test;
    }
    const Stmt *definition = tensor->definition;
    if (!definition || !definition->target || definition->value->uses & USES_REDUCE ||
        (tensor->role == ROLE_VAR && s->stmt->parent))
        return NULL;
    Expr *test = differs(s, build_at(b, definition->value, tensor, read->args), wanted);
    return tensor->role == ROLE_VAR && test ? either(s, test, build_cast(b, FMT_BOOL, read)) : test;
}

static Expr *call_differs(ChangeSearch *s, const Expr *call, Wanted wanted)
{
    FunctionId function = call->function;
    Expr *x = call->args[0], *y = call->args[call->nargs - 1];
    if (wanted == WANT_ZERO && (function == FN_NEG || function == FN_DIV))
        return differs(s, x, wanted);
    if (wanted == WANT_ZERO && function == FN_MUL)
        return both(s, differs(s, x, wanted), differs(s, y, wanted));
    bool adds = function == FN_ADD || function == FN_SUB;
    if (!adds && function != FN_MUL && function != FN_DIV)
        return NULL;
    Wanted neutral = adds ? WANT_ZERO : WANT_ONE;
    Expr *test = differs(s, y, neutral), *swapped = NULL;
    test = test ? either(s, test, differs(s, x, wanted)) : NULL;
    if (wanted != neutral && (function == FN_ADD || function == FN_MUL))
        swapped = differs(s, x, neutral);
    return both(s, test, swapped ? either(s, swapped, differs(s, y, wanted)) : NULL);
}

static bool find_mutable(const Expr *expr, void *found)
{
    *(bool *)found |= expr->kind == EXPR_READ && expr->tensor->role != ROLE_INPUT &&
                      expr->tensor->role != ROLE_LET;
    return true;
}

static Expr *select_differs(ChangeSearch *s, const Expr *select, Wanted wanted)
{
    Expr *test = select->args[0];
    double truth;
    if (dependence_constant(s->deps, test, &truth))
        return differs(s, select->args[truth != 0 ? 1 : 2], wanted);
    bool changes = false;
    expr_walk(test, find_mutable, &changes);
    if (changes || !(wanted == WANT_ELEMENT ? expr_is_guard(test) : expr_splits(select)))
        return NULL;
    Expr *then = differs(s, select->args[1], wanted);
    Expr *otherwise = differs(s, select->args[2], wanted);
    if (!then && !otherwise)
        return NULL;
    return either(s, both(s, test, then),
                  both(s, build_call(&s->builder, FN_NOT, test, NULL), otherwise));
}

static Expr *differs(ChangeSearch *s, Expr *expr, Wanted wanted)
{
    FormatId own = s->stmt->target->format;
    double value;
    if (++s->visits > MOST_VISITS)
        return NULL;
    if (dependence_constant(s->deps, expr, &value))
        return wanted != WANT_ELEMENT && value == (wanted == WANT_ONE)
                   ? build_bool(&s->builder, false)
                   : NULL;
    switch (expr->kind) {
    case EXPR_READ:
        return read_differs(s, expr, wanted);
    case EXPR_CALL:
        return call_differs(s, expr, wanted);
    case EXPR_SELECT:
        return select_differs(s, expr, wanted);
    case EXPR_CAST:
        return expr->format == own || expr->format == format_arithmetic(own) ||
                       expr->format == FMT_F64 ||
                       (wanted != WANT_ELEMENT && expr->format != FMT_E8M0)
                   ? differs(s, expr->args[0], wanted)
                   : NULL;
    default:
        return NULL;
    }
}

const Expr *change_test(const Dependence *deps, const Stmt *stmt)
{
    ChangeSearch s = {deps, stmt, .builder = {.arena = deps->arena}};
    return differs(&s, stmt->value, stmt->kind == STMT_ADD ? WANT_ZERO : WANT_ELEMENT);
}

/* Checks what makes up iteration domains and access functions: subscripts, ranges and guards. */
#include "einsum/check/checker.h"

enum { LARGEST_INLINED = 64 }; /* Nodes. Keeps a chain of lets from growing exponentially. */

static Expr *check_while_indexing(Checker *c, const AstExpr *ast)
{
    bool indexing = c->indexing;
    c->indexing = true;
    Expr *expr = check_expr(c, ast);
    c->indexing = indexing;
    return expr;
}

/* The innermost part that keeps an expression from being an index expression or a guard. */
static const Expr *find_fault(const Expr *expr)
{
    bool divides = expr->kind == EXPR_CALL && expr->function == FN_DIV;
    if (!divides && (expr->kind == EXPR_CALL || expr->kind == EXPR_SELECT))
        for (int i = 0; i < expr->nargs; i++)
            if (!expr_is_index(expr->args[i]) && !expr_is_guard(expr->args[i]))
                return find_fault(expr->args[i]);
    return expr;
}

static void report_fault(Checker *c, const Expr *expr)
{
    const Expr *fault = find_fault(expr);
    FunctionId function = fault->kind == EXPR_CALL ? fault->function : FN_COUNT;
    const char *why = "an index is affine, with '//' and '%' by constants, 'min', 'max' and reads "
                      "of integer tensors; name anything else with 'let'";
    if (function == FN_DIV)
        why = "'/' gives a real number; an index is divided with '//'";
    else if (fault->type != FMT_I64 && fault->type != FMT_BOOL)
        why = "an index must be an integer, and this is a real number";
    else if (function == FN_MUL)
        why = "an index may be multiplied only by a constant";
    else if (function == FN_FLOOR_DIV || function == FN_MOD)
        why = "an index may be divided only by a constant";
    else if (expr_is_guard(fault))
        why = "an index must be an integer, and this is a truth value";
    diag_error(c->diag, fault->span, "%s", why);
}

Expr *check_index(Checker *c, const AstExpr *ast)
{
    Expr *expr = check_while_indexing(c, ast);
    if (!expr || expr_is_index(expr))
        return expr;
    report_fault(c, expr);
    return NULL;
}

bool check_range(Checker *c, AstRange ast, Expr **lo, Expr **hi)
{
    if (!ast.lo && ast.hi->kind == AST_NAME && !ast.hi->args.count) {
        const Symbol *symbol = scope_find(c, ast.hi->name.text);
        if (symbol && symbol->kind == SYMBOL_RANGE) {
            *lo = symbol->lo;
            *hi = symbol->hi;
            return true;
        }
    }
    c->b.span = ast.hi->span;
    *lo = ast.lo ? check_index(c, ast.lo) : build_integer(&c->b, 0);
    *hi = check_index(c, ast.hi);
    return *lo && *hi;
}

static bool check_guard(Checker *c, const AstClause *ast, Domain *domain)
{
    if (ast->range.hi) {
        Expr *member = check_index(c, ast->expr), *lo, *hi;
        if (!check_range(c, ast->range, &lo, &hi) || !member)
            return false;
        c->b.span = ast->expr->span;
        domain_add_guard(&c->b, domain, build_call(&c->b, FN_LE, lo, member));
        domain_add_guard(&c->b, domain, build_call(&c->b, FN_LT, member, hi));
        return true;
    }
    Expr *guard = check_while_indexing(c, ast->expr);
    if (!guard)
        return false;
    if (expr_is_guard(guard)) {
        domain_add_guard(&c->b, domain, guard);
        return true;
    }
    const Expr *fault = find_fault(guard);
    if (fault->type == FMT_I64 && fault != guard)
        report_fault(c, guard);
    else
        diag_error(c->diag, fault->span,
                   "a guard compares indices; a condition on real values is written c ? a : b");
    return false;
}

bool check_domain(Checker *c, const AstDomain *ast, Domain *domain)
{
    *domain = (Domain){0};
    bool valid = true;
    for (int i = 0; i < ast->binders.count; i++) {
        const AstClause *binder = ast->binders.items[i];
        Expr *lo, *hi;
        check_range(c, binder->range, &lo, &hi);
        Index *index = scope_declare_index(c, binder->name, lo, hi);
        if (index)
            domain_add_index(&c->b, domain, index);
        valid &= index != NULL;
    }
    for (int i = 0; i < ast->guards.count; i++)
        valid &= check_guard(c, ast->guards.items[i], domain);
    return valid;
}

/* Counts nodes down from a budget. A read of something that changes uses it all up. */
static bool measure(const Expr *expr, void *context)
{
    int *budget = context;
    bool changes = expr->kind == EXPR_READ && expr->tensor->role != ROLE_INPUT &&
                   expr->tensor->role != ROLE_LET;
    *budget = changes ? -1 : *budget - 1;
    return *budget >= 0;
}

Expr *inline_index_let(Checker *c, const Tensor *tensor, Expr *const *subscripts)
{
    if (tensor->role != ROLE_LET || tensor->definition->kind != STMT_ASSIGN || tensor->values)
        return NULL;
    Expr *value = tensor->definition->value;
    if ((value->uses & USES_DATA && !c->indexing) ||
        !(expr_is_index(value) || expr_is_guard(value)))
        return NULL;
    int budget = LARGEST_INLINED;
    expr_walk(value, measure, &budget);
    for (int i = 0; i < tensor->rank; i++)
        expr_walk(subscripts[i], measure, &budget);
    return budget >= 0 ? build_at(&c->b, value, tensor, subscripts) : NULL;
}

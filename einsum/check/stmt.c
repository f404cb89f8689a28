/* Checks statements. */
#include "einsum/check/checker.h"

static Tensor *check_definition(Checker *c, const AstStmt *ast)
{
    if (ast->domain.binders.count > MAX_RANK)
        return diag_fail_null(c->diag, ast->name.span, "a tensor has at most %d axes", MAX_RANK);
    const Symbol *mark = c->latest;
    Domain domain;
    bool valid = check_domain(c, &ast->domain, &domain);
    Expr *value = check_expr(c, ast->value);
    scope_leave(c, mark);
    if (!valid || !value)
        return NULL;
    c->b.span = ast->span;
    return build_local(&c->b, ast->name.text, ast->kind == AST_LET ? ROLE_LET : ROLE_VAR, domain,
                       value);
}

static void check_local(Checker *c, const AstStmt *ast)
{
    bool scales = ast->kind == AST_LET && !ast->domain.binders.count && is_with_scale(ast->value);
    Tensor *tensor = scales ? check_with_scale(c, ast) : check_definition(c, ast);
    Symbol *symbol = scope_declare(c, ast->name);
    if (tensor) {
        tensor->span = ast->name.span;
        symbol->kind = SYMBOL_TENSOR;
        symbol->tensor = tensor;
    }
}

static Tensor *check_target(Checker *c, const AstStmt *ast)
{
    Symbol *symbol = scope_use(c, ast->name);
    if (!symbol)
        return NULL;
    Tensor *tensor = symbol->tensor;
    if (!tensor || tensor->role == ROLE_INPUT || tensor->role == ROLE_LET) {
        diag_error(c->diag, ast->name.span, "'%s' is %s and cannot be assigned", ast->name.text,
                   symbol_describe(symbol));
        if (tensor)
            diag_note(c->diag, tensor->span, "declare it with '%s' to change it",
                      tensor->role == ROLE_LET ? "var" : "inout");
        return NULL;
    }
    symbol->written = true;
    return check_rank(c, tensor, ast->subscripts.count, ast->name.span) ? tensor : NULL;
}

/* A new bare name on the left spans its axis. */
static bool declare_spanning(Checker *c, const AstStmt *ast, const Tensor *target, Domain *domain)
{
    bool valid = true;
    for (int i = 0; i < ast->subscripts.count; i++) {
        const AstExpr *subscript = ast->subscripts.items[i];
        if (subscript->kind != AST_NAME || subscript->args.count ||
            scope_find(c, subscript->name.text))
            continue;
        const Tensor *plain = target;
        for (int a = 0; target && a < target->rank; a++)
            if (expr_uses_index(target->axes[i]->lo, target->axes[a]) ||
                expr_uses_index(target->axes[i]->hi, target->axes[a]))
                plain = NULL;
        if (target && !plain)
            diag_error(c->diag, subscript->span,
                       "this axis of '%s' depends on another, so bind '%s' with 'for'",
                       target->name, subscript->name.text);
        Index *index = scope_declare_index(c, subscript->name, plain ? plain->axes[i]->lo : NULL,
                                           plain ? plain->axes[i]->hi : NULL);
        if (index)
            domain_add_index(&c->b, domain, index);
        valid &= index != NULL;
    }
    return valid;
}

static bool check_store(Checker *c, const AstStmt *ast, const Tensor *target, const Expr *value)
{
    if (target->role != ROLE_VAR || !formats[target->format].integer ||
        formats[value->type].integer)
        return true;
    diag_error(c->diag, ast->value->span, "'%s' holds integers, and this is a real number",
               target->name);
    diag_note(c->diag, target->span, "a var takes the type of its first value: write 0.0, not 0");
    return false;
}

static void check_assign(Checker *c, const AstStmt *ast)
{
    const Symbol *mark = c->latest;
    Tensor *target = check_target(c, ast);
    Domain domain = {0};
    Expr *subscripts[MAX_RANK];
    bool valid = declare_spanning(c, ast, target, &domain);
    for (int i = 0; target && i < target->rank; i++)
        valid &= (subscripts[i] = check_index(c, ast->subscripts.items[i])) != NULL;
    Expr *value = check_expr(c, ast->value);
    scope_leave(c, mark);
    c->b.span = ast->span;
    if (valid && target && value && check_store(c, ast, target, value))
        build_assign(&c->b, ast->kind == AST_ADD ? STMT_ADD : STMT_ASSIGN, domain, target,
                     subscripts, value);
}

static void check_named_range(Checker *c, const AstStmt *ast)
{
    Expr *lo, *hi;
    bool valid = check_range(c, ast->range, &lo, &hi);
    Symbol *symbol = scope_declare(c, ast->name);
    symbol->kind = valid ? SYMBOL_RANGE : SYMBOL_BROKEN;
    symbol->lo = lo;
    symbol->hi = hi;
}

static void check_loop(Checker *c, const AstStmt *ast)
{
    if (c->nloops == MAX_INDICES) {
        diag_error(c->diag, ast->span, "loops are nested more than %d deep", MAX_INDICES);
        return;
    }
    const Symbol *mark = c->latest;
    Domain domain;
    check_domain(c, &ast->domain, &domain);
    c->b.span = ast->span;
    c->nloops++;
    build_loop_begin(&c->b, ast->kind == AST_FOR ? STMT_FOR : STMT_SCAN, domain);
    check_block(c, ast->body);
    build_loop_end(&c->b);
    c->nloops--;
    scope_leave(c, mark);
}

void check_block(Checker *c, AstList stmts)
{
    for (int i = 0; i < stmts.count && c->diag->errors < MOST_ERRORS; i++) {
        const AstStmt *ast = stmts.items[i];
        switch (ast->kind) {
        case AST_ASSIGN:
        case AST_ADD:
            check_assign(c, ast);
            break;
        case AST_LET:
        case AST_VAR:
            check_local(c, ast);
            break;
        case AST_UNPACK:
            check_unpack(c, ast);
            break;
        case AST_RANGE:
            check_named_range(c, ast);
            break;
        case AST_KNOWN:
            check_known(c, ast);
            break;
        case AST_FOR:
        case AST_SCAN:
            check_loop(c, ast);
            break;
        }
    }
}

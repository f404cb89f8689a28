/* Checks expressions. */
#include <math.h>
#include <string.h>

#include "einsum/check/checker.h"

bool check_rank(Checker *c, const Tensor *tensor, int nsubscripts, Span span)
{
    if (nsubscripts == tensor->rank)
        return true;
    diag_error(c->diag, span, "'%s' has %d %s but is indexed with %d", tensor->name, tensor->rank,
               tensor->rank == 1 ? "axis" : "axes", nsubscripts);
    diag_note(c->diag, tensor->span, "declared here");
    return false;
}

static Expr *apply_scale(Checker *c, Expr *read)
{
    const Tensor *tensor = read->tensor;
    Expr *subscripts[MAX_RANK];
    for (int i = 0; i < tensor->rank; i++)
        subscripts[i] = build_call(&c->b, FN_FLOOR_DIV, read->args[i], tensor->block[i]);
    return build_call(&c->b, FN_BLOCK_SCALE, read, build_read(&c->b, tensor->scale, subscripts));
}

static Expr *check_read(Checker *c, const AstExpr *ast, Tensor *tensor)
{
    if (!check_rank(c, tensor, ast->args.count, ast->span))
        return NULL;
    Expr *subscripts[MAX_RANK];
    bool valid = true;
    for (int i = 0; i < tensor->rank; i++)
        valid &= (subscripts[i] = check_index(c, ast->args.items[i])) != NULL;
    if (!valid)
        return NULL;
    bool undeclared = format_arithmetic(tensor->format) == FMT_I64 && !tensor->limit;
    if (c->indexing && undeclared && !tensor->values && tensor->role <= ROLE_INOUT) {
        diag_error(c->diag, ast->span, "'%s' is used as an index but does not declare its values",
                   tensor->name);
        diag_note(c->diag, tensor->span, "add 'in' and a range to this declaration");
        return NULL;
    }
    c->b.span = ast->span;
    Expr *expanded = inline_index_let(c, tensor, subscripts);
    if (expanded)
        return expanded;
    Expr *read = build_read(&c->b, tensor, subscripts);
    return tensor->scale ? apply_scale(c, read) : read;
}

static Expr *named_constant(Checker *c, const char *name)
{
    if (strcmp(name, "true") == 0 || strcmp(name, "false") == 0)
        return build_bool(&c->b, name[0] == 't');
    if (strcmp(name, "inf") == 0 || strcmp(name, "nan") == 0)
        return build_real(&c->b, name[0] == 'i' ? INFINITY : NAN);
    return strcmp(name, "pi") == 0 ? build_real(&c->b, M_PI) : NULL;
}

static Expr *check_name(Checker *c, const AstExpr *ast)
{
    if (!ast->args.count && !scope_find(c, ast->name.text)) {
        Expr *constant = named_constant(c, ast->name.text);
        if (constant)
            return constant;
    }
    Symbol *symbol = scope_use(c, ast->name);
    if (!symbol)
        return NULL;
    symbol->read = true;
    if (symbol->kind == SYMBOL_TENSOR)
        return check_read(c, ast, symbol->tensor);
    if (ast->args.count || symbol->kind == SYMBOL_RANGE)
        return diag_fail_null(c->diag, ast->span, "'%s' is %s, not %s", ast->name.text,
                              symbol_describe(symbol), ast->args.count ? "a tensor" : "a value");
    return symbol->kind == SYMBOL_DIM ? build_dim_use(&c->b, symbol->dim)
                                      : build_index_use(&c->b, symbol->index);
}

/* Checks all the arguments, and returns them if all are right. */
static Expr **check_args(Checker *c, const AstExpr *ast)
{
    Expr **args = ARENA_ARRAY(c->b.arena, Expr *, ast->args.count + 1);
    bool valid = true;
    for (int i = 0; i < ast->args.count; i++)
        valid &= (args[i] = check_expr(c, ast->args.items[i])) != NULL;
    c->b.span = ast->span;
    return valid ? args : NULL;
}

static bool check_arity(Checker *c, const AstExpr *ast, int arity)
{
    return ast->args.count == arity ||
           diag_fail(c->diag, ast->span, "'%s' takes %d argument%s, not %d", ast->name.text, arity,
                     arity == 1 ? "" : "s", ast->args.count);
}

static Expr *check_operator(Checker *c, const AstExpr *ast)
{
    Expr **args = check_args(c, ast);
    if (!args)
        return NULL;
    if (ast->function == FN_NEG && args[0]->kind == EXPR_REAL)
        return build_real(&c->b, -args[0]->real);
    if (ast->function == FN_NEG && args[0]->kind == EXPR_INTEGER)
        return build_integer(&c->b, -args[0]->integer);
    return build_call(&c->b, ast->function, args[0], args[1]);
}

static Expr *check_function(Checker *c, const AstExpr *ast, FunctionId function, Expr **args)
{
    bool folds = (function == FN_MIN || function == FN_MAX) && ast->args.count > 2 &&
                 ast->args.count <= MAX_INDICES;
    if (!folds && !check_arity(c, ast, functions[function].arity))
        return NULL;
    Expr *call = build_call(&c->b, function, args[0], args[1]);
    for (int i = 2; i < ast->args.count; i++)
        call = build_call(&c->b, function, call, args[i]);
    if (functions[function].signature == SIG_INTEGER && call->type != FMT_I64)
        return diag_fail_null(c->diag, ast->span, "'%s' takes integers", ast->name.text);
    return call;
}

static void report_unknown_call(Checker *c, const AstExpr *ast)
{
    const char *name = ast->name.text;
    const Symbol *symbol = scope_find(c, name);
    ReductionId reduction;
    IntrinsicId intrinsic;
    if (reduction_find(name, &reduction)) {
        diag_error(c->diag, ast->span, "'%s' is a reduction: write %s(e for k in K)", name, name);
    } else if (intrinsic_find(name, &intrinsic)) {
        diag_error(c->diag, ast->span, "'%s' has several results: write let (a, b) = %s(...);",
                   name, name);
    } else if (is_with_scale(ast)) {
        diag_error(c->diag, ast->span,
                   "'with_scale' makes a tensor: write let x = with_scale(...);");
    } else if (symbol && symbol->kind == SYMBOL_TENSOR) {
        diag_error(c->diag, ast->span, "'%s' is a tensor: index it with square brackets", name);
    } else {
        diag_error(c->diag, ast->name.span, "there is no function '%s'", name);
        NearMiss miss = {.word = name};
        for (FunctionId f = 0; f < FN_COUNT; f++)
            if (!functions[f].precedence)
                near_miss_offer(&miss, functions[f].name);
        for (FormatId f = 0; f < FMT_COUNT; f++)
            near_miss_offer(&miss, formats[f].name);
        diag_near_miss(c->diag, &miss);
    }
}

static Expr *check_call(Checker *c, const AstExpr *ast)
{
    FunctionId function;
    FormatId format;
    bool cast = format_find(ast->name.text, &format);
    if (!cast && !function_find(ast->name.text, &function)) {
        report_unknown_call(c, ast);
        return NULL;
    }
    Expr **args = check_args(c, ast);
    if (!args)
        return NULL;
    if (cast)
        return check_arity(c, ast, 1) ? build_cast(&c->b, format, args[0]) : NULL;
    return check_function(c, ast, function, args);
}

static bool find_reduction(Checker *c, const AstExpr *ast, ReductionId *reduction)
{
    if (!reduction_find(ast->name.text, reduction)) {
        diag_error(c->diag, ast->name.span, "there is no reduction '%s'", ast->name.text);
        DIAG_SUGGEST(c->diag, ast->name.text, r, RED_COUNT, reductions[r].name);
        return false;
    }
    if ((*reduction == RED_ARGMAX || *reduction == RED_ARGMIN) && ast->domain.binders.count != 1)
        return diag_fail(c->diag, ast->span, "'%s' runs over one index", ast->name.text);
    return true;
}

static Expr *check_reduce(Checker *c, const AstExpr *ast)
{
    const Symbol *mark = c->latest;
    bool indexing = c->indexing;
    ReductionId reduction;
    Domain domain;
    c->indexing = false;
    bool valid = find_reduction(c, ast, &reduction);
    valid &= check_domain(c, &ast->domain, &domain);
    Expr *body = check_expr(c, ast->args.items[0]);
    for (const Symbol *s = c->latest; valid && body && s != mark; s = s->previous)
        if (!s->read && (body->uses & USES_DATA))
            diag_warning(c->diag, s->name.span, "this %s does not depend on '%s'", ast->name.text,
                         s->name.text);
    scope_leave(c, mark);
    c->indexing = indexing;
    c->b.span = ast->span;
    return valid && body ? build_reduce(&c->b, reduction, domain, body) : NULL;
}

Expr *check_expr(Checker *c, const AstExpr *ast)
{
    c->b.span = ast->span;
    switch (ast->kind) {
    case AST_INTEGER:
        return build_integer(&c->b, ast->integer);
    case AST_REAL:
        return build_real(&c->b, ast->real);
    case AST_NAME:
        return check_name(c, ast);
    case AST_OPERATOR:
        return check_operator(c, ast);
    case AST_CALL:
        return check_call(c, ast);
    case AST_REDUCE:
        return check_reduce(c, ast);
    case AST_SELECT:
        break;
    }
    Expr **args = check_args(c, ast);
    return args ? build_select(&c->b, args[0], args[1], args[2]) : NULL;
}

Expr *check_constant(Checker *c, const AstExpr *ast, bool integer, const char *what)
{
    Expr *expr = check_expr(c, ast);
    if (expr && expr->uses)
        return diag_fail_null(c->diag, ast->span, "%s may use only dims and numbers", what);
    if (expr && integer && expr->type != FMT_I64)
        return diag_fail_null(
            c->diag, ast->span, "%s must be an integer%s", what,
            expr->kind == EXPR_CALL && expr->function == FN_DIV ? "; '//' divides integers" : "");
    return expr;
}

/* What the grammar's actions call. */
#include "einsum/syntax/ast.h"

void parse_error(Parse *parse, Span span, const char *message)
{
    if (++parse->errors <= MAX_SYNTAX_ERRORS)
        diag_error(parse->diag, span, "%s", message);
    else if (parse->errors == MAX_SYNTAX_ERRORS + 1)
        diag_note(parse->diag, NOWHERE, "more syntax errors follow");
}

AstList list_add(Parse *parse, AstList list, void *item)
{
    ARENA_PUSH(parse->arena, list.items, list.count, item);
    return list;
}

static int deeper(int depth, const AstExpr *expr)
{
    return expr && expr->depth > depth ? expr->depth : depth;
}

static int deeper_than_clauses(int depth, AstList clauses)
{
    for (int i = 0; i < clauses.count; i++) {
        const AstClause *clause = clauses.items[i];
        depth = deeper(deeper(deeper(depth, clause->expr), clause->range.lo), clause->range.hi);
    }
    return depth;
}

AstExpr *ast_expr(Parse *parse, AstExpr node)
{
    int depth =
        deeper_than_clauses(deeper_than_clauses(0, node.domain.binders), node.domain.guards);
    for (int i = 0; i < node.args.count; i++)
        depth = deeper(depth, node.args.items[i]);
    node.depth = depth + 1;
    if (depth == MAX_EXPR_DEPTH)
        parse_error(parse, node.span,
                    arena_printf(parse->arena,
                                 "this expression is nested more than %d deep; "
                                 "name a part of it with 'let'",
                                 MAX_EXPR_DEPTH));
    return arena_copy(parse->arena, &node, 1, sizeof node);
}

AstExpr *ast_operator(Parse *parse, Span span, FunctionId function, AstExpr *x, AstExpr *y)
{
    AstList args = list_add(parse, (AstList){0}, x);
    if (y)
        args = list_add(parse, args, y);
    return ast_expr(parse, (AstExpr){AST_OPERATOR, span, .args = args, .function = function});
}

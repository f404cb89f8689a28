/* Scalar expressions. Each gets a name of its own, so a shared one is computed once. */
#include "einsum/emit/emitter.h"
#include "einsum/ir/build.h"

/* An expression that already has a name, for as long as the scope is open. */
typedef struct NamedExpr {
    const Expr *expr;
    const char *name;
    int scope;
} NamedExpr;

const char *emit_expr_as(Emitter *e, const Expr *expr, FormatId format)
{
    if (expr->kind == EXPR_REAL) /* A literal is rounded only once. */
        return converted(e, real_literal(e, expr->real), FMT_F64, format);
    return converted(e, emit_expr(e, expr), expr->type, format);
}

/* The second operand is left alone if the first decides, so it may read what the first guards. */
static const char *emit_logic(Emitter *e, const Expr *call)
{
    const char *first = emit_expr_as(e, call->args[0], FMT_BOOL), *name = emit_fresh_name(e);
    emit_line(e, "bool %s = %s;", name, first);
    emit_open(e, "if (%s%s)", call->function == FN_OR ? "!" : "", name);
    emit_line(e, "%s = %s;", name, emit_expr_as(e, call->args[1], FMT_BOOL));
    emit_close(e);
    return name;
}

static const char *emit_call(Emitter *e, const Expr *call)
{
    if ((call->function == FN_AND || call->function == FN_OR) && call->args[1]->uses & USES_DATA)
        return emit_logic(e, call);
    FormatId type = call_operand_type(call);
    const char *x = emit_expr_as(e, call->args[0], type);
    const char *y = call->nargs == 2 ? emit_expr_as(e, call->args[1], type) : NULL;
    return emit_constant(e, call->type, function_call(e, call->function, type, x, y));
}

static const char *emit_select(Emitter *e, const Expr *select)
{
    const char *condition = emit_expr_as(e, select->args[0], FMT_BOOL);
    if (!expr_splits(select) || !(select->uses & (USES_DATA | USES_REDUCE))) {
        const char *then = emit_expr_as(e, select->args[1], select->type);
        const char *otherwise = emit_expr_as(e, select->args[2], select->type);
        return emit_constant(e, select->type,
                             emit_text(e, "%s ? %s : %s", condition, then, otherwise));
    }
    const char *name = emit_fresh_name(e);
    emit_line(e, "%s %s;", c_type(select->type), name);
    for (int side = 1; side <= 2; side++) {
        emit_open(e, "%s", side == 1 ? emit_text(e, "if (%s)", condition) : "else");
        emit_line(e, "%s = %s;", name, emit_expr_as(e, select->args[side], select->type));
        emit_close(e);
    }
    return name;
}

static const char *emit_unnamed(Emitter *e, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_INTEGER:
        return integer_literal(e, expr->integer);
    case EXPR_REAL:
        return emit_expr_as(e, expr, FMT_F32);
    case EXPR_DIM:
        return slot_value(e, SLOT_FIRST_DIM + expr->dim->id);
    case EXPR_INDEX:
        return index_name(e, expr->index);
    case EXPR_READ:
        return emit_read(e, expr);
    case EXPR_CALL:
        return emit_call(e, expr);
    case EXPR_CAST:
        return emit_constant(e, expr->type, emit_expr_as(e, expr->args[0], expr->format));
    case EXPR_SELECT:
        return emit_select(e, expr);
    case EXPR_REDUCE:
        break;
    }
    return emit_reduce(e, expr);
}

const char *emit_expr(Emitter *e, const Expr *expr)
{
    const NamedExpr *known = table_get_bytes(&e->named, &expr, sizeof expr);
    if (known && e->scopes[known->scope].open)
        return known->name;
    NamedExpr *named = ARENA_NEW(e->arena, NamedExpr);
    const char *name = emit_unnamed(e, expr);
    *named = (NamedExpr){expr, name, e->scope};
    *table_slot_bytes(e->arena, &e->named, &named->expr, sizeof expr) = named;
    return name;
}

/* Rewrites of expressions that keep their values. */
#include "einsum/ir/build.h"

/* A copy with other operands. */
static Expr *with_args(Builder *b, const Expr *expr, Expr *const *args)
{
    Expr *copy = arena_copy(b->arena, expr, 1, sizeof *expr);
    copy->args = arena_copy(b->arena, args, (size_t)expr->nargs, sizeof(Expr *));
    copy->uses = expr->kind == EXPR_READ ? USES_DATA : 0;
    for (int i = 0; i < expr->nargs; i++)
        copy->uses |= args[i]->uses;
    return copy;
}

Expr *build_at(Builder *b, Expr *expr, const Tensor *tensor, Expr *const *subscripts)
{
    INVARIANT(expr->kind != EXPR_REDUCE);
    for (int i = 0; expr->kind == EXPR_INDEX && i < tensor->rank; i++)
        if (expr->index == tensor->axes[i])
            return subscripts[i];
    Expr *args[MAX_RANK];
    for (int i = 0; i < expr->nargs; i++)
        args[i] = build_at(b, expr->args[i], tensor, subscripts);
    return expr->nargs ? with_args(b, expr, args) : expr;
}

static bool is_zero(const Expr *expr)
{
    return expr->kind == EXPR_REAL ? expr->real == 0 : expr->kind == EXPR_INTEGER && !expr->integer;
}

int expr_unmasked_side(const Expr *expr)
{
    return !expr_splits(expr) ? 0 : is_zero(expr->args[2]) ? 1 : is_zero(expr->args[1]) ? 2 : 0;
}

static void add_guard(Builder *b, Domain *domain, Expr *condition, int side)
{
    Expr *guard = side == 1 ? condition : build_call(b, FN_NOT, condition, NULL);
    for (int i = 0; i < domain->nguards; i++)
        if (expr_equal(domain->guards[i], guard))
            return;
    Expr **guards = ARENA_ARRAY(b->arena, Expr *, domain->nguards + 1);
    for (int i = 0; i < domain->nguards; i++)
        guards[i] = domain->guards[i];
    guards[domain->nguards++] = guard;
    domain->guards = guards;
}

static void guard_masked_let(Builder *b, Domain *domain, const Expr *read)
{
    const Tensor *tensor = read->tensor;
    const Expr *value = tensor->role == ROLE_LET ? tensor->definition->value : NULL;
    int side = value ? expr_unmasked_side(value) : 0;
    for (int i = 0; i < read->nargs; i++)
        side = read->args[i]->uses & USES_DATA ? 0 : side;
    if (side)
        add_guard(b, domain, build_at(b, value->args[0], tensor, read->args), side);
}

Expr *build_unmasked(Builder *b, Domain *domain, Expr *term)
{
    int side = expr_unmasked_side(term);
    if (side) {
        add_guard(b, domain, term->args[0], side);
        Expr *rest = build_unmasked(b, domain, term->args[side]);
        return rest->type == term->type ? rest : build_cast(b, term->type, rest);
    }
    if (term->kind == EXPR_READ)
        guard_masked_let(b, domain, term);
    else if (term->uses == USES_INDEX && expr_is_guard(term))
        add_guard(b, domain, term, 1);
    bool product = term->kind == EXPR_CALL && term->function == FN_MUL;
    if (!product && (term->kind != EXPR_CAST || term->format == FMT_E8M0))
        return term;
    Expr *args[2] = {0};
    for (int i = 0; i < term->nargs; i++)
        args[i] = build_unmasked(b, domain, term->args[i]);
    return args[0] == term->args[0] && (!product || args[1] == term->args[1])
               ? term
               : with_args(b, term, args);
}

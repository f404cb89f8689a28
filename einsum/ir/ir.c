/* Questions about the IR that need no sizes. */
#include "einsum/ir/ir.h"

#include <math.h>

const char *const role_names[] = {"input", "inout", "output", "let", "var"};
const char *const basis_names[] = {"exact", "sampled", "assumed", "least"};
const char *const precision_names[] = {NULL, "default", "tf32", "strict"};

int stmt_outer_indices(const Stmt *stmt, Index *indices[MAX_INDICES])
{
    const Stmt *loop = stmt->parent;
    if (!loop)
        return 0;
    int count = stmt_outer_indices(loop, indices);
    INVARIANT(count + loop->domain.nindices <= MAX_INDICES);
    for (int i = 0; i < loop->domain.nindices; i++)
        indices[count++] = loop->domain.indices[i];
    return count;
}

bool stmt_within(const Stmt *stmt, const Stmt *loop)
{
    while (stmt && stmt != loop)
        stmt = stmt->parent;
    return stmt != NULL;
}

int stmt_end(const Stmt *stmt)
{
    while (stmt->body.count)
        stmt = stmt->body.stmts[stmt->body.count - 1];
    return stmt->id + 1;
}

static bool call_is_index(const Expr *call)
{
    const Expr *x = call->args[0], *y = call->args[call->nargs - 1];
    switch (call->function) {
    case FN_ADD:
    case FN_SUB:
    case FN_NEG:
    case FN_MIN:
    case FN_MAX:
    case FN_ABS:
        return expr_is_index(x) && (x == y || expr_is_index(y));
    case FN_MUL:
        return (!x->uses && expr_is_index(y)) || (!y->uses && expr_is_index(x));
    case FN_FLOOR_DIV:
    case FN_MOD:
        return !y->uses && expr_is_index(x);
    default:
        return false;
    }
}

bool expr_is_index(const Expr *expr)
{
    if (expr->type != FMT_I64)
        return false;
    if (!expr->uses || expr->kind == EXPR_INDEX || expr->kind == EXPR_READ)
        return true;
    if (expr->kind == EXPR_SELECT)
        return expr_is_guard(expr->args[0]) && expr_is_index(expr->args[1]) &&
               expr_is_index(expr->args[2]);
    return expr->kind == EXPR_CALL && call_is_index(expr);
}

bool expr_is_guard(const Expr *expr)
{
    if (expr->type != FMT_BOOL)
        return false;
    if (!expr->uses || expr->kind == EXPR_READ)
        return true;
    if (expr->kind != EXPR_CALL || expr->function == FN_ISNAN)
        return false;
    bool (*valid)(const Expr *) =
        functions[expr->function].signature == SIG_LOGIC ? expr_is_guard : expr_is_index;
    return valid(expr->args[0]) && (expr->nargs == 1 || valid(expr->args[1]));
}

static bool reads_only_masks(const Expr *expr)
{
    if (!(expr->uses & USES_DATA))
        return true;
    bool only = expr->kind != EXPR_READ || tensor_is_mask(expr->tensor);
    for (int i = 0; only && i < expr->nargs; i++)
        only = reads_only_masks(expr->args[i]);
    return only;
}

bool expr_splits(const Expr *expr)
{
    return expr->kind == EXPR_SELECT && reads_only_masks(expr->args[0]) &&
           expr_is_guard(expr->args[0]);
}

static bool same_head(const Expr *a, const Expr *b)
{
    switch (a->kind) {
    case EXPR_INTEGER:
        return a->integer == b->integer;
    case EXPR_REAL:
        return a->real == b->real && signbit(a->real) == signbit(b->real);
    case EXPR_DIM:
        return a->dim == b->dim;
    case EXPR_INDEX:
        return a->index == b->index;
    case EXPR_READ:
        return a->tensor == b->tensor;
    case EXPR_CALL:
        return a->function == b->function;
    case EXPR_CAST:
        return a->format == b->format;
    case EXPR_SELECT:
        return true;
    case EXPR_REDUCE:
        break;
    }
    return false;
}

bool expr_equal(const Expr *a, const Expr *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->type != b->type || !same_head(a, b))
        return false;
    for (int i = 0; i < a->nargs; i++)
        if (!expr_equal(a->args[i], b->args[i]))
            return false;
    return true;
}

void expr_walk(const Expr *expr, ExprVisitor visit, void *context)
{
    if (!visit(expr, context))
        return;
    if (expr->kind == EXPR_REDUCE)
        domain_walk(expr->domain, visit, context);
    for (int i = 0; i < expr->nargs; i++)
        expr_walk(expr->args[i], visit, context);
}

void domain_walk(const Domain *domain, ExprVisitor visit, void *context)
{
    for (int i = 0; i < domain->nindices; i++) {
        expr_walk(domain->indices[i]->lo, visit, context);
        expr_walk(domain->indices[i]->hi, visit, context);
    }
    for (int i = 0; i < domain->nguards; i++)
        expr_walk(domain->guards[i], visit, context);
}

void stmt_walk(const Stmt *stmt, ExprVisitor visit, void *context)
{
    domain_walk(&stmt->domain, visit, context);
    if (!stmt->target)
        return;
    for (int i = 0; i < stmt->target->rank; i++)
        expr_walk(stmt->subscripts[i], visit, context);
    expr_walk(stmt->value, visit, context);
}

typedef struct IndexSearch {
    const Index *index;
    bool found;
} IndexSearch;

static bool find_index(const Expr *expr, void *context)
{
    IndexSearch *search = context;
    search->found |= expr->kind == EXPR_INDEX && expr->index == search->index;
    return !search->found && expr->uses & USES_INDEX;
}

bool expr_uses_index(const Expr *expr, const Index *index)
{
    IndexSearch search = {index, false};
    expr_walk(expr, find_index, &search);
    return search.found;
}

unsigned domain_uses(const Domain *domain)
{
    unsigned uses = 0;
    for (int i = 0; i < domain->nindices; i++)
        uses |= domain->indices[i]->lo->uses | domain->indices[i]->hi->uses;
    for (int i = 0; i < domain->nguards; i++)
        uses |= domain->guards[i]->uses;
    return uses;
}

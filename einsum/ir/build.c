#include "einsum/ir/build.h"

Builder build_kernel(Arena *arena, const char *name, Span span)
{
    Kernel *kernel = ARENA_NEW(arena, Kernel);
    kernel->name = name;
    kernel->span = span;
    return (Builder){.arena = arena, .kernel = kernel, .span = span};
}

Dim *build_dim(Builder *b, const char *name, Expr *value)
{
    Dim *dim = ARENA_NEW(b->arena, Dim);
    *dim = (Dim){name, b->span, b->kernel->ndims, value};
    ARENA_PUSH(b->arena, b->kernel->dims, b->kernel->ndims, dim);
    return dim;
}

Index *build_index(Builder *b, const char *name, Expr *lo, Expr *hi)
{
    Index *index = ARENA_NEW(b->arena, Index);
    *index = (Index){name, b->span, b->kernel->nindices, lo, hi};
    ARENA_PUSH(b->arena, b->kernel->indices, b->kernel->nindices, index);
    return index;
}

static Tensor *new_tensor(Builder *b, const char *name, Role role, FormatId format, int rank)
{
    INVARIANT(rank <= MAX_RANK);
    Tensor *tensor = ARENA_NEW(b->arena, Tensor);
    *tensor = (Tensor){.name = name,
                       .span = b->span,
                       .id = b->kernel->ntensors,
                       .role = role,
                       .format = format,
                       .rank = rank,
                       .axes = ARENA_ARRAY(b->arena, Index *, rank)};
    ARENA_PUSH(b->arena, b->kernel->tensors, b->kernel->ntensors, tensor);
    return tensor;
}

Tensor *build_external(Builder *b, const char *name, Role role, FormatId format, int rank,
                       Expr *const *shape)
{
    Tensor *tensor = new_tensor(b, name, role, format, rank);
    for (int i = 0; i < rank; i++)
        tensor->axes[i] = build_index(b, "i", build_integer(b, 0), shape[i]);
    return tensor;
}

void domain_add_index(Builder *b, Domain *domain, Index *index)
{
    ARENA_PUSH(b->arena, domain->indices, domain->nindices, index);
}

void domain_add_guard(Builder *b, Domain *domain, Expr *guard)
{
    ARENA_PUSH(b->arena, domain->guards, domain->nguards, guard);
}

static Expr *new_expr(Builder *b, ExprKind kind, FormatId type, int nargs, Expr *const *args)
{
    Expr *expr = ARENA_NEW(b->arena, Expr);
    *expr = (Expr){.kind = kind, .type = type, .nargs = nargs, .span = b->span};
    expr->args = arena_copy(b->arena, args, nargs, sizeof(Expr *));
    for (int i = 0; i < nargs; i++)
        expr->uses |= args[i]->uses;
    return expr;
}

Expr *build_integer(Builder *b, int64_t value)
{
    Expr *expr = new_expr(b, EXPR_INTEGER, FMT_I64, 0, NULL);
    expr->integer = value;
    return expr;
}

Expr *build_bool(Builder *b, bool value)
{
    Expr *expr = build_integer(b, value);
    expr->type = FMT_BOOL;
    return expr;
}

Expr *build_real(Builder *b, double value)
{
    Expr *expr = new_expr(b, EXPR_REAL, FMT_F32, 0, NULL);
    expr->real = value;
    return expr;
}

Expr *build_dim_use(Builder *b, const Dim *dim)
{
    Expr *expr = new_expr(b, EXPR_DIM, FMT_I64, 0, NULL);
    expr->dim = dim;
    return expr;
}

Expr *build_index_use(Builder *b, const Index *index)
{
    Expr *expr = new_expr(b, EXPR_INDEX, FMT_I64, 0, NULL);
    expr->index = index;
    expr->uses = USES_INDEX;
    return expr;
}

Expr *build_read(Builder *b, Tensor *tensor, Expr *const *subscripts)
{
    Expr *expr =
        new_expr(b, EXPR_READ, format_arithmetic(tensor->format), tensor->rank, subscripts);
    expr->tensor = tensor;
    expr->uses |= USES_DATA;
    return expr;
}

FormatId call_operand_type(const Expr *call)
{
    Signature signature = functions[call->function].signature;
    if (signature == SIG_LOGIC)
        return FMT_BOOL;
    FormatId type = signature == SIG_REAL ? FMT_F32 : FMT_I64;
    for (int i = 0; i < call->nargs; i++)
        type = type_common(type, call->args[i]->type);
    return type;
}

Expr *build_call(Builder *b, FunctionId function, Expr *x, Expr *y)
{
    const Function *row = &functions[function];
    INVARIANT(row->arity == (y ? 2 : 1));
    Expr *expr = new_expr(b, EXPR_CALL, FMT_BOOL, y ? 2 : 1, (Expr *[]){x, y});
    expr->function = function;
    if (row->signature != SIG_TEST)
        expr->type = call_operand_type(expr);
    return expr;
}

Expr *build_cast(Builder *b, FormatId format, Expr *x)
{
    Expr *expr = new_expr(b, EXPR_CAST, format_arithmetic(format), 1, &x);
    expr->format = format;
    return expr;
}

Expr *build_select(Builder *b, Expr *condition, Expr *then, Expr *otherwise)
{
    return new_expr(b, EXPR_SELECT, type_common(then->type, otherwise->type), 3,
                    (Expr *[]){condition, then, otherwise});
}

Expr *build_reduce(Builder *b, ReductionId reduction, Domain domain, Expr *body)
{
    if (reduction == RED_SUM)
        body = build_unmasked(b, &domain, body);
    FormatId type = type_common(body->type, FMT_I64);
    if (reduction == RED_ARGMAX || reduction == RED_ARGMIN)
        type = FMT_I64;
    if (reduction == RED_ANY || reduction == RED_ALL)
        type = FMT_BOOL;
    Expr *expr = new_expr(b, EXPR_REDUCE, type, 1, &body);
    expr->reduction = reduction;
    expr->domain = arena_copy(b->arena, &domain, 1, sizeof domain);
    expr->uses |= USES_REDUCE | domain_uses(&domain);
    return expr;
}

static Stmt *new_stmt(Builder *b, StmtKind kind, Domain domain)
{
    Stmt *stmt = ARENA_NEW(b->arena, Stmt);
    *stmt = (Stmt){.kind = kind,
                   .span = b->span,
                   .id = b->kernel->nstmts,
                   .parent = b->loop,
                   .domain = domain};
    Block *block = b->loop ? &b->loop->body : &b->kernel->body;
    ARENA_PUSH(b->arena, block->stmts, block->count, stmt);
    ARENA_PUSH(b->arena, b->kernel->stmts, b->kernel->nstmts, stmt);
    return stmt;
}

Stmt *build_assign(Builder *b, StmtKind kind, Domain domain, Tensor *target,
                   Expr *const *subscripts, Expr *value)
{
    Stmt *stmt = new_stmt(b, kind, domain);
    stmt->target = target;
    stmt->subscripts = arena_copy(b->arena, subscripts, target->rank, sizeof(Expr *));
    stmt->value = value;
    return stmt;
}

Tensor *build_local(Builder *b, const char *name, Role role, Domain domain, Expr *value)
{
    Tensor *tensor = new_tensor(b, name, role, value->type, domain.nindices);
    Expr *subscripts[MAX_RANK];
    for (int i = 0; i < tensor->rank; i++) {
        tensor->axes[i] = domain.indices[i];
        subscripts[i] = build_index_use(b, domain.indices[i]);
    }
    tensor->definition = build_assign(b, STMT_ASSIGN, domain, tensor, subscripts, value);
    return tensor;
}

Stmt *build_intrinsic(Builder *b, IntrinsicId intrinsic, Tensor *const *operands, Expr *length,
                      const char *const *names)
{
    const Intrinsic *row = &intrinsics[intrinsic];
    const Tensor *first = operands[0];
    Stmt *stmt = new_stmt(b, STMT_INTRINSIC, (Domain){0});
    stmt->intrinsic = intrinsic;
    FormatId type = row->positions ? format_arithmetic(first->format) : FMT_F32;
    for (int i = 0; i < row->noperands; i++) {
        stmt->operands[i] = operands[i];
        type = type_common(type, format_arithmetic(operands[i]->format));
    }
    for (int i = 0; i < row->nresults; i++) {
        bool positions = row->positions && i == row->nresults - 1;
        Tensor *result = new_tensor(b, names[i], ROLE_LET, positions ? FMT_I64 : type, first->rank);
        for (int a = 0; a < first->rank; a++) {
            const Index *axis = first->axes[a];
            Expr *hi = length && a == first->rank - 1 ? length : axis->hi;
            result->axes[a] = build_index(b, axis->name, axis->lo, hi);
        }
        if (positions) {
            result->least = build_integer(b, 0);
            result->limit = first->axes[first->rank - 1]->hi;
            result->distinct = DISTINCT_ROW;
        }
        result->definition = stmt;
        stmt->results[i] = result;
    }
    return stmt;
}

Stmt *build_loop_begin(Builder *b, StmtKind kind, Domain domain)
{
    b->loop = new_stmt(b, kind, domain);
    return b->loop;
}

void build_loop_end(Builder *b)
{
    b->loop = b->loop->parent;
}

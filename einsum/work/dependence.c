#include "einsum/work/dependence.h"

#include "einsum/support/integer.h"

static void key_add(Key *key, int slot, int64_t grain)
{
    key->grain[slot] = key->mask >> slot & 1 ? integer_gcd(key->grain[slot], grain) : grain;
    key->mask |= 1U << slot;
}

void key_join(Key *key, const Key *other)
{
    for (uint32_t rest = other->mask; rest; rest &= rest - 1)
        key_add(key, __builtin_ctz(rest), other->grain[__builtin_ctz(rest)]);
}

bool key_coarser(const Key *a, const Key *b)
{
    if (a->mask & ~b->mask)
        return false;
    bool strictly = a->mask != b->mask;
    for (uint32_t rest = a->mask; rest; rest &= rest - 1) {
        int slot = __builtin_ctz(rest);
        if (a->grain[slot] < b->grain[slot])
            return false;
        strictly |= a->grain[slot] > b->grain[slot];
    }
    return strictly;
}

FormatId format_wider(FormatId a, FormatId b)
{
    return a == ANY_FORMAT ? b : b == ANY_FORMAT || a > b ? a : b;
}

int dependence_writes_before(const Dependence *deps, const Tensor *tensor, const Stmt *stmt)
{
    const int *ids = deps->writers[tensor->id];
    int lo = 0, hi = deps->nwriters[tensor->id];
    while (lo < hi) {
        int middle = lo + (hi - lo) / 2;
        if (ids[middle] < stmt->id)
            lo = middle + 1;
        else
            hi = middle;
    }
    return lo;
}

const Stmt *dependence_writer_within(const Dependence *deps, const Tensor *tensor, const Stmt *loop)
{
    const int *ids = deps->writers[tensor->id];
    int lo = dependence_writes_before(deps, tensor, loop);
    const Stmt *writer =
        lo < deps->nwriters[tensor->id] ? deps->sizes->kernel->stmts[ids[lo]] : NULL;
    return stmt_within(writer, loop) ? writer : NULL;
}

/* Joins what expr // grain changes with. */
static void key_of_quotient(const Dependence *deps, const Stmt *stmt, const Expr *expr,
                            int64_t grain, Key *key)
{
    int64_t product;
    if (expr->kind == EXPR_INDEX)
        key_add(key, deps->slots[expr->index->id], grain);
    else if (expr->kind == EXPR_CALL && expr->function == FN_FLOOR_DIV && expr->type == FMT_I64 &&
             !expr->args[1]->uses &&
             !__builtin_mul_overflow(grain, sizes_integer(deps->sizes, expr->args[1]), &product) &&
             product > 0 && product <= LARGEST_SIZE)
        key_of_quotient(deps, stmt, expr->args[0], product, key);
    else
        for (int i = 0; expr->kind == EXPR_CALL && i < expr->nargs; i++)
            dependence_key(deps, stmt, expr->args[i], key);
    if (expr->kind != EXPR_INDEX && expr->kind != EXPR_CALL)
        dependence_key(deps, stmt, expr, key);
}

static void key_of_read(const Dependence *deps, const Stmt *stmt, const Expr *read, Key *key)
{
    const Tensor *tensor = read->tensor;
    const Key *known = deps->keys[tensor->id];
    Index *outer[MAX_INDICES];
    int nouter = tensor->definition ? stmt_outer_indices(tensor->definition, outer) : 0;
    for (int slot = 0; slot < nouter + tensor->rank; slot++) {
        if (known && !(known->mask >> slot & 1))
            continue;
        int64_t grain = known ? known->grain[slot] : 1;
        if (slot < nouter)
            key_add(key, slot, grain);
        else
            key_of_quotient(deps, stmt, read->args[slot - nouter], grain, key);
    }
    if (tensor->role == ROLE_INPUT || tensor->role == ROLE_LET)
        return;
    for (const Stmt *loop = stmt->parent; loop; loop = loop->parent)
        if (loop->kind == STMT_SCAN && dependence_writer_within(deps, tensor, loop))
            key_add(key, deps->slots[loop->domain.indices[0]->id], 1);
}

static void key_of_reduce(const Dependence *deps, const Stmt *stmt, const Expr *reduce, Key *key)
{
    const Domain *domain = reduce->domain;
    Key inner;
    inner.mask = 0;
    dependence_key(deps, stmt, reduce->args[0], &inner);
    for (int i = 0; i < domain->nindices; i++) {
        dependence_key(deps, stmt, domain->indices[i]->lo, &inner);
        dependence_key(deps, stmt, domain->indices[i]->hi, &inner);
    }
    for (int i = 0; i < domain->nguards; i++)
        dependence_key(deps, stmt, domain->guards[i], &inner);
    for (int i = 0; i < domain->nindices; i++)
        inner.mask &= ~(1U << deps->slots[domain->indices[i]->id]);
    key_join(key, &inner);
}

void dependence_key(const Dependence *deps, const Stmt *stmt, const Expr *expr, Key *key)
{
    if (!expr->uses)
        return;
    if (expr->kind == EXPR_READ)
        key_of_read(deps, stmt, expr, key);
    else if (expr->kind == EXPR_REDUCE)
        key_of_reduce(deps, stmt, expr, key);
    else if (expr->kind == EXPR_INDEX || expr->kind == EXPR_CALL)
        key_of_quotient(deps, stmt, expr, 1, key);
    else
        for (int i = 0; i < expr->nargs; i++)
            dependence_key(deps, stmt, expr->args[i], key);
}

/* A product or quotient with a scale factor keeps the format of what is scaled. */
static FormatId format_of_scaling(const Dependence *deps, const Stmt *stmt, const Expr *call)
{
    Key keys[2];
    for (int i = 0; i < 2; i++) {
        keys[i].mask = 0;
        dependence_key(deps, stmt, call->args[i], &keys[i]);
    }
    for (int scale = 1; scale >= (call->function == FN_DIV); scale--) {
        const Expr *factor = call->args[scale];
        if (factor->type == FMT_BOOL || !factor->uses || key_coarser(&keys[scale], &keys[!scale]))
            return dependence_format(deps, stmt, call->args[!scale]);
    }
    return call->type;
}

/* 8-bit integers keep their format past a zero point, which kernels apply to the sum instead. */
static FormatId format_of_offset(const Dependence *deps, const Stmt *stmt, const Expr *call)
{
    FormatId format = dependence_format(deps, stmt, call->args[0]);
    return format == FMT_I8 || format == FMT_U8 ? format_of_scaling(deps, stmt, call) : call->type;
}

/* x & 15 is a packed integer of 4 bits. */
static FormatId format_of_bits(const Expr *call)
{
    const Expr *bits = call->args[1];
    bool narrow = bits->kind == EXPR_INTEGER && bits->integer >= 0 && bits->integer <= UINT8_MAX;
    return narrow ? FMT_U8 : call->type;
}

static FormatId format_of_call(const Dependence *deps, const Stmt *stmt, const Expr *call)
{
    switch (call->function) {
    case FN_BLOCK_SCALE:
    case FN_NEG:
    case FN_ABS:
    case FN_RELU:
        return dependence_format(deps, stmt, call->args[0]);
    case FN_MIN:
    case FN_MAX:
        return format_wider(dependence_format(deps, stmt, call->args[0]),
                            dependence_format(deps, stmt, call->args[1]));
    case FN_MUL:
    case FN_DIV:
        return format_of_scaling(deps, stmt, call);
    case FN_SUB:
        return format_of_offset(deps, stmt, call);
    case FN_BIT_AND:
        return format_of_bits(call);
    default:
        return call->type;
    }
}

FormatId dependence_format(const Dependence *deps, const Stmt *stmt, const Expr *expr)
{
    if (!expr->uses || expr->type == FMT_BOOL)
        return ANY_FORMAT;
    switch (expr->kind) {
    case EXPR_READ:
        return deps->formats[expr->tensor->id];
    case EXPR_CALL:
        return format_of_call(deps, stmt, expr);
    case EXPR_CAST: {
        FormatId inner = dependence_format(deps, stmt, expr->args[0]);
        return format_wider(inner, expr->format) == expr->format ? inner : expr->format;
    }
    case EXPR_SELECT:
        return format_wider(dependence_format(deps, stmt, expr->args[1]),
                            dependence_format(deps, stmt, expr->args[2]));
    case EXPR_REDUCE:
        if (expr->reduction == RED_MAX || expr->reduction == RED_MIN)
            return dependence_format(deps, stmt, expr->args[0]);
        return expr->type;
    default:
        return expr->type;
    }
}

typedef struct WideSearch {
    const Dependence *deps;
    bool found;
} WideSearch;

static bool find_f64(const Expr *expr, void *context)
{
    WideSearch *search = context;
    search->found |= expr->kind == EXPR_READ && !tensor_is_scalar(expr->tensor) &&
                     search->deps->formats[expr->tensor->id] == FMT_F64;
    return !search->found && expr->uses & USES_DATA;
}

FormatId dependence_needed_format(const Dependence *deps, const Stmt *stmt, FormatId format)
{
    WideSearch search = {deps, false};
    if (format == FMT_F64 && deps->needs_f64)
        stmt_walk(stmt, find_f64, &search);
    return format == FMT_F64 && !search.found ? FMT_F32 : format;
}

FormatId tensor_stored_format(const Tensor *tensor)
{
    const Expr *value = tensor->role == ROLE_LET ? tensor->definition->value : NULL;
    return value && value->kind == EXPR_CAST ? value->format : tensor->format;
}

static void number_slots(Dependence *deps, const Expr *expr, int depth)
{
    if (!(expr->uses & USES_REDUCE))
        return;
    for (int i = 0; expr->kind == EXPR_REDUCE && i < expr->domain->nindices; i++)
        deps->slots[expr->domain->indices[i]->id] = depth++;
    INVARIANT(depth <= MAX_INDICES);
    for (int i = 0; i < expr->nargs; i++)
        number_slots(deps, expr->args[i], depth);
}

static void analyse_assignment(Arena *arena, Dependence *deps, const Stmt *stmt)
{
    const Tensor *target = stmt->target;
    if (!tensor_is_local(target))
        return;
    FormatId format =
        stmt->kind == STMT_ADD ? target->format : dependence_format(deps, stmt, stmt->value);
    format = dependence_needed_format(deps, stmt, format);
    deps->formats[target->id] =
        target->definition == stmt ? format : format_wider(format, deps->formats[target->id]);
    if (target->role == ROLE_LET) {
        Key *key = ARENA_NEW(arena, Key);
        dependence_key(deps, stmt, stmt->value, key);
        deps->keys[target->id] = key;
    }
}

Dependence *dependence_new(Arena *arena, const Sizes *sizes)
{
    const Kernel *kernel = sizes->kernel;
    Dependence *deps = ARENA_NEW(arena, Dependence);
    *deps = (Dependence){arena,
                         sizes,
                         ARENA_ARRAY(arena, int, kernel->nindices),
                         ARENA_ARRAY(arena, Key *, kernel->ntensors),
                         ARENA_ARRAY(arena, FormatId, kernel->ntensors),
                         ARENA_ARRAY(arena, int *, kernel->ntensors),
                         ARENA_ARRAY(arena, int, kernel->ntensors),
                         .formulas = ARENA_NEW(arena, Formulas *)};
    for (int i = 0; i < kernel->ntensors; i++) {
        const Tensor *tensor = kernel->tensors[i];
        deps->formats[i] = tensor->format;
        deps->needs_f64 |= tensor->format == FMT_F64 &&
                           (tensor->role == ROLE_OUTPUT || tensor->role == ROLE_INOUT);
    }
    for (int i = 0; i < kernel->nstmts; i++) {
        const Tensor *target = kernel->stmts[i]->target;
        if (target)
            ARENA_PUSH(arena, deps->writers[target->id], deps->nwriters[target->id], i);
    }
    for (int i = 0; i < kernel->nstmts; i++) {
        const Stmt *stmt = kernel->stmts[i];
        Index *outer[MAX_INDICES];
        int depth = stmt_outer_indices(stmt, outer);
        for (int j = 0; j < stmt->domain.nindices; j++)
            deps->slots[stmt->domain.indices[j]->id] = depth++;
        INVARIANT(depth <= MAX_INDICES);
        if (stmt->target) {
            number_slots(deps, stmt->value, depth);
            analyse_assignment(arena, deps, stmt);
        } else if (stmt->kind == STMT_INTRINSIC && intrinsics[stmt->intrinsic].positions) {
            deps->formats[stmt->results[0]->id] = deps->formats[stmt->operands[0]->id];
        } else if (stmt->kind == STMT_INTRINSIC &&
                   deps->formats[stmt->operands[0]->id] != FMT_F64) {
            deps->formats[stmt->results[0]->id] = deps->formats[stmt->results[1]->id] = FMT_F32;
        }
    }
    return deps;
}

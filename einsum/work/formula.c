/* Hashes the formula of a value, through the lets that it reads, and collects its arguments. */
#include "einsum/work/formula.h"

#include <stdlib.h>
#include <string.h>

/* Beyond these a formula takes the indices themselves as its arguments. */
enum { MOST_ARGUMENTS = 10, LARGEST_ARGUMENT = 2048 };

struct Formulas {
    int nready;           /* The tensors before this one have their formulas. */
    Formula *lets;        /* By Tensor.id, over the let's axes and the loops around it. */
    Symmetry *symmetries; /* By Tensor.id. */
    signed char *repeats; /* By Tensor.id: 1 if its values repeat, -1 if not, 0 if not asked yet. */
};

static Formulas *formulas_of(const Dependence *deps)
{
    if (!*deps->formulas) {
        int count = deps->sizes->kernel->ntensors;
        *deps->formulas = ARENA_NEW(deps->arena, Formulas);
        (*deps->formulas)->lets = ARENA_ARRAY(deps->arena, Formula, count);
        (*deps->formulas)->symmetries = ARENA_ARRAY(deps->arena, Symmetry, count);
        (*deps->formulas)->repeats = ARENA_ARRAY(deps->arena, signed char, count);
    }
    return *deps->formulas;
}

static int compare_integers(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

const Values *listed_values(const Dependence *deps, const Tensor *tensor)
{
    const Values *values = tensor->values;
    if (!values && deps->fixed)
        values = deps->fixed[tensor->id].values;
    if (!values || values->basis != BASIS_EXACT || values->runs || !values->data ||
        (tensor->role == ROLE_LET ? tensor->definition->parent != NULL
                                  : tensor->role != ROLE_INPUT))
        return NULL;
    return values;
}

static bool has_repeats(const Dependence *deps, const Tensor *tensor, const Values *values)
{
    signed char *repeats = &formulas_of(deps)->repeats[tensor->id];
    if (!*repeats) {
        Arena *scratch = arena_new();
        int64_t *sorted = arena_copy(scratch, values->data, (size_t)values->count, sizeof(int64_t));
        qsort(sorted, (size_t)values->count, sizeof *sorted, compare_integers);
        *repeats = -1;
        for (int64_t i = 1; i < values->count; i++)
            *repeats = (signed char)(sorted[i] == sorted[i - 1] ? 1 : *repeats);
        arena_free(scratch);
    }
    return *repeats > 0;
}

static bool is_linear(const Expr *expr)
{
    return expr->kind == EXPR_INDEX ||
           (expr->kind == EXPR_CALL && (expr->function == FN_ADD || expr->function == FN_SUB ||
                                        expr->function == FN_MUL || expr->function == FN_NEG));
}

/* A list must have repeats, unless what is around it merges values, as a select or % may. */
static bool is_fixed(const Dependence *deps, const Tensor *tensor, bool merges)
{
    if (tensor_is_mask(tensor))
        return tensor->values->data && tensor->role == ROLE_LET && !tensor->definition->parent;
    const Values *list = listed_values(deps, tensor);
    return list && (merges || has_repeats(deps, tensor, list));
}

/* What an expression must keep to. */
typedef struct Limits {
    uint32_t slots; /* It uses none of them. */
    int nodes;
} Limits;

/* The test of a select is taken for each term of a sum, so it may use the summed indices, though
 * not to look into a list: what codes pick from a table is data. */
static bool keeps_to(const FormulaWalk *w, const Expr *expr, Limits *limits, bool merges,
                     bool in_test)
{
    if (--limits->nodes < 0 ||
        (expr->kind == EXPR_READ && !is_fixed(w->deps, expr->tensor, merges)))
        return false;
    merges |= !is_linear(expr);
    in_test &= expr->kind != EXPR_READ || tensor_is_mask(expr->tensor);
    if (expr->kind == EXPR_INDEX)
        return !((limits->slots & ~(in_test ? w->summed : 0)) >> w->deps->slots[expr->index->id] &
                 1);
    for (int i = 0; i < expr->nargs; i++)
        if (!keeps_to(w, expr->args[i], limits, merges,
                      in_test || (expr->kind == EXPR_SELECT && !i)))
            return false;
    return true;
}

bool formula_may_test(const FormulaWalk *w, const Expr *test)
{
    return keeps_to(w, test, &(Limits){w->bound, LARGEST_ARGUMENT}, false, true);
}

static bool uses_none_of(const FormulaWalk *w, const Expr *expr, uint32_t slots)
{
    return (expr->kind == EXPR_INDEX || (!w->only_indices && expr->type == FMT_I64)) &&
           keeps_to(w, expr, &(Limits){slots, LARGEST_ARGUMENT}, false, false) &&
           expr_is_index(expr);
}

static bool may_be_argument(const FormulaWalk *w, const Expr *expr)
{
    return uses_none_of(w, expr, w->bound);
}

/* 0 for an argument that is new. */
static uint64_t hash_argument(FormulaWalk *w, Expr *expr)
{
    for (int i = 0; expr->uses && i < w->nargs; i++)
        if (arguments_equal(w->deps, w->args[i], expr))
            return hash_mix(EXPR_INDEX, (uint64_t)i);
    if (w->nargs == (w->only_indices ? MAX_INDICES : MOST_ARGUMENTS))
        w->overflowed = true;
    else
        w->args[w->nargs++] = expr;
    return 0;
}

static uint64_t hash_expr(FormulaWalk *w, Expr *expr);

/* A read at new arguments has the hash of what it reads, so a copy changes no formula. */
uint64_t formula_hash_subscript(FormulaWalk *w, uint64_t hash, int position, Expr *expr)
{
    uint64_t own = !expr->uses && !w->only_indices ? hash_argument(w, expr) : hash_expr(w, expr);
    return own ? hash_mix(hash_mix(hash, (uint64_t)position), own) : hash;
}

static uint64_t hash_of_state(const FormulaWalk *w, const Tensor *tensor)
{
    return hash_mix(hash_mix(EXPR_READ, (uint64_t)tensor->id),
                    (uint64_t)dependence_writes_before(w->deps, tensor, w->stmt));
}

/* Of subscripts that may be exchanged, those that are bound come last. */
static void order_subscripts(const FormulaWalk *w, const Symmetry *symmetry, Expr **subscripts)
{
    int excess = 0;
    for (int i = 0; i < symmetry->count; i++)
        excess += may_be_argument(w, subscripts[symmetry->axes[i][1]]) -
                  may_be_argument(w, subscripts[symmetry->axes[i][0]]);
    for (int i = 0; excess > 0 && i < symmetry->count; i++) {
        Expr *first = subscripts[symmetry->axes[i][0]];
        subscripts[symmetry->axes[i][0]] = subscripts[symmetry->axes[i][1]];
        subscripts[symmetry->axes[i][1]] = first;
    }
}

/* If the read is of a let that copies pieces, and is known to fall in one: the read that it copies.
 */
static Expr *copied_read(FormulaWalk *w, const Expr *read)
{
    if (!formulas_of(w->deps)->lets[read->tensor->id].args)
        return NULL;
    Expr *value = read->tensor->definition->value;
    if (value->kind != EXPR_SELECT || value->uses & USES_REDUCE)
        return NULL;
    value = premise_decide(w, build_at(w->builder, value, read->tensor, read->args));
    bool lasts = value->kind == EXPR_READ &&
                 (value->tensor->role == ROLE_LET || value->tensor->role == ROLE_INPUT);
    return lasts ? value : NULL;
}

static uint64_t hash_read(FormulaWalk *w, const Expr *read)
{
    for (const Expr *copied; (copied = copied_read(w, read));)
        read = copied;
    const Tensor *tensor = read->tensor;
    const Formula *let = &formulas_of(w->deps)->lets[tensor->id];
    uint64_t hash = let->hash;
    Expr *at[MAX_RANK] = {0};
    for (int i = 0; i < read->nargs; i++)
        at[i] = read->args[i];
    order_subscripts(w, &formulas_of(w->deps)->symmetries[tensor->id], at);
    for (int i = 0; i < let->nargs; i++)
        hash = formula_hash_subscript(w, hash, i, build_at(w->builder, let->args[i], tensor, at));
    if (let->args)
        return hash;
    hash = hash_of_state(w, tensor);
    for (int i = 0; i < read->nargs; i++)
        hash = formula_hash_subscript(w, hash, i, read->args[i]);
    if (tensor->role == ROLE_INPUT)
        return hash;

    /* The writes so far depend on some of the loops around. */
    int position = read->nargs;
    for (const Stmt *loop = w->stmt->parent; loop; loop = loop->parent) {
        bool written = dependence_writer_within(w->deps, tensor, loop);
        if (!stmt_within(tensor->definition, loop) && !(written && loop->kind == STMT_SCAN))
            continue;
        for (int i = 0; i < loop->domain.nindices; i++)
            hash = formula_hash_subscript(w, hash, position++,
                                          build_index_use(w->builder, loop->domain.indices[i]));
    }
    return hash;
}

static uint64_t hash_reduce(FormulaWalk *w, const Expr *reduce)
{
    const Domain *domain = reduce->domain;
    uint32_t outer = w->bound;
    uint64_t hash = hash_mix(EXPR_REDUCE, reduce->reduction);
    for (int i = 0; i < domain->nindices; i++) {
        hash = hash_mix(hash, hash_expr(w, domain->indices[i]->lo));
        hash = hash_mix(hash, hash_expr(w, domain->indices[i]->hi));
        w->bound |= 1U << w->deps->slots[domain->indices[i]->id];
    }
    for (int i = 0; i < domain->nguards; i++)
        hash = hash_mix(hash, hash_expr(w, domain->guards[i]));
    const Premise *holds = w->holds;
    for (int i = 0; i < domain->nguards; i++)
        w->holds = premise_add(w->deps->arena, w->holds, domain->guards[i], true);
    hash = hash_mix(hash, hash_expr(w, reduce->args[0]));
    w->holds = holds;
    w->bound = outer;
    return hash;
}

/* True for an index expression in summed indices alone that may take a value twice. */
static bool is_summand(FormulaWalk *w, const Expr *expr)
{
    if (!w->summed || expr->type != FMT_I64 || is_linear(expr) || w->nsummands == MOST_SUMMANDS)
        return false;
    return uses_none_of(w, expr, ~w->summed);
}

static uint64_t hash_summand(FormulaWalk *w, Expr *expr)
{
    uint32_t summed = w->summed;
    w->summands[w->nsummands++] = expr;
    w->summed = 0;
    uint64_t hash = hash_expr(w, expr);
    w->summed = summed;
    return hash;
}

/* The sums that a test compares are no arguments, or x > 2 and x + 1 < 7 would make two. */
static uint64_t hash_compared(FormulaWalk *w, Expr *expr)
{
    if (expr->kind != EXPR_CALL || expr->type != FMT_I64 || !expr->uses || !is_linear(expr))
        return hash_expr(w, expr);
    uint64_t hash = hash_mix(EXPR_CALL, expr->function);
    for (int i = 0; i < expr->nargs; i++)
        hash = hash_mix(hash, hash_compared(w, expr->args[i]));
    return hash;
}

/* Stands for the first thing that an expression reads, and so orders the operands of + and *. */
static uint64_t leading_hash(const FormulaWalk *w, const Expr *expr)
{
    for (int i = 0; expr->kind != EXPR_READ && i < expr->nargs; i++) {
        const Expr *arg = expr->args[expr->kind == EXPR_SELECT ? (i + 1) % 3 : i];
        if (arg->uses & USES_DATA)
            return leading_hash(w, arg);
    }
    if (expr->kind != EXPR_READ)
        return 0;
    const Formula *let = &formulas_of(w->deps)->lets[expr->tensor->id];
    return let->args ? let->hash : hash_of_state(w, expr->tensor);
}

static uint64_t hash_expr(FormulaWalk *w, Expr *expr)
{
    uint64_t hash = 0;
    expr = premise_decide(w, expr);
    if (!expr->uses) {
        double value = sizes_real(w->deps->sizes, expr);
        memcpy(&hash, &value, sizeof hash);
        return hash_mix(EXPR_REAL, hash ^ hash >> 32);
    }
    if (may_be_argument(w, expr))
        return hash_argument(w, expr);
    if (is_summand(w, expr))
        return hash_summand(w, expr);
    if (expr->kind == EXPR_INDEX) {
        w->direct |= w->summed & 1U << w->deps->slots[expr->index->id];
        uint32_t outer = w->bound & ((1U << w->deps->slots[expr->index->id]) - 1);
        return hash_mix(EXPR_DIM, (uint64_t)__builtin_popcount(outer));
    }
    if (expr->kind == EXPR_READ)
        return hash_read(w, expr);
    if (expr->kind == EXPR_REDUCE)
        return hash_reduce(w, expr);
    if (expr->kind == EXPR_SELECT && !w->only_indices && !w->in_choice &&
        pieces_hash(w, expr, &hash))
        return hash;
    hash = hash_mix(expr->kind, expr->kind == EXPR_CALL   ? expr->function
                                : expr->kind == EXPR_CAST ? expr->format
                                                          : 0);
    bool exchanges = expr->kind == EXPR_CALL &&
                     (expr->function == FN_ADD || expr->function == FN_MUL) &&
                     leading_hash(w, expr->args[0]) > leading_hash(w, expr->args[1]);
    for (int i = 0; i < expr->nargs; i++)
        hash = hash_mix(hash, (expr->type == FMT_BOOL ? hash_compared
                                                      : hash_expr)(w, expr->args[i ^ exchanges]));
    return hash;
}

Formula formula_walk(const Dependence *deps, const Stmt *stmt, const Premise *holds,
                     const Expr *expr, uint32_t summed)
{
    Builder builder = {.arena = deps->arena};
    FormulaWalk start = {deps, stmt, &builder, holds, .bound = summed, .summed = summed}, w = start;
    uint64_t hash = hash_expr(&w, (Expr *)expr);
    if (w.overflowed) {
        w = start;
        w.only_indices = true;
        hash = hash_expr(&w, (Expr *)expr);
    }
    return (Formula){hash,
                     w.nargs,
                     arena_copy(deps->arena, w.args, (size_t)w.nargs + !w.nargs, sizeof(Expr *)),
                     w.nsummands,
                     arena_copy(deps->arena, w.summands, (size_t)w.nsummands, sizeof(Expr *)),
                     .direct = w.direct};
}

/* Moves the walk to the statement in which the rest stands, and adds the masks to its premises. */
static const Expr *without_mask(FormulaWalk *w, const Expr *factor)
{
    const Expr *copied = factor->kind == EXPR_READ ? copied_read(w, factor) : NULL;
    if (copied)
        return without_mask(w, copied);
    const Tensor *let =
        factor->kind == EXPR_READ && factor->tensor->role == ROLE_LET ? factor->tensor : NULL;
    const Expr *select = let && let->definition->target ? let->definition->value : factor;
    int side = expr_unmasked_side(select);
    if (!side || (let && select->args[side]->uses & USES_REDUCE))
        return factor;
    w->stmt = let ? let->definition : w->stmt;
    select = let ? build_at(w->builder, (Expr *)select, let, factor->args) : select;
    w->holds = premise_add(w->deps->arena, w->holds, select->args[0], side == 1);
    return without_mask(w, select->args[side]);
}

const Expr *factor_without_mask(const Dependence *deps, const Stmt *stmt, const Expr *factor)
{
    Builder builder = {.arena = deps->arena};
    return without_mask(&(FormulaWalk){deps, stmt, .builder = &builder}, factor);
}

static const Expr *without_casts_or_masks(const Expr *expr)
{
    int side = expr_unmasked_side(expr);
    return side || expr->kind == EXPR_CAST ? without_casts_or_masks(expr->args[side]) : expr;
}

/* True if exchanging the axes turns each guard into one of the guards. */
static bool keeps_guards(const Dependence *deps, const Tensor *let, const Symmetry *symmetry,
                         const Domain *domain)
{
    Builder builder = {.arena = deps->arena};
    Expr *at[MAX_RANK];
    for (int i = 0; i < let->rank; i++)
        at[i] = build_index_use(&builder, let->axes[i]);
    for (int i = 0; i < 2 * symmetry->count; i++)
        at[symmetry->axes[i / 2][i % 2]] =
            build_index_use(&builder, let->axes[symmetry->axes[i / 2][!(i % 2)]]);
    bool found = true;
    for (int i = 0; found && i < domain->nguards; i++) {
        const Expr *exchanged = build_at(&builder, domain->guards[i], let, at);
        found = false;
        for (int j = 0; j < domain->nguards; j++)
            found |= expr_equal(exchanged, domain->guards[j]);
    }
    return found;
}

/* A sum of a product whose two factors have one formula, as in a @ a.T, is symmetric. */
static Symmetry symmetry_of(const Dependence *deps, const Stmt *definition)
{
    const Expr *sum = without_casts_or_masks(definition->value);
    const Expr *product = sum->kind == EXPR_REDUCE ? sum->args[0] : sum;
    if (sum == product || product->kind != EXPR_CALL || product->function != FN_MUL)
        return (Symmetry){0};
    const FormulaWalk w = {deps, .stmt = definition};
    if (leading_hash(&w, product->args[0]) != leading_hash(&w, product->args[1]))
        return (Symmetry){0};
    uint32_t summed = 0;
    for (int i = 0; i < sum->domain->nindices; i++)
        summed |= 1U << deps->slots[sum->domain->indices[i]->id];
    Formula a = formula_walk(deps, definition, NULL, product->args[0], summed);
    Formula b = formula_walk(deps, definition, NULL, product->args[1], summed);
    Symmetry symmetry = symmetry_between(definition->target, a, b);
    return keeps_guards(deps, definition->target, &symmetry, sum->domain) ? symmetry
                                                                          : (Symmetry){0};
}

static bool find_unknown(const Expr *expr, void *found)
{
    *(bool *)found |= expr->kind == EXPR_READ && !expr->tensor->values;
    return !*(bool *)found && expr->uses & USES_DATA;
}

/* A mask that is made from other masks and from lists repeats where they do. */
static bool has_formula(const Tensor *tensor)
{
    if (tensor->role != ROLE_LET || !tensor->definition->target)
        return false;
    const Expr *value = tensor->definition->value;
    bool unknown = !tensor_is_mask(tensor) || !(value->uses & (USES_DATA | USES_REDUCE));
    if (!unknown)
        expr_walk(value, find_unknown, &unknown);
    return !tensor->values || !unknown;
}

Formula formula_of(const Dependence *deps, const Stmt *stmt, const Expr *expr, uint32_t summed)
{
    Formulas *known = formulas_of(deps);
    const Kernel *kernel = deps->sizes->kernel;
    for (; known->nready < kernel->ntensors; known->nready++) {
        const Tensor *tensor = kernel->tensors[known->nready];
        const Stmt *definition = tensor->definition;
        if (definition && definition->id >= stmt->id)
            break;
        if (!definition || !has_formula(tensor))
            continue;
        known->lets[tensor->id] = formula_walk(deps, definition, NULL, definition->value, 0);
        known->symmetries[tensor->id] = symmetry_of(deps, definition);
    }
    FormulaWalk w = {deps, stmt, .builder = &(Builder){.arena = deps->arena}};
    expr = without_mask(&w, expr);
    return formula_walk(deps, w.stmt, w.holds, expr, summed);
}

Formula formula_product(const Dependence *deps, Formula a, Formula b, uint64_t mark)
{
    Formula product = {hash_mix(hash_mix(a.hash, b.hash), mark), 0,
                       ARENA_ARRAY(deps->arena, Expr *, a.nargs + b.nargs), .direct = UINT32_MAX};
    for (int i = 0; i < a.nargs + b.nargs; i++)
        product.args[product.nargs++] = i < a.nargs ? a.args[i] : b.args[i - a.nargs];
    return product;
}

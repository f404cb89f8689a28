/* Walks a statement's value and charges each operation once for each distinct value of its key. */
#include "einsum/work/work.h"

Work work_new(Arena *arena)
{
    return (Work){.contraction = arena_mpz(arena),
                  .vector = arena_mpz(arena),
                  .special = arena_mpz(arena),
                  .nominal = arena_mpz(arena)};
}

void work_add_contraction(Arena *arena, Work *work, FormatId format, mpz_srcptr flops)
{
    if (mpz_sgn(flops) == 0)
        return;
    if (!work->by_format[format])
        work->by_format[format] = arena_mpz(arena);
    mpz_add(work->by_format[format], work->by_format[format], flops);
    mpz_add(work->contraction, work->contraction, flops);
}

void work_add(Arena *arena, Work *total, const Work *part)
{
    for (FormatId format = 0; format < FMT_COUNT; format++)
        if (part->by_format[format])
            work_add_contraction(arena, total, format, part->by_format[format]);
    mpz_add(total->vector, total->vector, part->vector);
    mpz_add(total->special, total->special, part->special);
    mpz_add(total->nominal, total->nominal, part->nominal);
}

static Key key_of(const Meter *meter, const Expr *expr)
{
    Key key;
    key.mask = 0;
    dependence_key(meter->dependence, meter->stmt, expr, &key);
    return key;
}

static void charge_key(Meter *meter, Region *region, const Key *key, int vector, int special)
{
    mpz_t points;
    mpz_init(points);
    meter->measure(meter, region, key, points);
    mpz_addmul_ui(meter->work->vector, points, (unsigned long)vector);
    if (special)
        mpz_addmul_ui(meter->work->special, points, (unsigned long)special);
    mpz_clear(points);
}

static void charge(Meter *meter, Region *region, const Expr *expr, int vector, int special)
{
    if (!meter->work || vector + special == 0)
        return;
    Key key = key_of(meter, expr);
    charge_key(meter, region, &key, vector, special);
}

/* Constants and index arithmetic are free. */
static bool is_free(const Expr *expr)
{
    return !expr->uses || (!(expr->uses & USES_DATA) && formats[expr->type].integer);
}

static void meter_expr(Meter *meter, Region *region, const Expr *expr);

/* A product taken apart. Scales are the factors that do not change with what is summed: they apply
 * to the sum, once. */
typedef struct Product {
    uint32_t summed;
    int nfactors, nscales;
    const Expr *factors[MAX_OPERANDS];
} Product;

static void gather(Meter *meter, Region *region, const Expr *expr, Product *product)
{
    FunctionId function = expr->kind == EXPR_CALL && !is_free(expr) ? expr->function : FN_COUNT;
    if (!(key_of(meter, expr).mask & product->summed)) {
        product->nscales++;
        meter_expr(meter, region, expr);
    } else if (function == FN_MUL ||
               (function == FN_DIV && !(key_of(meter, expr->args[1]).mask & product->summed))) {
        gather(meter, region, expr->args[0], product);
        gather(meter, region, expr->args[1], product);
    } else if (function == FN_NEG) {
        gather(meter, region, expr->args[0], product);
    } else {
        if (product->nfactors < MAX_OPERANDS)
            product->factors[product->nfactors] = expr;
        product->nfactors++;
        meter_expr(meter, region, expr);
    }
}

static void meter_sum(Meter *meter, Region *region, const Expr *body, uint32_t summed)
{
    Product product = {.summed = summed};
    gather(meter, region, body, &product);
    if (product.nscales) {
        Key results = key_of(meter, body);
        results.mask &= ~summed;
        charge_key(meter, region, &results, product.nscales, 0);
    }
    if (product.nfactors > MAX_OPERANDS)
        meter->unproved = true;
    else if (product.nfactors > 1)
        meter_product(meter, region, product.factors, product.nfactors, summed);
    else if (product.nfactors == 1)
        charge(meter, region, product.factors[0], 1, 0);
}

static void meter_reduce(Meter *meter, Region *region, const Expr *reduce)
{
    Region *inner = meter->enter(meter, region, reduce);
    const Expr *body = reduce->args[0];
    if (reduce->reduction != RED_SUM || !meter->work) {
        meter_expr(meter, inner, body);
        charge(meter, inner, body, 1, 0);
        return;
    }
    uint32_t summed = 0;
    for (int i = 0; i < reduce->domain->nindices; i++)
        summed |= 1U << meter->dependence->slots[reduce->domain->indices[i]->id];
    meter_sum(meter, inner, body, summed);
}

/* The test of a split is no work, but may read masks. */
static void meter_test(Meter *meter, Region *region, const Expr *test)
{
    if (test->kind == EXPR_READ)
        meter_expr(meter, region, test);
    else if (test->uses & USES_DATA)
        for (int i = 0; i < test->nargs; i++)
            meter_test(meter, region, test->args[i]);
}

static void charge_call(Meter *meter, Region *region, const Expr *call)
{
    const Function *row = &functions[call->function];
    charge(meter, region, call, row->vector, row->special);
    if (call->function != FN_OPAQUE || !meter->work || call->args[1]->uses)
        return;
    int64_t nominal = sizes_integer(meter->dependence->sizes, call->args[1]);
    Key key = key_of(meter, call);
    mpz_ptr points = arena_mpz(meter->arena);
    meter->measure(meter, region, &key, points);
    mpz_addmul_ui(meter->work->nominal, points, nominal > 0 ? (unsigned long)nominal : 0);
}

static void meter_expr(Meter *meter, Region *region, const Expr *expr)
{
    double truth;
    if (is_free(expr) || dependence_vanishes(meter->dependence, expr))
        return;
    if (expr->kind == EXPR_READ) {
        if (meter->read)
            meter->read(meter, region, expr);
    } else if (expr->kind == EXPR_REDUCE) {
        meter_reduce(meter, region, expr);
    } else if (expr_splits(expr)) {
        meter_test(meter, region, expr->args[0]);
        for (int side = 1; side <= 2; side++)
            if (!is_free(expr->args[side]))
                meter_expr(meter, meter->split(meter, region, expr, side == 1), expr->args[side]);
    } else if (expr->kind == EXPR_SELECT && meter->dependence->fixed &&
               dependence_constant(meter->dependence, expr->args[0], &truth)) {
        meter_expr(meter, region, expr->args[truth != 0 ? 1 : 2]);
    } else {
        for (int i = 0; i < expr->nargs; i++)
            meter_expr(meter, region, expr->args[i]);
        if (expr->kind == EXPR_CALL)
            charge_call(meter, region, expr);
        else if (expr->kind == EXPR_SELECT)
            charge(meter, region, expr, 1, 0);
    }
}

/* += sums over the indices that its value changes with and its target does not. */
static void meter_addition(Meter *meter, Region *region)
{
    const Stmt *stmt = meter->stmt;
    Key target = {0}, value = key_of(meter, stmt->value);
    Index *outer[MAX_INDICES];
    const Stmt *definition = stmt->target->definition;
    for (int slot = definition ? stmt_outer_indices(definition, outer) : 0; slot-- > 0;) {
        target.mask |= 1U << slot;
        target.grain[slot] = 1;
    }
    for (int i = 0; i < stmt->target->rank; i++)
        dependence_key(meter->dependence, stmt, stmt->subscripts[i], &target);
    uint32_t summed = value.mask & ~target.mask;
    if (summed) {
        meter_sum(meter, region, stmt->value, summed);
        return;
    }
    meter_expr(meter, region, stmt->value);
    key_join(&target, &value);
    charge_key(meter, region, &target, 1, 0);
}

void meter_assignment(Meter *meter, Region *region)
{
    if (meter->stmt->kind == STMT_ADD && meter->work &&
        !dependence_vanishes(meter->dependence, meter->stmt->value))
        meter_addition(meter, region);
    else
        meter_expr(meter, region, meter->stmt->value);
}

void meter_intrinsic(Meter *meter, mpz_srcptr rows)
{
    const Tensor *operand = meter->stmt->operands[0];
    int64_t n = sizes_extent(meter->dependence->sizes, operand, operand->rank - 1);
    unsigned long log2n = n > 1 ? 64 - (unsigned long)__builtin_clzll((uint64_t)n - 1) : 0;
    mpz_t elements;
    mpz_init(elements);
    mpz_mul_si(elements, rows, n);
    mpz_addmul_ui(meter->work->nominal, elements,
                  log2n * (unsigned long)intrinsics[meter->stmt->intrinsic].nominal);
    mpz_clear(elements);
}

/* sizes_bind: gives the dims their values and checks what depends on them alone. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "einsum/ir/sizes.h"

enum { MOST_FAULTS = 20 }; /* Among the dims. */

typedef struct Binder {
    Sizes *sizes;
    Diag *diag;
    bool failed;
} Binder;

typedef struct DimList {
    const Sizes *sizes;
    Text text;
    int count;
    const Dim *seen[8];
} DimList;

static bool list_dim(const Expr *expr, void *context)
{
    DimList *list = context;
    bool wanted = expr->kind == EXPR_DIM && list->count < COUNT_OF(list->seen);
    for (int i = 0; wanted && i < list->count; i++)
        wanted = list->seen[i] != expr->dim;
    if (wanted) {
        text_printf(&list->text, "%s%s = %" PRId64, list->count ? ", " : " with ", expr->dim->name,
                    list->sizes->dims[expr->dim->id]);
        list->seen[list->count++] = expr->dim;
    }
    return true;
}

/* Reports the first fault only, with the values of the dims that the expression uses. */
static void fail(Binder *binder, const Expr *expr, const char *fault)
{
    if (binder->failed)
        return;
    DimList list = {.sizes = binder->sizes};
    expr_walk(expr, list_dim, &list);
    diag_error(binder->diag, expr->span, "%s%s", fault, text_string(&list.text));
    text_free(&list.text);
    binder->failed = true;
}

/* Inside an index expression, a guard or a size: divisors are positive and constants are in range.
 */
static void check_arithmetic(Binder *binder, const Expr *expr)
{
    if (expr->kind == EXPR_INDEX || expr->kind == EXPR_DIM || expr->kind == EXPR_READ)
        return;
    for (int i = 0; i < expr->nargs; i++)
        check_arithmetic(binder, expr->args[i]);
    if (expr->type != FMT_I64 || binder->failed)
        return;
    const Sizes *sizes = binder->sizes;
    FunctionId function = expr->kind == EXPR_CALL ? expr->function : FN_COUNT;
    if ((function == FN_FLOOR_DIV || function == FN_MOD) &&
        sizes_integer(sizes, expr->args[1]) <= 0)
        fail(binder, expr->args[1], "this divisor is not positive");
    if (expr->uses)
        return;
    double value = function == FN_MUL
                       ? sizes_real(sizes, expr->args[0]) * sizes_real(sizes, expr->args[1])
                       : sizes_real(sizes, expr);
    if (fabs(value) > (double)LARGEST_SIZE)
        fail(binder, expr, "this passes the largest size (2^60)");
}

static void bound_index(Sizes *sizes, const Index *index)
{
    int64_t lo = sizes_interval(sizes, index->lo).lo, hi = sizes_interval(sizes, index->hi).hi - 1;
    sizes->indices[index->id] = (Interval){lo, hi > lo ? hi : lo};
}

static void bind_domain(Binder *binder, const Domain *domain)
{
    for (int i = 0; i < domain->nindices; i++) {
        check_arithmetic(binder, domain->indices[i]->lo);
        check_arithmetic(binder, domain->indices[i]->hi);
        bound_index(binder->sizes, domain->indices[i]);
    }
    for (int i = 0; i < domain->nguards; i++)
        check_arithmetic(binder, domain->guards[i]);
}

static bool bind_expr(const Expr *expr, void *context)
{
    Binder *binder = context;
    if (expr->kind == EXPR_REDUCE)
        bind_domain(binder, expr->domain);
    else if (expr->kind == EXPR_READ)
        for (int i = 0; i < expr->nargs; i++)
            check_arithmetic(binder, expr->args[i]);
    else if (expr_splits(expr))
        check_arithmetic(binder, expr->args[0]);
    return expr->uses != 0;
}

static void bind_dims(Binder *binder, const Binding *bindings, int nbindings)
{
    Sizes *sizes = binder->sizes;
    int last = diag_failures(binder->diag) + MOST_FAULTS;
    for (int d = 0; d < sizes->kernel->ndims && diag_failures(binder->diag) < last; d++) {
        const Dim *dim = sizes->kernel->dims[d];
        const Binding *given = NULL;
        for (int i = 0; i < nbindings; i++)
            if (strcmp(bindings[i].name, dim->name) == 0)
                given = &bindings[i];
        if (dim->value) {
            if (!binder->failed)
                check_arithmetic(binder, dim->value);
            sizes->dims[d] = sizes_integer(sizes, dim->value);
            if (given && given->value != sizes->dims[d] && !binder->failed) {
                diag_error(binder->diag, dim->span,
                           "'%s' is derived as %" PRId64 ", but the workload gives %" PRId64,
                           dim->name, sizes->dims[d], given->value);
                binder->failed = true;
            }
        } else if (!given) {
            diag_error(binder->diag, dim->span,
                       "'%s' has no value: give it in the workload's axes, "
                       "or with -D %s=N",
                       dim->name, dim->name);
            binder->failed = true;
        } else if (given->value < 0 || given->value > LARGEST_SIZE) {
            diag_error(binder->diag, dim->span,
                       "'%s' is %" PRId64 ", but a dim lies between 0 and "
                       "2^60",
                       dim->name, given->value);
            binder->failed = true;
        } else {
            sizes->dims[d] = given->value;
        }
    }
}

static void bind_tensor(Binder *binder, const Tensor *tensor)
{
    Sizes *sizes = binder->sizes;
    const Format *format = &formats[tensor->format];
    Interval *values = &sizes->values[tensor->id];
    *values = format->integer && format->bits < 64 ? (Interval){format->least, format->most + 1}
                                                   : (Interval){-LARGEST_SIZE, LARGEST_SIZE};
    if (tensor->limit) {
        check_arithmetic(binder, tensor->least);
        check_arithmetic(binder, tensor->limit);
        Interval declared = {sizes_integer(sizes, tensor->least),
                             sizes_integer(sizes, tensor->limit)};
        if (declared.lo < values->lo || declared.hi > values->hi)
            fail(binder, declared.hi > values->hi ? tensor->limit : tensor->least,
                 "these values do not fit the tensor's format");
        *values = declared;
    }
    if (tensor->definition && tensor->definition->kind != STMT_INTRINSIC)
        return;
    for (int i = 0; i < tensor->rank; i++) {
        const Index *axis = tensor->axes[i];
        check_arithmetic(binder, axis->hi);
        if (sizes_integer(sizes, axis->hi) < 0)
            fail(binder, axis->hi, "this size is negative");
        bound_index(sizes, axis);
    }
}

static void check_intrinsic(Binder *binder, const Stmt *stmt)
{
    const Intrinsic *row = &intrinsics[stmt->intrinsic];
    const Tensor *first = stmt->operands[0], *last = stmt->operands[row->noperands - 1];
    const Sizes *sizes = binder->sizes;
    for (int i = 0; i < first->rank; i++) {
        if (sizes_extent(sizes, last, i) != sizes_extent(sizes, first, i))
            fail(binder, last->axes[i]->hi, "the operands of an intrinsic differ in this size");
        if (sizes_extent(sizes, stmt->results[0], i) > sizes_extent(sizes, first, i))
            fail(binder, stmt->results[0]->axes[i]->hi,
                 "this asks for more elements than there are");
    }
}

static void bind_stmt(Binder *binder, const Stmt *stmt)
{
    Sizes *sizes = binder->sizes;
    const Tensor *target = stmt->target;
    bind_domain(binder, &stmt->domain);
    stmt_walk(stmt, bind_expr, binder);
    if (stmt->kind == STMT_INTRINSIC)
        check_intrinsic(binder, stmt);
    if (!target)
        return;
    for (int i = 0; i < target->rank; i++)
        check_arithmetic(binder, stmt->subscripts[i]);
    if (target->role == ROLE_LET && target->format == FMT_I64 && !target->limit)
        sizes->values[target->id] = sizes_interval(sizes, stmt->value);
}

static void check_known(Binder *binder, const Tensor *tensor)
{
    Interval box[MAX_INDICES];
    double count = 1;
    for (int i = sizes_box(binder->sizes, tensor, box) - 1; i >= 0; i--)
        count *= (double)(box[i].hi - box[i].lo);
    const Values *values = tensor->values;
    double known = values->runs ? 0 : (double)values->count;
    for (int64_t i = 0; values->runs && i < values->count; i++)
        known += (double)values->data[i];
    if (count == known || values->basis == BASIS_LEAST)
        return;
    diag_error(binder->diag, tensor->span, "'%s' has %.0f elements, but %.0f are known",
               tensor->name, count, known);
    binder->failed = true;
}

Sizes *sizes_bind(Arena *arena, const Kernel *kernel, const Binding *bindings, int nbindings,
                  Diag *diag)
{
    Sizes *sizes = ARENA_NEW(arena, Sizes);
    *sizes = (Sizes){kernel, ARENA_ARRAY(arena, int64_t, kernel->ndims),
                     ARENA_ARRAY(arena, Interval, kernel->nindices),
                     ARENA_ARRAY(arena, Interval, kernel->ntensors)};
    Binder binder = {sizes, diag, false};
    bind_dims(&binder, bindings, nbindings);
    for (int i = 0; i < kernel->nrequires && !binder.failed; i++) {
        check_arithmetic(&binder, kernel->requires[i]);
        if (!sizes_integer(sizes, kernel->requires[i]))
            fail(&binder, kernel->requires[i], "this requirement does not hold");
    }
    for (int i = 0; i < kernel->ntensors && !binder.failed; i++)
        bind_tensor(&binder, kernel->tensors[i]);
    for (int i = 0; i < kernel->nstmts && !binder.failed; i++)
        bind_stmt(&binder, kernel->stmts[i]);
    for (int i = 0; i < kernel->ntensors && !binder.failed; i++)
        if (kernel->tensors[i]->values)
            check_known(&binder, kernel->tensors[i]);
    return binder.failed ? NULL : sizes;
}

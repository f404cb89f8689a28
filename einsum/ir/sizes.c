/* Evaluates constants, and bounds index expressions by interval arithmetic. */
#include "einsum/ir/sizes.h"

#include "einsum/ir/build.h"
#include "einsum/support/integer.h"

static bool sizes_truth(const Sizes *sizes, const Expr *constant)
{
    return sizes_real(sizes, constant) != 0;
}

static const Expr *chosen_side(const Sizes *sizes, const Expr *select)
{
    return select->args[sizes_truth(sizes, select->args[0]) ? 1 : 2];
}

static double real_call(const Sizes *sizes, const Expr *call)
{
    double x = sizes_real(sizes, call->args[0]);
    return functions[call->function].real(x,
                                          call->nargs > 1 ? sizes_real(sizes, call->args[1]) : 0);
}

static int64_t integer_call(const Sizes *sizes, const Expr *call)
{
    FormatId type = call_operand_type(call);
    if (!formats[type].integer)
        return (int64_t)real_call(sizes, call);
    int64_t x[2] = {0};
    for (int i = 0; i < call->nargs; i++)
        x[i] = type == FMT_BOOL ? sizes_truth(sizes, call->args[i])
                                : sizes_integer(sizes, call->args[i]);
    return functions[call->function].integer(x[0], x[1]);
}

static int64_t truncated(FormatId format, double value)
{
    int64_t stored = 0;
    format_store(format, &stored, 0, value);
    return format_load_integer(format, &stored, 0);
}

int64_t sizes_integer(const Sizes *sizes, const Expr *constant)
{
    if (constant->kind == EXPR_INTEGER)
        return constant->integer;
    if (constant->kind == EXPR_DIM)
        return sizes->dims[constant->dim->id];
    INVARIANT(!constant->uses);
    if (!formats[constant->type].integer)
        return truncated(FMT_I64, sizes_real(sizes, constant));
    if (constant->kind == EXPR_CALL)
        return integer_call(sizes, constant);
    if (constant->kind == EXPR_SELECT)
        return sizes_integer(sizes, chosen_side(sizes, constant));
    const Expr *x = constant->args[0];
    return formats[x->type].integer ? format_wrap(constant->format, sizes_integer(sizes, x))
                                    : truncated(constant->format, sizes_real(sizes, x));
}

double sizes_real(const Sizes *sizes, const Expr *constant)
{
    INVARIANT(!constant->uses);
    if (formats[constant->type].integer)
        return (double)sizes_integer(sizes, constant);
    if (constant->kind == EXPR_REAL)
        return constant->real;
    if (constant->kind == EXPR_CALL)
        return real_call(sizes, constant);
    if (constant->kind == EXPR_SELECT)
        return sizes_real(sizes, chosen_side(sizes, constant));
    return format_round(constant->format, sizes_real(sizes, constant->args[0]));
}

static const WideRange anything = {-LARGEST_SIZE, LARGEST_SIZE};

static WideRange from_interval(Interval interval)
{
    return (WideRange){interval.lo, MAX(interval.lo, interval.hi - 1)};
}

static WideRange call_range(FunctionId function, WideRange x, WideRange y)
{
    bool divisor = y.lo == y.hi && y.lo > 0;
    switch (function) {
    case FN_ADD:
        return (WideRange){x.lo + y.lo, x.hi + y.hi};
    case FN_SUB:
        return (WideRange){x.lo - y.hi, x.hi - y.lo};
    case FN_NEG:
        return (WideRange){-x.hi, -x.lo};
    case FN_MUL: {
        Wide a = x.lo * y.lo, b = x.lo * y.hi, c = x.hi * y.lo, d = x.hi * y.hi;
        return (WideRange){MIN(MIN(a, b), MIN(c, d)), MAX(MAX(a, b), MAX(c, d))};
    }
    case FN_FLOOR_DIV:
        return divisor ? (WideRange){floor_div(x.lo, y.lo), floor_div(x.hi, y.lo)} : anything;
    case FN_MOD:
        if (!divisor)
            return anything;
        return x.lo >= 0 && x.hi < y.lo ? x : (WideRange){0, y.lo - 1};
    case FN_MIN:
        return (WideRange){MIN(x.lo, y.lo), MIN(x.hi, y.hi)};
    case FN_MAX:
        return (WideRange){MAX(x.lo, y.lo), MAX(x.hi, y.hi)};
    case FN_ABS:
        return (WideRange){MAX(0, MAX(x.lo, -x.hi)), MAX(x.hi, -x.lo)};
    default:
        return anything;
    }
}

static WideRange range_of(const Sizes *sizes, const Expr *expr);

static WideRange unclamped_range(const Sizes *sizes, const Expr *expr)
{
    if (!expr->uses) {
        int64_t value = sizes_integer(sizes, expr);
        return (WideRange){value, value};
    }
    if (expr->type != FMT_I64)
        return expr->type == FMT_BOOL ? (WideRange){0, 1} : anything;
    switch (expr->kind) {
    case EXPR_INDEX:
        return from_interval(sizes->indices[expr->index->id]);
    case EXPR_READ:
        return from_interval(sizes->values[expr->tensor->id]);
    case EXPR_CALL: {
        WideRange x = range_of(sizes, expr->args[0]);
        return call_range(expr->function, x, expr->nargs > 1 ? range_of(sizes, expr->args[1]) : x);
    }
    case EXPR_SELECT: {
        WideRange x = range_of(sizes, expr->args[1]), y = range_of(sizes, expr->args[2]);
        return (WideRange){MIN(x.lo, y.lo), MAX(x.hi, y.hi)};
    }
    case EXPR_CAST:
        return (WideRange){formats[expr->format].least, formats[expr->format].most};
    case EXPR_REDUCE:
        if (expr->reduction == RED_ARGMAX || expr->reduction == RED_ARGMIN)
            return from_interval(sizes->indices[expr->domain->indices[0]->id]);
        return anything;
    default:
        return anything;
    }
}

static WideRange range_of(const Sizes *sizes, const Expr *expr)
{
    WideRange range = unclamped_range(sizes, expr);
    return (WideRange){MIN(MAX(range.lo, -LARGEST_SIZE), LARGEST_SIZE),
                       MIN(MAX(range.hi, -LARGEST_SIZE), LARGEST_SIZE)};
}

Interval sizes_interval(const Sizes *sizes, const Expr *expr)
{
    WideRange range = range_of(sizes, expr);
    return (Interval){(int64_t)range.lo, (int64_t)range.hi + 1};
}

int64_t sizes_extent(const Sizes *sizes, const Tensor *tensor, int axis)
{
    Interval interval = sizes->indices[tensor->axes[axis]->id];
    return interval.hi - interval.lo;
}

int64_t sizes_elements(const Sizes *sizes, const Tensor *tensor)
{
    Wide count = 1;
    for (int i = 0; i < tensor->rank; i++)
        count = MIN(count * sizes_extent(sizes, tensor, i), (Wide)LARGEST_SIZE + 1);
    return count > LARGEST_SIZE ? -1 : (int64_t)count;
}

int sizes_box(const Sizes *sizes, const Tensor *tensor, Interval box[MAX_INDICES])
{
    Index *outer[MAX_INDICES];
    int rank = tensor->definition ? stmt_outer_indices(tensor->definition, outer) : 0;
    INVARIANT(rank + tensor->rank <= MAX_INDICES);
    for (int i = 0; i < rank; i++)
        box[i] = sizes->indices[outer[i]->id];
    for (int i = 0; i < tensor->rank; i++)
        box[rank++] = sizes->indices[tensor->axes[i]->id];
    return rank;
}

/* Evaluates constants, and bounds index expressions by interval arithmetic. */
#include "einsum/ir/sizes.h"

#include "einsum/ir/build.h"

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

/* A closed interval, wide enough for a product of two sizes. */
__extension__ typedef __int128 Wide;
typedef struct Ends {
    Wide least, most;
} Ends;

static const Ends anything = {-LARGEST_SIZE, LARGEST_SIZE};

static Wide lesser(Wide a, Wide b)
{
    return a < b ? a : b;
}

static Wide greater(Wide a, Wide b)
{
    return a > b ? a : b;
}

static Ends from_interval(Interval interval)
{
    return (Ends){interval.lo, greater(interval.lo, interval.hi - 1)};
}

static Wide floor_div(Wide a, Wide b)
{
    return functions[FN_FLOOR_DIV].integer((int64_t)a, (int64_t)b);
}

static Ends call_ends(FunctionId function, Ends x, Ends y)
{
    bool divisor = y.least == y.most && y.least > 0;
    switch (function) {
    case FN_ADD:
        return (Ends){x.least + y.least, x.most + y.most};
    case FN_SUB:
        return (Ends){x.least - y.most, x.most - y.least};
    case FN_NEG:
        return (Ends){-x.most, -x.least};
    case FN_MUL: {
        Wide a = x.least * y.least, b = x.least * y.most, c = x.most * y.least, d = x.most * y.most;
        return (Ends){lesser(lesser(a, b), lesser(c, d)), greater(greater(a, b), greater(c, d))};
    }
    case FN_FLOOR_DIV:
        return divisor ? (Ends){floor_div(x.least, y.least), floor_div(x.most, y.least)} : anything;
    case FN_MOD:
        if (!divisor)
            return anything;
        return x.least >= 0 && x.most < y.least ? x : (Ends){0, y.least - 1};
    case FN_MIN:
        return (Ends){lesser(x.least, y.least), lesser(x.most, y.most)};
    case FN_MAX:
        return (Ends){greater(x.least, y.least), greater(x.most, y.most)};
    case FN_ABS:
        return (Ends){greater(0, greater(x.least, -x.most)), greater(x.most, -x.least)};
    default:
        return anything;
    }
}

static Ends ends_of(const Sizes *sizes, const Expr *expr);

static Ends unclamped_ends(const Sizes *sizes, const Expr *expr)
{
    if (!expr->uses) {
        int64_t value = sizes_integer(sizes, expr);
        return (Ends){value, value};
    }
    if (expr->type != FMT_I64)
        return expr->type == FMT_BOOL ? (Ends){0, 1} : anything;
    switch (expr->kind) {
    case EXPR_INDEX:
        return from_interval(sizes->indices[expr->index->id]);
    case EXPR_READ:
        return from_interval(sizes->values[expr->tensor->id]);
    case EXPR_CALL: {
        Ends x = ends_of(sizes, expr->args[0]);
        return call_ends(expr->function, x, expr->nargs > 1 ? ends_of(sizes, expr->args[1]) : x);
    }
    case EXPR_SELECT: {
        Ends x = ends_of(sizes, expr->args[1]), y = ends_of(sizes, expr->args[2]);
        return (Ends){lesser(x.least, y.least), greater(x.most, y.most)};
    }
    case EXPR_CAST:
        return (Ends){formats[expr->format].least, formats[expr->format].most};
    case EXPR_REDUCE:
        if (expr->reduction == RED_ARGMAX || expr->reduction == RED_ARGMIN)
            return from_interval(sizes->indices[expr->domain->indices[0]->id]);
        return anything;
    default:
        return anything;
    }
}

static Ends ends_of(const Sizes *sizes, const Expr *expr)
{
    Ends ends = unclamped_ends(sizes, expr);
    return (Ends){lesser(greater(ends.least, -LARGEST_SIZE), LARGEST_SIZE),
                  lesser(greater(ends.most, -LARGEST_SIZE), LARGEST_SIZE)};
}

Interval sizes_interval(const Sizes *sizes, const Expr *expr)
{
    Ends ends = ends_of(sizes, expr);
    return (Interval){(int64_t)ends.least, (int64_t)ends.most + 1};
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
        count = lesser(count * sizes_extent(sizes, tensor, i), (Wide)LARGEST_SIZE + 1);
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

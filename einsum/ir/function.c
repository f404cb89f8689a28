/* Each function is written once, as a C expression; the list is expanded into the evaluators that
 * the interpreter calls and into the text that the emitter prints. */
#include "einsum/ir/function.h"

#include <math.h>
#include <string.h>

/* clang-format off */
/*  REAL: id, name, arity, precedence, signature, vector, special, real form
    BOTH: the same, then the integer form;  WHOLE: the same with the integer form alone. */
#define FUNCTIONS(REAL, BOTH, WHOLE) \
    WHOLE(OR, "or", 2, 2, SIG_LOGIC, 1, 0, x || y) \
    WHOLE(AND, "and", 2, 3, SIG_LOGIC, 1, 0, x && y) \
    WHOLE(NOT, "not", 1, 4, SIG_LOGIC, 1, 0, !x) \
    BOTH(LT, "<", 2, 5, SIG_TEST, 1, 0, x < y, x < y) \
    BOTH(LE, "<=", 2, 5, SIG_TEST, 1, 0, x <= y, x <= y) \
    BOTH(GT, ">", 2, 5, SIG_TEST, 1, 0, x > y, x > y) \
    BOTH(GE, ">=", 2, 5, SIG_TEST, 1, 0, x >= y, x >= y) \
    BOTH(EQ, "==", 2, 5, SIG_TEST, 1, 0, x == y, x == y) \
    BOTH(NE, "!=", 2, 5, SIG_TEST, 1, 0, x != y, x != y) \
    BOTH(ADD, "+", 2, 6, SIG_NUMBER, 1, 0, x + y, (int64_t)((uint64_t)x + (uint64_t)y)) \
    BOTH(SUB, "-", 2, 6, SIG_NUMBER, 1, 0, x - y, (int64_t)((uint64_t)x - (uint64_t)y)) \
    BOTH(MUL, "*", 2, 7, SIG_NUMBER, 1, 0, x * y, (int64_t)((uint64_t)x * (uint64_t)y)) \
    REAL(DIV, "/", 2, 7, SIG_REAL, 1, 0, x / y) \
    BOTH(FLOOR_DIV, "//", 2, 7, SIG_NUMBER, 1, 0, floor(x / y), \
         y == 0 ? 0 : y == -1 ? (int64_t)(0 - (uint64_t)x) \
                : x / y - (x % y != 0 && (x < 0) != (y < 0))) \
    BOTH(MOD, "%", 2, 7, SIG_NUMBER, 1, 0, x - y * floor(x / y), \
         y == 0 || y == -1 ? 0 : x % y + (x % y != 0 && (x < 0) != (y < 0) ? y : 0)) \
    BOTH(NEG, "-", 1, 8, SIG_NUMBER, 1, 0, -x, (int64_t)(0 - (uint64_t)x)) \
    BOTH(MIN, "min", 2, 0, SIG_NUMBER, 1, 0, x < y || isnan(x) ? x : y, x < y ? x : y) \
    BOTH(MAX, "max", 2, 0, SIG_NUMBER, 1, 0, x > y || isnan(x) ? x : y, x > y ? x : y) \
    BOTH(ABS, "abs", 1, 0, SIG_NUMBER, 1, 0, fabs(x), x < 0 ? (int64_t)(0 - (uint64_t)x) : x) \
    BOTH(SIGN, "sign", 1, 0, SIG_NUMBER, 1, 0, (x > 0) - (x < 0), (x > 0) - (x < 0)) \
    BOTH(RELU, "relu", 1, 0, SIG_NUMBER, 1, 0, x < 0 ? 0 : x, x < 0 ? 0 : x) \
    BOTH(FLOOR, "floor", 1, 0, SIG_NUMBER, 1, 0, floor(x), x) \
    BOTH(CEIL, "ceil", 1, 0, SIG_NUMBER, 1, 0, ceil(x), x) \
    BOTH(ROUND, "round", 1, 0, SIG_NUMBER, 1, 0, rint(x), x) \
    BOTH(TRUNC, "trunc", 1, 0, SIG_NUMBER, 1, 0, trunc(x), x) \
    REAL(SQRT, "sqrt", 1, 0, SIG_REAL, 0, 1, sqrt(x)) \
    REAL(RSQRT, "rsqrt", 1, 0, SIG_REAL, 0, 1, 1 / sqrt(x)) \
    REAL(EXP, "exp", 1, 0, SIG_REAL, 0, 1, exp(x)) \
    REAL(EXP2, "exp2", 1, 0, SIG_REAL, 0, 1, exp2(x)) \
    REAL(EXPM1, "expm1", 1, 0, SIG_REAL, 0, 1, expm1(x)) \
    REAL(LOG, "log", 1, 0, SIG_REAL, 0, 1, log(x)) \
    REAL(LOG2, "log2", 1, 0, SIG_REAL, 0, 1, log2(x)) \
    REAL(LOG1P, "log1p", 1, 0, SIG_REAL, 0, 1, log1p(x)) \
    REAL(POW, "pow", 2, 0, SIG_REAL, 1, 2, pow(x, y)) \
    REAL(SIN, "sin", 1, 0, SIG_REAL, 0, 1, sin(x)) \
    REAL(COS, "cos", 1, 0, SIG_REAL, 0, 1, cos(x)) \
    REAL(TAN, "tan", 1, 0, SIG_REAL, 0, 1, tan(x)) \
    REAL(ATAN, "atan", 1, 0, SIG_REAL, 0, 1, atan(x)) \
    REAL(ATAN2, "atan2", 2, 0, SIG_REAL, 0, 1, atan2(x, y)) \
    REAL(TANH, "tanh", 1, 0, SIG_REAL, 0, 1, tanh(x)) \
    REAL(ERF, "erf", 1, 0, SIG_REAL, 0, 1, erf(x)) \
    REAL(SIGMOID, "sigmoid", 1, 0, SIG_REAL, 2, 1, 1 / (1 + exp(-x))) \
    REAL(SILU, "silu", 1, 0, SIG_REAL, 2, 1, x / (1 + exp(-x))) \
    REAL(SOFTPLUS, "softplus", 1, 0, SIG_REAL, 1, 2, x > 30 ? x : log1p(exp(x))) \
    REAL(GELU, "gelu", 1, 0, SIG_REAL, 4, 1, x / 2 * (1 + erf(x * 0.7071067811865476))) \
    REAL(GELU_TANH, "gelu_tanh", 1, 0, SIG_REAL, 7, 1, \
         x / 2 * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))) \
    BOTH(ISNAN, "isnan", 1, 0, SIG_TEST, 1, 0, isnan(x) != 0, 0) \
    WHOLE(BIT_AND, "bit_and", 2, 0, SIG_INTEGER, 1, 0, x & y) \
    WHOLE(BIT_OR, "bit_or", 2, 0, SIG_INTEGER, 1, 0, x | y) \
    WHOLE(BIT_XOR, "bit_xor", 2, 0, SIG_INTEGER, 1, 0, x ^ y) \
    WHOLE(SHIFT_LEFT, "shift_left", 2, 0, SIG_INTEGER, 1, 0, (int64_t)((uint64_t)x << (y & 63))) \
    WHOLE(SHIFT_RIGHT, "shift_right", 2, 0, SIG_INTEGER, 1, 0, x >> (y & 63)) \
    REAL(UNPACK_E2M1, "unpack_e2m1", 2, 0, SIG_REAL, 0, 0, /* Twice each magnitude is a hex digit. */ \
         ((int)x >> (4 * (int)y) & 8 ? -0.5f : 0.5f) * \
             (float)(0xC8643210U >> (4 * ((int)x >> (4 * (int)y) & 7)) & 15)) \
    REAL(BLOCK_SCALE, "block_scale", 2, 0, SIG_REAL, 0, 0, x * y)

#define EVALUATOR(Type, name, form) static Type name(Type x, Type y) { (void)x, (void)y; return (form); }
#define DEFINE_REAL(id, n, a, p, s, v, t, real) EVALUATOR(double, real_##id, real)
#define DEFINE_WHOLE(id, n, a, p, s, v, t, whole) EVALUATOR(int64_t, whole_##id, whole)
#define DEFINE_BOTH(id, n, a, p, s, v, t, real, whole) \
    EVALUATOR(double, real_##id, real) EVALUATOR(int64_t, whole_##id, whole)
FUNCTIONS(DEFINE_REAL, DEFINE_BOTH, DEFINE_WHOLE)

#define ROW_REAL(id, n, a, p, s, v, t, real) [FN_##id] = {n, a, p, s, v, t, real_##id, NULL, #real, NULL},
#define ROW_WHOLE(id, n, a, p, s, v, t, whole) [FN_##id] = {n, a, p, s, v, t, NULL, whole_##id, NULL, #whole},
#define ROW_BOTH(id, n, a, p, s, v, t, real, whole) \
    [FN_##id] = {n, a, p, s, v, t, real_##id, whole_##id, #real, #whole},
const Function functions[FN_COUNT] = {FUNCTIONS(ROW_REAL, ROW_BOTH, ROW_WHOLE)};
/* clang-format on */

const Reduction reductions[RED_COUNT] = {
    [RED_SUM] = {"sum", FN_ADD, 0},
    [RED_PROD] = {"prod", FN_MUL, 1},
    [RED_MAX] = {"max", FN_MAX, -INFINITY},
    [RED_MIN] = {"min", FN_MIN, INFINITY},
    [RED_ARGMAX] = {"argmax", FN_GT, -INFINITY},
    [RED_ARGMIN] = {"argmin", FN_LT, INFINITY},
    [RED_ANY] = {"any", FN_OR, 0},
    [RED_ALL] = {"all", FN_AND, 1},
};

const Intrinsic intrinsics[INTRINSIC_COUNT] = {
    [INTRINSIC_TOPK] = {"topk", 1, 2, .sized = true, .positions = true, .nominal = 1},
    [INTRINSIC_SORT] = {"sort", 1, 2, .positions = true, .nominal = 1},
    [INTRINSIC_FFT] = {"fft", 2, 2, .nominal = 5},
};

bool function_find(const char *name, FunctionId *function)
{
    for (*function = 0; *function < FN_COUNT; ++*function)
        if (strcmp(name, functions[*function].name) == 0)
            return true;
    return false;
}

bool reduction_find(const char *name, ReductionId *reduction)
{
    for (*reduction = 0; *reduction < RED_COUNT; ++*reduction)
        if (strcmp(name, reductions[*reduction].name) == 0)
            return true;
    return false;
}

bool intrinsic_find(const char *name, IntrinsicId *intrinsic)
{
    for (*intrinsic = 0; *intrinsic < INTRINSIC_COUNT; ++*intrinsic)
        if (strcmp(name, intrinsics[*intrinsic].name) == 0)
            return true;
    return false;
}

FormatId type_common(FormatId a, FormatId b)
{
    if (a == FMT_F64 || b == FMT_F64)
        return FMT_F64;
    if (a == FMT_F32 || b == FMT_F32)
        return FMT_F32;
    return a == FMT_BOOL && b == FMT_BOOL ? FMT_BOOL : FMT_I64;
}

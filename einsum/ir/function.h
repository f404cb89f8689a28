/* The scalar functions, operators among them, the reductions and the intrinsics. Checker, printer,
 * counter, interpreter and emitter all read these tables. */
#pragma once

#include "einsum/ir/format.h"

/* clang-format off */
/*  REAL: id (after FN_), name, arity, precedence, signature, vector, special, real form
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
    /* The value of the low (y is 0) or the high half of the byte x. Twice each magnitude is a hex \
       digit. */ \
    REAL(UNPACK_E2M1, "unpack_e2m1", 2, 0, SIG_REAL, 0, 0, \
         ((int)x >> (4 * (int)y) & 8 ? -0.5f : 0.5f) * \
             (float)(0xC8643210U >> (4 * ((int)x >> (4 * (int)y) & 7)) & 15)) \
    /* A function of x that the language cannot compute, in y nominal operations. */ \
    REAL(OPAQUE, "opaque", 2, 0, SIG_REAL, 0, 1, NAN) \
    /* An element times its block scale: a product that is no work. */ \
    REAL(BLOCK_SCALE, "block_scale", 2, 0, SIG_REAL, 0, 0, x * y)

#define FUNCTION_ID(id, ...) FN_##id,
typedef enum FunctionId { FUNCTIONS(FUNCTION_ID, FUNCTION_ID, FUNCTION_ID) FN_COUNT } FunctionId;
/* clang-format on */

/* Operands are converted to their common type (see type_common), bool counting as i64. */
typedef enum Signature {
    SIG_NUMBER,  /* The result has the common type. */
    SIG_REAL,    /* The common type is at least f32, and the result has it. */
    SIG_INTEGER, /* Integers to i64. */
    SIG_TEST,    /* Numbers to bool. */
    SIG_LOGIC,   /* Operands are compared with 0; the result is bool. */
} Signature;

typedef struct Function {
    const char *name;
    int arity;
    int precedence; /* Of an operator, tighter ones higher; 0 for a function. */
    Signature signature;
    int vector, special; /* Operations that one evaluation counts as. */
    /* An f32 result is this one rounded. A test returns 0 or 1. NULL without a real form. */
    double (*real)(double x, double y);
    /* Wraps on overflow; division by zero gives 0. NULL without an integer form. */
    int64_t (*integer)(int64_t x, int64_t y);
    /* The same two as C expressions in x and y, where <tgmath.h> or CUDA picks the width. */
    const char *c_real, *c_integer;
} Function;

extern const Function functions[FN_COUNT];

typedef enum ReductionId {
    RED_SUM,
    RED_PROD,
    RED_MAX,
    RED_MIN,
    RED_ARGMAX,
    RED_ARGMIN, /* One index; its value at the first extreme, a NaN being one. */
    RED_ANY,
    RED_ALL,
    RED_COUNT
} ReductionId;

typedef struct Reduction {
    const char *name;
    FunctionId combine;
    double identity; /* For an integer type, an infinity stands for its end of i64. */
} Reduction;

extern const Reduction reductions[RED_COUNT];

/* An intrinsic works along the last axis of whole tensors, and is vectorised over the rest. */
typedef enum IntrinsicId {
    INTRINSIC_TOPK, /* (values, positions) = topk(x, k): descending, stable, NaN first. */
    INTRINSIC_SORT, /* (values, positions) = sort(x): ascending, stable, NaN last. */
    INTRINSIC_FFT,  /* (re, im) = fft(re, im): any length, exponent -2 pi i j k / n, not scaled. */
    INTRINSIC_COUNT
} IntrinsicId;

typedef struct Intrinsic {
    const char *name;
    int noperands, nresults;
    bool sized;     /* Takes the length of its results as a last argument. */
    bool positions; /* Its last result holds distinct positions on the operands' last axis. */
    int nominal;    /* A row of n counts as nominal * n * ceil(log2 n) operations, by convention. */
} Intrinsic;

extern const Intrinsic intrinsics[INTRINSIC_COUNT];

bool function_find(const char *name, FunctionId *function);
bool reduction_find(const char *name, ReductionId *reduction);
bool intrinsic_find(const char *name, IntrinsicId *intrinsic);

/* Of two arithmetic types: f64 if one is, else f32 if one is, else i64 unless both are bool. */
FormatId type_common(FormatId a, FormatId b);

/* The scalar functions, operators among them, the reductions and the intrinsics. Checker, printer,
 * counter, interpreter and emitter all read these tables. */
#pragma once

#include "einsum/ir/format.h"

typedef enum FunctionId {
    FN_OR,
    FN_AND,
    FN_NOT,
    FN_LT,
    FN_LE,
    FN_GT,
    FN_GE,
    FN_EQ,
    FN_NE,
    FN_ADD,
    FN_SUB,
    FN_MUL,
    FN_DIV,
    FN_FLOOR_DIV,
    FN_MOD,
    FN_NEG,
    FN_MIN,
    FN_MAX,
    FN_ABS,
    FN_SIGN,
    FN_RELU,
    FN_FLOOR,
    FN_CEIL,
    FN_ROUND,
    FN_TRUNC,
    FN_SQRT,
    FN_RSQRT,
    FN_EXP,
    FN_EXP2,
    FN_EXPM1,
    FN_LOG,
    FN_LOG2,
    FN_LOG1P,
    FN_POW,
    FN_SIN,
    FN_COS,
    FN_TAN,
    FN_ATAN,
    FN_ATAN2,
    FN_TANH,
    FN_ERF,
    FN_SIGMOID,
    FN_SILU,
    FN_SOFTPLUS,
    FN_GELU,
    FN_GELU_TANH,
    FN_ISNAN,
    FN_BIT_AND,
    FN_BIT_OR,
    FN_BIT_XOR,
    FN_SHIFT_LEFT,
    FN_SHIFT_RIGHT,
    FN_UNPACK_E2M1, /* The value of the low (y is 0) or the high half of the byte x. */
    FN_BLOCK_SCALE, /* An element times its block scale: a product that is no work. */
    FN_COUNT
} FunctionId;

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

/* Each function is written once, as a C expression; the list is expanded into the evaluators that
 * the interpreter calls and into the text that the emitter prints. */
#include "einsum/ir/function.h"

#include <math.h>
#include <string.h>

/* clang-format off */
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

/* Operators that work on each element by itself. They compute in f32, f64 or i64 and round once, as
 * PyTorch's kernels do. */
#include "einsum/lower/rules/rules.h"

#include <math.h>
#include <string.h>

Term *operand(Lowering *l, const char *name, const Point *point)
{
    const Json *argument = arg(l, name);
    if (!argument)
        return NULL;
    return is_tensor(argument) ? value_broadcast(l, graph_value(l, argument), point)
                               : graph_constant(l, argument);
}

Term *required(Lowering *l, const char *name, const Point *point)
{
    Term *term = operand(l, name, point);
    if (!term)
        lower_unsupported(l, "this overload has no argument '%s'", name);
    return term;
}

/* One element of the result, and of the first operand. */
typedef struct Element {
    Lowering *l;
    Value *out;
    Point point;
    Term *x;
} Element;

/* An operand in the type that the result is computed in. */
static Term *promoted(const Element *e, const char *name)
{
    Term *term = required(e->l, name, &e->point);
    FormatId format = e->out->format;
    if (format == FMT_BOOL || !type_is_real(format))
        return term;
    bool rounds = arg_optional(e->l, name) && !type_is_real(term->type);
    return term_cast(e->l->terms,
                     rounds ? format : type_common(term->type, format_arithmetic(format)), term);
}

static Element begin(Lowering *l)
{
    Element e = {l, result(l, 0), value_point(l, result(l, 0)), NULL};
    e.x = promoted(&e, "self");
    return e;
}

static void finish(const Element *e, Term *term)
{
    value_write(e->l, e->out, &e->point, term);
}

static void lower_unary(Lowering *l, int function)
{
    Element e = begin(l);
    if (arg_integer(l, "decimals", 0))
        lower_unsupported(l, "it rounds to decimals");
    finish(&e, unary(l, function, e.x));
}

static void lower_binary(Lowering *l, int function)
{
    Element e = begin(l);
    finish(&e, binary(l, function, e.x, promoted(&e, "other")));
}

enum { PLUS, MINUS, MINUS_FROM };

static void lower_sum(Lowering *l, int variant)
{
    Element e = begin(l);
    Term *x = e.x, *y = promoted(&e, "other"), *alpha = operand(l, "alpha", &e.point);
    if (variant == MINUS_FROM) {
        x = y;
        y = e.x;
    }
    if (e.out->format == FMT_BOOL)
        finish(&e, binary(l, FN_OR, x, y));
    else
        finish(&e, binary(l, variant == PLUS ? FN_ADD : FN_SUB, x,
                          alpha ? binary(l, FN_MUL, alpha, y) : y));
}

static void lower_product(Lowering *l, int variant)
{
    (void)variant;
    lower_binary(l, result(l, 0)->format == FMT_BOOL ? FN_AND : FN_MUL);
}

static Term *truncated_quotient(Lowering *l, Term *x, Term *y)
{
    if (type_is_real(x->type) || type_is_real(y->type))
        return unary(l, FN_TRUNC, binary(l, FN_DIV, x, y));
    Term *size = binary(l, FN_FLOOR_DIV, unary(l, FN_ABS, x), unary(l, FN_ABS, y));
    if (x->least >= 0 && y->least > 0)
        return size;
    return binary(l, FN_MUL, size, binary(l, FN_MUL, unary(l, FN_SIGN, x), unary(l, FN_SIGN, y)));
}

static void lower_div(Lowering *l, int variant)
{
    (void)variant;
    Element e = begin(l);
    const char *mode = json_get_string(l->args, "rounding_mode", NULL);
    Term *y = promoted(&e, "other");
    if (mode && strcmp(mode, "trunc") == 0)
        finish(&e, truncated_quotient(l, e.x, y));
    else
        finish(&e, binary(l, mode ? FN_FLOOR_DIV : FN_DIV, e.x, y));
}

static void lower_fmod(Lowering *l, int variant)
{
    (void)variant;
    Element e = begin(l);
    Term *y = promoted(&e, "other");
    finish(&e, binary(l, FN_SUB, e.x, binary(l, FN_MUL, y, truncated_quotient(l, e.x, y))));
}

static void lower_comparison(Lowering *l, int function)
{
    Element e = begin(l);
    const Value *self = arg_optional(l, "self");
    Term *y = required(l, "other", &e.point);
    /* PyTorch rounds a number to the dtype of the tensor that it is compared with. */
    if (self && type_is_real(self->format) && !arg_optional(l, "other"))
        y = term_cast(l->terms, self->format, y);
    finish(&e, binary(l, function, e.x, y));
}

static void lower_bitwise(Lowering *l, int function)
{
    FunctionId logical = function == FN_BIT_AND ? FN_AND : function == FN_BIT_OR ? FN_OR : FN_NE;
    lower_binary(l, result(l, 0)->format == FMT_BOOL ? (int)logical : function);
}

static void lower_bitwise_not(Lowering *l, int variant)
{
    (void)variant;
    Element e = begin(l);
    finish(&e, e.out->format == FMT_BOOL ? unary(l, FN_NOT, e.x)
                                         : binary(l, FN_SUB, integer(l, -1), e.x));
}

static void lower_logical_xor(Lowering *l, int variant)
{
    (void)variant;
    Element e = begin(l);
    finish(&e, binary(l, FN_NE, unary(l, FN_NOT, e.x), unary(l, FN_NOT, promoted(&e, "other"))));
}

static Term *power(Lowering *l, Term *x, Term *y)
{
    if (term_is(y, 1))
        return x;
    if (term_is(y, 2))
        return binary(l, FN_MUL, x, x);
    if (term_is(y, 3))
        return binary(l, FN_MUL, binary(l, FN_MUL, x, x), x);
    if (term_is(y, 0.5) || term_is(y, -0.5))
        return unary(l, term_is(y, 0.5) ? FN_SQRT : FN_RSQRT, x);
    if (term_is(y, -1))
        return binary(l, FN_DIV, number(l, 1), x);
    if (type_is_real(x->type) || type_is_real(y->type))
        return binary(l, FN_POW, x, y);
    return unary(l, FN_ROUND, binary(l, FN_POW, term_cast(l->terms, FMT_F64, x), y));
}

static void lower_pow(Lowering *l, int variant)
{
    (void)variant;
    Element e = begin(l);
    finish(&e, power(l, e.x, promoted(&e, "exponent")));
}

static Term *clamp(Lowering *l, Term *x, Term *least, Term *most)
{
    x = least ? binary(l, FN_MAX, x, least) : x;
    return most ? binary(l, FN_MIN, x, most) : x;
}

static void lower_clamp(Lowering *l, int hardtanh)
{
    Element e = begin(l);
    finish(&e, clamp(l, e.x, operand(l, hardtanh ? "min_val" : "min", &e.point),
                     operand(l, hardtanh ? "max_val" : "max", &e.point)));
}

static Term *rounded(const Element *e, Term *term)
{
    return term_cast(e->l->terms, e->out->format, term);
}

static void lower_where(Lowering *l, int variant)
{
    (void)variant;
    Element e = begin(l);
    finish(&e, choose(l, required(l, "condition", &e.point), rounded(&e, e.x),
                      rounded(&e, promoted(&e, "other"))));
}

static void lower_masked_fill(Lowering *l, int variant)
{
    (void)variant;
    Element e = begin(l);
    finish(&e, choose(l, required(l, "mask", &e.point), rounded(&e, promoted(&e, "value")), e.x));
}

/* self + value * (tensor1 FUNCTION tensor2) */
static void lower_addc(Lowering *l, int function)
{
    Element e = begin(l);
    Term *inner = binary(l, function, promoted(&e, "tensor1"), promoted(&e, "tensor2"));
    finish(&e, binary(l, FN_ADD, e.x, binary(l, FN_MUL, promoted(&e, "value"), inner)));
}

static Term *scaled(const Element *e, double factor, Term *x)
{
    return binary(e->l, FN_MUL, number(e->l, factor), x);
}

static Term *reciprocal(const Element *e)
{
    return binary(e->l, FN_DIV, number(e->l, 1), e->x);
}

static Term *log10_of(const Element *e)
{
    return scaled(e, M_LOG10E, unary(e->l, FN_LOG, e->x));
}

static Term *is_infinite(const Element *e)
{
    return binary(e->l, FN_EQ, unary(e->l, FN_ABS, e->x), number(e->l, INFINITY));
}

static Term *gelu(const Element *e)
{
    bool approximate = strcmp(json_get_string(e->l->args, "approximate", "none"), "tanh") == 0;
    return unary(e->l, approximate ? FN_GELU_TANH : FN_GELU, e->x);
}

static Term *leaky_relu(const Element *e)
{
    Lowering *l = e->l;
    return choose(l, binary(l, FN_GT, e->x, number(l, 0)), e->x,
                  binary(l, FN_MUL, promoted(e, "negative_slope"), e->x));
}

static Term *elu(const Element *e)
{
    Lowering *l = e->l;
    Term *below = unary(l, FN_EXPM1, binary(l, FN_MUL, promoted(e, "input_scale"), e->x));
    return binary(l, FN_MUL, promoted(e, "scale"),
                  choose(l, binary(l, FN_GT, e->x, number(l, 0)), e->x,
                         binary(l, FN_MUL, promoted(e, "alpha"), below)));
}

static Term *softplus(const Element *e)
{
    Lowering *l = e->l;
    Term *beta = promoted(e, "beta"), *x = binary(l, FN_MUL, beta, e->x);
    Term *smooth = binary(l, FN_DIV, unary(l, FN_SOFTPLUS, x), beta);
    /* From the default threshold on, the two sides are the same number in f32. */
    if (arg_real(l, "threshold", 20) >= 20)
        return smooth;
    return choose(l, binary(l, FN_GT, x, promoted(e, "threshold")), e->x, smooth);
}

static Term *mish(const Element *e)
{
    return binary(e->l, FN_MUL, e->x, unary(e->l, FN_TANH, unary(e->l, FN_SOFTPLUS, e->x)));
}

static Term *hardsigmoid(const Element *e)
{
    Lowering *l = e->l;
    Term *ramp = clamp(l, binary(l, FN_ADD, e->x, number(l, 3)), number(l, 0), number(l, 6));
    return binary(l, FN_DIV, ramp, number(l, 6));
}

static Term *hardswish(const Element *e)
{
    return binary(e->l, FN_MUL, e->x, hardsigmoid(e));
}

static Term *xlogy(const Element *e)
{
    Lowering *l = e->l;
    return choose(l, binary(l, FN_EQ, e->x, number(l, 0)), number(l, 0),
                  binary(l, FN_MUL, e->x, unary(l, FN_LOG, promoted(e, "other"))));
}

enum { RECIPROCAL, LOG10, ISINF, GELU, LEAKY, ELU, SOFTPLUS, MISH, HARDSIGMOID, HARDSWISH, XLOGY };

static void lower_formula(Lowering *l, int variant)
{
    static Term *(*const formulas[])(const Element *) = {[RECIPROCAL] = reciprocal,
                                                         [LOG10] = log10_of,
                                                         [ISINF] = is_infinite,
                                                         [GELU] = gelu,
                                                         [LEAKY] = leaky_relu,
                                                         [ELU] = elu,
                                                         [SOFTPLUS] = softplus,
                                                         [MISH] = mish,
                                                         [HARDSIGMOID] = hardsigmoid,
                                                         [HARDSWISH] = hardswish,
                                                         [XLOGY] = xlogy};
    Element e = begin(l);
    finish(&e, formulas[variant](&e));
}

const Rule elementwise_rules[] = {
    {"abs", lower_unary, FN_ABS, REAL_ONLY},
    {"neg", lower_unary, FN_NEG, REAL_ONLY},
    {"sign", lower_unary, FN_SIGN, REAL_ONLY},
    {"relu", lower_unary, FN_RELU, REAL_ONLY},
    {"floor", lower_unary, FN_FLOOR, REAL_ONLY},
    {"ceil", lower_unary, FN_CEIL, REAL_ONLY},
    {"round", lower_unary, FN_ROUND, REAL_ONLY},
    {"trunc", lower_unary, FN_TRUNC, REAL_ONLY},
    {"sqrt", lower_unary, FN_SQRT, REAL_ONLY},
    {"rsqrt", lower_unary, FN_RSQRT, REAL_ONLY},
    {"exp", lower_unary, FN_EXP, REAL_ONLY},
    {"exp2", lower_unary, FN_EXP2, REAL_ONLY},
    {"expm1", lower_unary, FN_EXPM1, REAL_ONLY},
    {"log", lower_unary, FN_LOG, REAL_ONLY},
    {"log2", lower_unary, FN_LOG2, REAL_ONLY},
    {"log1p", lower_unary, FN_LOG1P, REAL_ONLY},
    {"sin", lower_unary, FN_SIN, REAL_ONLY},
    {"cos", lower_unary, FN_COS, REAL_ONLY},
    {"tan", lower_unary, FN_TAN, REAL_ONLY},
    {"atan", lower_unary, FN_ATAN, REAL_ONLY},
    {"tanh", lower_unary, FN_TANH, REAL_ONLY},
    {"erf", lower_unary, FN_ERF, REAL_ONLY},
    {"sigmoid", lower_unary, FN_SIGMOID, REAL_ONLY},
    {"silu", lower_unary, FN_SILU, REAL_ONLY},
    {"isnan", lower_unary, FN_ISNAN, REAL_ONLY},
    {"sgn", lower_unary, FN_SIGN, REAL_ONLY},
    {"logical_not", lower_unary, FN_NOT, REAL_ONLY},
    {"minimum", lower_binary, FN_MIN, REAL_ONLY},
    {"maximum", lower_binary, FN_MAX, REAL_ONLY},
    {"atan2", lower_binary, FN_ATAN2, REAL_ONLY},
    {"floor_divide", lower_binary, FN_FLOOR_DIV, REAL_ONLY},
    {"remainder", lower_binary, FN_MOD, REAL_ONLY},
    {"logical_and", lower_binary, FN_AND, REAL_ONLY},
    {"logical_or", lower_binary, FN_OR, REAL_ONLY},
    {"bitwise_left_shift", lower_binary, FN_SHIFT_LEFT, REAL_ONLY},
    {"bitwise_right_shift", lower_binary, FN_SHIFT_RIGHT, REAL_ONLY},
    {"__lshift__", lower_binary, FN_SHIFT_LEFT, REAL_ONLY},
    {"__rshift__", lower_binary, FN_SHIFT_RIGHT, REAL_ONLY},
    {"lt", lower_comparison, FN_LT, REAL_ONLY},
    {"le", lower_comparison, FN_LE, REAL_ONLY},
    {"gt", lower_comparison, FN_GT, REAL_ONLY},
    {"ge", lower_comparison, FN_GE, REAL_ONLY},
    {"eq", lower_comparison, FN_EQ, REAL_ONLY},
    {"ne", lower_comparison, FN_NE, REAL_ONLY},
    {"bitwise_and", lower_bitwise, FN_BIT_AND, REAL_ONLY},
    {"bitwise_or", lower_bitwise, FN_BIT_OR, REAL_ONLY},
    {"bitwise_xor", lower_bitwise, FN_BIT_XOR, REAL_ONLY},
    {"add", lower_sum, PLUS, REAL_ONLY},
    {"sub", lower_sum, MINUS, REAL_ONLY},
    {"rsub", lower_sum, MINUS_FROM, REAL_ONLY},
    {"mul", lower_product, 0, REAL_ONLY},
    {"div", lower_div, 0, REAL_ONLY},
    {"fmod", lower_fmod, 0, REAL_ONLY},
    {"bitwise_not", lower_bitwise_not, 0, REAL_ONLY},
    {"logical_xor", lower_logical_xor, 0, REAL_ONLY},
    {"pow", lower_pow, 0, REAL_ONLY},
    {"where", lower_where, 0, REAL_ONLY},
    {"masked_fill", lower_masked_fill, 0, REAL_ONLY},
    {"clamp", lower_clamp, false, REAL_ONLY},
    {"clamp_min", lower_clamp, false, REAL_ONLY},
    {"clamp_max", lower_clamp, false, REAL_ONLY},
    {"hardtanh", lower_clamp, true, REAL_ONLY},
    {"addcmul", lower_addc, FN_MUL, REAL_ONLY},
    {"addcdiv", lower_addc, FN_DIV, REAL_ONLY},
    {"reciprocal", lower_formula, RECIPROCAL, REAL_ONLY},
    {"log10", lower_formula, LOG10, REAL_ONLY},
    {"isinf", lower_formula, ISINF, REAL_ONLY},
    {"gelu", lower_formula, GELU, REAL_ONLY},
    {"leaky_relu", lower_formula, LEAKY, REAL_ONLY},
    {"elu", lower_formula, ELU, REAL_ONLY},
    {"softplus", lower_formula, SOFTPLUS, REAL_ONLY},
    {"mish", lower_formula, MISH, REAL_ONLY},
    {"hardsigmoid", lower_formula, HARDSIGMOID, REAL_ONLY},
    {"hardswish", lower_formula, HARDSWISH, REAL_ONLY},
    {"xlogy", lower_formula, XLOGY, REAL_ONLY},
    {0},
};

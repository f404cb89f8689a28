/* Elementwise operators that are formulas in the functions of the IR: activations, mostly. */
#include "einsum/lower/rules/rules.h"

#include <math.h>
#include <string.h>

static Term *scaled(const Elementwise *e, double factor, Term *x)
{
    return binary(e->l, FN_MUL, number(e->l, factor), x);
}

static Term *reciprocal(const Elementwise *e)
{
    return binary(e->l, FN_DIV, number(e->l, 1), e->x);
}

static Term *log10_of(const Elementwise *e)
{
    return scaled(e, M_LOG10E, unary(e->l, FN_LOG, e->x));
}

static Term *is_infinite(const Elementwise *e)
{
    return binary(e->l, FN_EQ, unary(e->l, FN_ABS, e->x), number(e->l, INFINITY));
}

static Term *gelu(const Elementwise *e)
{
    bool approximate = strcmp(json_get_string(e->l->args, "approximate", "none"), "tanh") == 0;
    return unary(e->l, approximate ? FN_GELU_TANH : FN_GELU, e->x);
}

static Term *leaky_relu(const Elementwise *e)
{
    Lowering *l = e->l;
    return choose(l, binary(l, FN_GT, e->x, number(l, 0)), e->x,
                  binary(l, FN_MUL, element_operand(e, "negative_slope"), e->x));
}

static Term *elu(const Elementwise *e)
{
    Lowering *l = e->l;
    Term *below = unary(l, FN_EXPM1, binary(l, FN_MUL, element_operand(e, "input_scale"), e->x));
    return binary(l, FN_MUL, element_operand(e, "scale"),
                  choose(l, binary(l, FN_GT, e->x, number(l, 0)), e->x,
                         binary(l, FN_MUL, element_operand(e, "alpha"), below)));
}

static Term *softplus(const Elementwise *e)
{
    Lowering *l = e->l;
    Term *beta = element_operand(e, "beta"), *x = binary(l, FN_MUL, beta, e->x);
    Term *smooth = binary(l, FN_DIV, unary(l, FN_SOFTPLUS, x), beta);
    /* From the default threshold on, the two sides are the same number in f32. */
    if (arg_real(l, "threshold", 20) >= 20)
        return smooth;
    return choose(l, binary(l, FN_GT, x, element_operand(e, "threshold")), e->x, smooth);
}

static Term *mish(const Elementwise *e)
{
    return binary(e->l, FN_MUL, e->x, unary(e->l, FN_TANH, unary(e->l, FN_SOFTPLUS, e->x)));
}

static Term *hardsigmoid(const Elementwise *e)
{
    Lowering *l = e->l;
    Term *ramp = clamped(l, binary(l, FN_ADD, e->x, number(l, 3)), number(l, 0), number(l, 6));
    return binary(l, FN_DIV, ramp, number(l, 6));
}

static Term *hardswish(const Elementwise *e)
{
    return binary(e->l, FN_MUL, e->x, hardsigmoid(e));
}

static Term *xlogy(const Elementwise *e)
{
    Lowering *l = e->l;
    return choose(l, binary(l, FN_EQ, e->x, number(l, 0)), number(l, 0),
                  binary(l, FN_MUL, e->x, unary(l, FN_LOG, element_operand(e, "other"))));
}

static Term *one_plus(const Elementwise *e, FunctionId function, Term *x)
{
    return binary(e->l, function, number(e->l, 1), x);
}

static Term *square(const Elementwise *e, Term *x)
{
    return binary(e->l, FN_MUL, x, x);
}

static Term *sinh_of(const Elementwise *e)
{
    Lowering *l = e->l;
    return scaled(
        e, 0.5,
        binary(l, FN_SUB, unary(l, FN_EXPM1, e->x), unary(l, FN_EXPM1, unary(l, FN_NEG, e->x))));
}

static Term *cosh_of(const Elementwise *e)
{
    Lowering *l = e->l;
    return scaled(
        e, 0.5,
        binary(l, FN_ADD, unary(l, FN_EXP, e->x), unary(l, FN_EXP, unary(l, FN_NEG, e->x))));
}

static Term *other_leg(const Elementwise *e)
{
    return unary(e->l, FN_SQRT, one_plus(e, FN_SUB, square(e, e->x)));
}

static Term *asin_of(const Elementwise *e)
{
    return binary(e->l, FN_ATAN2, e->x, other_leg(e));
}

static Term *acos_of(const Elementwise *e)
{
    return binary(e->l, FN_ATAN2, other_leg(e), e->x);
}

static Term *atanh_of(const Elementwise *e)
{
    Lowering *l = e->l;
    return scaled(
        e, 0.5,
        binary(l, FN_SUB, unary(l, FN_LOG1P, e->x), unary(l, FN_LOG1P, unary(l, FN_NEG, e->x))));
}

static Term *asinh_of(const Elementwise *e)
{
    Lowering *l = e->l;
    Term *size = unary(l, FN_ABS, term_cast(l->terms, FMT_F64, e->x));
    Term *root = unary(l, FN_SQRT, one_plus(e, FN_ADD, square(e, size)));
    return binary(l, FN_MUL, unary(l, FN_SIGN, e->x),
                  unary(l, FN_LOG, binary(l, FN_ADD, size, root)));
}

static Term *acosh_of(const Elementwise *e)
{
    Lowering *l = e->l;
    Term *root = unary(l, FN_SQRT, binary(l, FN_SUB, square(e, e->x), number(l, 1)));
    return unary(l, FN_LOG, binary(l, FN_ADD, e->x, root));
}

static Term *past_nan(const Elementwise *e, FunctionId function)
{
    Lowering *l = e->l;
    Term *y = element_operand(e, "other"), *both = binary(l, function, e->x, y);
    if (!type_is_real(both->type))
        return both;
    return choose(l, unary(l, FN_ISNAN, e->x), y, choose(l, unary(l, FN_ISNAN, y), e->x, both));
}

static Term *fmax_of(const Elementwise *e)
{
    return past_nan(e, FN_MAX);
}

static Term *fmin_of(const Elementwise *e)
{
    return past_nan(e, FN_MIN);
}

static Term *erfc_of(const Elementwise *e)
{
    return one_plus(e, FN_SUB, unary(e->l, FN_ERF, term_cast(e->l->terms, FMT_F64, e->x)));
}

static Term *hypot_of(const Elementwise *e)
{
    return unary(e->l, FN_SQRT,
                 binary(e->l, FN_ADD, square(e, e->x), square(e, element_operand(e, "other"))));
}

/* The reciprocal shows the sign of a zero. */
static Term *is_negative(const Elementwise *e, Term *x)
{
    Lowering *l = e->l;
    return binary(l, FN_LT, binary(l, FN_MIN, x, one_plus(e, FN_DIV, x)), number(l, 0));
}

static Term *sign_bit(const Elementwise *e)
{
    return is_negative(e, e->x);
}

static Term *copied_sign(const Elementwise *e)
{
    Term *size = unary(e->l, FN_ABS, e->x);
    return choose(e->l, is_negative(e, element_operand(e, "other")), unary(e->l, FN_NEG, size),
                  size);
}

/* clang-format off */
#define FORMULAS(ROW) \
    ROW("reciprocal", reciprocal) ROW("log10", log10_of) ROW("isinf", is_infinite) \
    ROW("gelu", gelu) ROW("leaky_relu", leaky_relu) ROW("elu", elu) \
    ROW("softplus", softplus) ROW("mish", mish) ROW("hardsigmoid", hardsigmoid) \
    ROW("hardswish", hardswish) ROW("xlogy", xlogy) ROW("sinh", sinh_of) \
    ROW("cosh", cosh_of) ROW("asin", asin_of) ROW("acos", acos_of) \
    ROW("atanh", atanh_of) ROW("erfc", erfc_of) ROW("hypot", hypot_of) \
    ROW("signbit", sign_bit) ROW("copysign", copied_sign) ROW("asinh", asinh_of) \
    ROW("acosh", acosh_of) ROW("fmax", fmax_of) ROW("fmin", fmin_of)
#define NUMBER(name, formula) NUMBER_##formula,
#define FUNCTION(name, formula) formula,
#define RULE(name, formula) {name, lower_formula, NUMBER_##formula, REAL_ONLY},
/* clang-format on */

enum { FORMULAS(NUMBER) };

static void lower_formula(Lowering *l, int variant)
{
    static Term *(*const formulas[])(const Elementwise *) = {FORMULAS(FUNCTION)};
    Elementwise e = element_begin(l);
    element_write(&e, formulas[variant](&e));
}

const OperatorRule formula_rules[] = {FORMULAS(RULE){0}};

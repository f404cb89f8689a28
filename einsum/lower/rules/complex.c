/* Complex numbers as pairs of reals, and Fourier transforms. */
#include "einsum/lower/rules/rules.h"

#include <math.h>
#include <string.h>

typedef struct Complex {
    Term *re, *im;
} Complex;

/* Fresh variables for a value's axes, without the one that tells the parts apart. */
static Point elements_of(Lowering *l, const GraphValue *value)
{
    GraphValue whole = *value;
    whole.window.rank -= whole.complex;
    return value_point(l, &whole);
}

static Complex complex_operand(Lowering *l, const char *name, const Point *point)
{
    const GraphValue *value = arg_optional(l, name);
    const Json *parts = json_get(arg(l, name), "complex");
    if (parts && parts->count == 2)
        return (Complex){graph_constant(l, &parts->items[0]), graph_constant(l, &parts->items[1])};
    if (!value || !value->complex)
        return (Complex){required(l, name, point), number(l, 0)};
    Point re = *point, im = *point;
    point_push(&re, integer(l, 0));
    point_push(&im, integer(l, 1));
    return (Complex){value_broadcast(l, value, &re), value_broadcast(l, value, &im)};
}

static void write_complex(Lowering *l, const Point *point, Complex z)
{
    GraphValue *out = result(l, 0);
    Point at = *point;
    if (point->rank + out->complex != out->window.rank)
        lower_malformed(l, "the result of %s has the wrong rank", l->op);
    if (out->complex) {
        point_push(&at, fresh_variable(l, 2));
        z.re = choose(l, at.at[point->rank], hold(l, "im", z.im), hold(l, "re", z.re));
    }
    value_write(l, out, &at, z.re);
}

static Complex times(Lowering *l, Complex a, Complex b)
{
    return (Complex){
        binary(l, FN_SUB, binary(l, FN_MUL, a.re, b.re), binary(l, FN_MUL, a.im, b.im)),
        binary(l, FN_ADD, binary(l, FN_MUL, a.re, b.im), binary(l, FN_MUL, a.im, b.re))};
}

static Complex conjugate(Lowering *l, Complex z)
{
    return (Complex){z.re, unary(l, FN_NEG, z.im)};
}

static Term *squared_size(Lowering *l, Complex z)
{
    return binary(l, FN_ADD, binary(l, FN_MUL, z.re, z.re), binary(l, FN_MUL, z.im, z.im));
}

static Complex each_part(Lowering *l, FunctionId function, Complex a, Complex b)
{
    return (Complex){binary(l, function, a.re, b.re), binary(l, function, a.im, b.im)};
}

static Complex divided(Lowering *l, Complex a, Complex b)
{
    if (term_is(b.im, 0))
        return each_part(l, FN_DIV, a, (Complex){b.re, b.re});
    Term *size = hold(l, "size", squared_size(l, b));
    return each_part(l, FN_DIV, times(l, a, conjugate(l, b)), (Complex){size, size});
}

static Complex polar(Lowering *l, Term *size, Term *angle)
{
    return (Complex){binary(l, FN_MUL, size, unary(l, FN_COS, angle)),
                     binary(l, FN_MUL, size, unary(l, FN_SIN, angle))};
}

static Complex arithmetic(Lowering *l, const char *name, const Point *point)
{
    bool adds = strcmp(name, "add") == 0;
    if (!arg(l, "self"))
        lower_unsupported(l, "it has no rule for complex tensors");
    Complex z = complex_operand(l, "self", point);
    if (adds || strcmp(name, "sub") == 0)
        return each_part(
            l, adds ? FN_ADD : FN_SUB, z,
            times(l, complex_operand(l, "alpha", point), complex_operand(l, "other", point)));
    if (strcmp(name, "mul") == 0)
        return times(l, z, complex_operand(l, "other", point));
    if (strcmp(name, "div") == 0)
        return divided(l, z, complex_operand(l, "other", point));
    if (strcmp(name, "neg") == 0)
        return (Complex){unary(l, FN_NEG, z.re), unary(l, FN_NEG, z.im)};
    if (strcmp(name, "abs") == 0)
        return (Complex){unary(l, FN_SQRT, squared_size(l, z)), number(l, 0)};
    if (strcmp(name, "exp") == 0)
        return polar(l, hold(l, "size", unary(l, FN_EXP, z.re)), z.im);
    lower_unsupported(l, "it has no rule for complex tensors");
}

void lower_complex_arithmetic(Lowering *l, const char *name)
{
    Point point = elements_of(l, result(l, 0));
    write_complex(l, &point, arithmetic(l, name, &point));
}

enum { FROM_PARTS, POLAR, CONJUGATE, ANGLE };

static void lower_complex(Lowering *l, int variant)
{
    Point point = elements_of(l, result(l, 0));
    Complex z;
    if (variant == FROM_PARTS)
        z = (Complex){required(l, "real", &point), required(l, "imag", &point)};
    else if (variant == POLAR)
        z = polar(l, required(l, "abs", &point), required(l, "angle", &point));
    else
        z = complex_operand(l, "self", &point);
    if (variant == ANGLE)
        z.re = binary(l, FN_ATAN2, z.im, z.re);
    write_complex(l, &point, variant == CONJUGATE ? conjugate(l, z) : z);
}

static Complex complex_replace(Lowering *l, Complex z, const Term *variable, Term *image)
{
    return (Complex){term_replace(l->terms, z.re, variable, image),
                     term_replace(l->terms, z.im, variable, image)};
}

/* Transforms z along one axis of the point. The inverse swaps the parts before and after. */
static Complex transform(Lowering *l, const Point *point, int axis, Complex z, bool forward)
{
    Term *along = point->at[axis];
    if (along->kind != TERM_VARIABLE)
        return z;
    FormatId type = format_arithmetic(result(l, 0)->format);
    Point rows = rows_along(l, point, axis, along->integer);
    z = complex_replace(l, z, along, rows.at[rows.rank - 1]);
    Tensor *parts[2];
    parts[!forward] = define_local(l, "re", ROLE_LET, &rows, term_cast(l->terms, type, z.re));
    parts[forward] = define_local(l, "im", ROLE_LET, &rows, term_cast(l->terms, type, z.im));
    Stmt *stmt = build_intrinsic(&l->builder, INTRINSIC_FFT, parts, NULL,
                                 (const char *[]){"fft_re", "fft_im"});
    return (Complex){read_row(l, stmt->results[!forward], &rows, along),
                     read_row(l, stmt->results[forward], &rows, along)};
}

/* The whole spectrum of a real signal along an axis, from its first half. */
static Complex mirrored(Lowering *l, Complex z, const Term *half, Term *whole, int64_t extent)
{
    Term *first = binary(l, FN_LE, whole, integer(l, extent / 2));
    Complex low = complex_replace(l, z, half, whole);
    Complex high =
        conjugate(l, complex_replace(l, z, half, binary(l, FN_SUB, integer(l, extent), whole)));
    return (Complex){choose(l, first, low.re, high.re), choose(l, first, low.im, high.im)};
}

enum { COMPLEX_TO_COMPLEX, REAL_TO_COMPLEX, COMPLEX_TO_REAL };

static void lower_fft(Lowering *l, int variant)
{
    GraphValue *self = arg_tensor(l, "self"), *out = result(l, 0);
    const Json *dims = graph_member(l, l->args, "dim", JSON_ARRAY);
    bool forward = arg_integer(l, "forward", variant == REAL_TO_COMPLEX);
    Point point = elements_of(l, self);
    Complex z = complex_operand(l, "self", &point);
    double size = 1;
    for (int i = 0; i < dims->count; i++) {
        int axis = axis_of(l, self, dims->items[i].integer);
        int64_t given = self->window.shape[axis], wanted = out->window.shape[axis];
        Term *before = point.at[axis];
        if (variant == COMPLEX_TO_REAL && i == dims->count - 1) {
            point.at[axis] = fresh_variable(l, wanted);
            z = mirrored(l, z, before, point.at[axis], wanted);
        }
        z = transform(l, &point, axis, z, forward);
        size *= (double)(variant == COMPLEX_TO_REAL ? wanted : given);
        if (wanted < given && variant == REAL_TO_COMPLEX) {
            point.at[axis] = fresh_variable(l, wanted);
            z = complex_replace(l, z, before, point.at[axis]);
        }
    }
    /* The normalization is 0, 1 or 2: the power of the size's square root to divide by. */
    Term *divisor = number(l, pow(size, arg_real(l, "normalization", 0) / 2));
    write_complex(l, &point, divided(l, z, (Complex){divisor, number(l, 0)}));
}

const OperatorRule complex_rules[] = {
    {"complex", lower_complex, FROM_PARTS, COMPLEX_TOO},
    {"polar", lower_complex, POLAR, COMPLEX_TOO},
    {"_conj_physical conj_physical", lower_complex, CONJUGATE, COMPLEX_TOO},
    {"angle", lower_complex, ANGLE, COMPLEX_TOO},
    {"_fft_c2c", lower_fft, COMPLEX_TO_COMPLEX, COMPLEX_TOO},
    {"_fft_r2c", lower_fft, REAL_TO_COMPLEX, COMPLEX_TOO},
    {"_fft_c2r", lower_fft, COMPLEX_TO_REAL, COMPLEX_TOO},
    {0},
};

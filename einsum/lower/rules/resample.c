/* The gradients of upsampling, for which PyTorch has no decomposition. Each element of the incoming
 * gradient is added to the elements that it was interpolated from. */
#include "einsum/lower/rules/rules.h"

#include <math.h>

/* A place between elements, as a fraction. */
typedef struct Fraction {
    Term *numerator;
    int64_t denominator;
} Fraction;

static void check_scales(Lowering *l, int axis, int naxes, int64_t from, int64_t to)
{
    static const char *const names[] = {"scales_d", "scales_h", "scales_w"};
    double scale = arg_real(l, naxes == 1 ? "scales" : names[3 - naxes + axis], 0);
    if (scale > 0 && fabs(scale * (double)from - (double)to) > 1e-6)
        lower_unsupported(l, "its scale factor does not give a whole size");
}

static Fraction source_of(Lowering *l, Term *subscript, int64_t from, int64_t to)
{
    Terms *t = l->terms;
    if (!arg(l, "align_corners"))
        return (Fraction){term_scale(t, subscript, from), to};
    if (arg_integer(l, "align_corners", false))
        return (Fraction){term_scale(t, subscript, from - 1), to > 1 ? to - 1 : 1};
    Term *centre = term_shift(t, term_scale(t, subscript, 2 * from), from - to);
    return (Fraction){binary(l, FN_MAX, centre, integer(l, 0)), 2 * to};
}

/* Adds to the lower neighbour on each axis, or the upper one where the corner has a bit set. */
static void spread(Lowering *l, const Point *point, int naxes, unsigned corner)
{
    Terms *t = l->terms;
    GraphValue *out = result(l, 0), *gradient = arg_tensor(l, "grad_output");
    Point at = *point;
    Term *share = value_read(l, gradient, point);
    for (int i = 0; i < naxes; i++) {
        int axis = axis_of(l, out, i - naxes);
        int64_t from = out->window.shape[axis], to = gradient->window.shape[axis];
        check_scales(l, i, naxes, from, to);
        Fraction place = source_of(l, point->at[axis], from, to);
        bool upper = corner >> i & 1;
        Term *neighbour =
            term_shift(t, term_quotient(t, place.numerator, place.denominator), upper);
        at.at[axis] = binary(l, FN_MIN, neighbour, integer(l, from - 1));
        if (!arg(l, "align_corners"))
            continue;
        Term *past = term_remainder(t, place.numerator, place.denominator);
        Term *whole = integer(l, place.denominator);
        Term *weight = binary(l, FN_DIV, upper ? past : binary(l, FN_SUB, whole, past), whole);
        share = binary(l, FN_MUL, share, hold(l, "weight", weight));
    }
    value_scatter(l, out, STMT_ADD, point, &at, share);
}

/* The linear operators are those that have the argument align_corners. */
static void lower_upsample_backward(Lowering *l, int naxes)
{
    Point all = value_point(l, result(l, 0)), point = value_point(l, arg_tensor(l, "grad_output"));
    value_write(l, result(l, 0), &all, integer(l, 0));
    for (unsigned corner = 0; corner < (arg(l, "align_corners") ? 1U << naxes : 1); corner++)
        spread(l, &point, naxes, corner);
}

const OperatorRule resample_rules[] = {
    {"upsample_nearest1d_backward upsample_linear1d_backward", lower_upsample_backward, 1,
     REAL_ONLY},
    {"upsample_nearest2d_backward upsample_bilinear2d_backward", lower_upsample_backward, 2,
     REAL_ONLY},
    {"upsample_nearest3d_backward upsample_trilinear3d_backward", lower_upsample_backward, 3,
     REAL_ONLY},
    {0},
};

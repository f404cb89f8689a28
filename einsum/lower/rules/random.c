/* Random operators. A hash of the node and the position stands in for PyTorch's generator: the
 * numbers have the right distribution, cost no bytes, and are data, so a dropout saves nothing. */
#include "einsum/lower/rules/rules.h"

#include <math.h>

/* In [0, 1), and independent for each stream. */
static Term *uniform(Lowering *l, const Point *point, int stream)
{
    enum { BITS = 24 };
    Window dense = window_row_major(&result(l, 0)->window);
    int64_t salt = (INT64_C(2) * l->node + stream + 1) << 31;
    Term *hash = term_shift(l->terms, window_offset(l->terms, &dense, point), salt);
    for (int round = 0; round < 2; round++) {
        Term *mixed = binary(l, FN_BIT_XOR, hash, binary(l, FN_SHIFT_RIGHT, hash, integer(l, 29)));
        hash = binary(l, FN_MUL, mixed, integer(l, INT64_C(0x5851F42D4C957F2D)));
    }
    Term *top = binary(l, FN_BIT_AND, binary(l, FN_SHIFT_RIGHT, hash, integer(l, 64 - BITS)),
                       integer(l, (1 << BITS) - 1));
    return hold_whole(l, "noise", binary(l, FN_MUL, top, number(l, ldexp(1, -BITS))));
}

static Term *exponential(Lowering *l, const Point *point)
{
    return unary(l, FN_NEG, unary(l, FN_LOG1P, unary(l, FN_NEG, uniform(l, point, 0))));
}

/* By the method of Box and Muller. */
static Term *normal(Lowering *l, const Point *point)
{
    Term *radius = unary(l, FN_SQRT, binary(l, FN_MUL, number(l, 2), exponential(l, point)));
    Term *angle = binary(l, FN_MUL, number(l, 2 * M_PI), uniform(l, point, 1));
    return binary(l, FN_MUL, radius, unary(l, FN_COS, angle));
}

static Term *parameter(Lowering *l, const char *name, const Point *point, double fallback)
{
    return arg(l, name) ? required(l, name, point) : number(l, fallback);
}

static Term *between(Lowering *l, const Point *point, Term *from, Term *to)
{
    return binary(l, FN_ADD, from,
                  binary(l, FN_MUL, binary(l, FN_SUB, to, from), uniform(l, point, 0)));
}

enum { UNIFORM, INTEGER, NORMAL, EXPONENTIAL, BERNOULLI };

static Term *drawn(Lowering *l, int distribution, const Point *at)
{
    switch (distribution) {
    case UNIFORM:
        return between(l, at, parameter(l, "from", at, 0), parameter(l, "to", at, 1));
    case INTEGER:
        return unary(l, FN_FLOOR,
                     between(l, at, parameter(l, "low", at, 0), required(l, "high", at)));
    case NORMAL:
        return binary(l, FN_ADD, parameter(l, "mean", at, 0),
                      binary(l, FN_MUL, parameter(l, "std", at, 1), normal(l, at)));
    case EXPONENTIAL:
        return binary(l, FN_DIV, exponential(l, at), parameter(l, "lambd", at, 1));
    default:
        return binary(l, FN_LT, uniform(l, at, 0), required(l, arg(l, "p") ? "p" : "self", at));
    }
}

static void lower_random(Lowering *l, int distribution)
{
    Point point = value_point(l, result(l, 0));
    value_write(l, result(l, 0), &point, drawn(l, distribution, &point));
}

const OperatorRule random_rules[] = {
    {"rand rand_like uniform", lower_random, UNIFORM, RANDOM},
    {"randint randint_like", lower_random, INTEGER, RANDOM},
    {"randn randn_like normal", lower_random, NORMAL, RANDOM},
    {"exponential", lower_random, EXPONENTIAL, RANDOM},
    {"bernoulli", lower_random, BERNOULLI, RANDOM},
    {0},
};

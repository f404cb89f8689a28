/* Operators whose arithmetic the IR does not spell out: special functions and factorisations. A
 * rule says which elements a result needs, and opaque() stands for the rest. */
#include "einsum/lower/rules/rules.h"

#include <math.h>
#include <strings.h>

static Term *opaque(Lowering *l, Term *x, double nominal)
{
    return binary(l, FN_OPAQUE, x, number(l, floor(fmin(nominal, 0x1p60))));
}

/* An element of a result that needs x. The number that is mixed in tells it from the elements of
 * other operators, results and places, lest work on them be taken for equal work. */
static Term *opaque_element(Lowering *l, Term *x, int result, Term *place)
{
    uint32_t mark = (uint32_t)result;
    for (const char *letter = l->op; *letter; letter++)
        mark = 31 * mark + (uint8_t)*letter;
    JSON_EACH (argument, l->args)
        if (argument->kind == JSON_INTEGER || argument->kind == JSON_REAL)
            mark = 31 * mark + (uint32_t)fmod(fabs(argument->real) * 1000, 0x1p31);
    return opaque(l, binary(l, FN_MAX, x, term_shift(l->terms, place, mark % (1 << 20))), 0);
}

static Term *place_in(Lowering *l, const GraphValue *value, const Point *point)
{
    Window dense = window_row_major(&value->window);
    return window_offset(l->terms, &dense, point);
}

static void lower_special(Lowering *l, UNUSED int variant)
{
    Point point = value_point(l, result(l, 0));
    Term *operands = NULL;
    JSON_EACH (argument, l->args)
        if (is_tensor(argument)) {
            Term *x = required(l, argument->key, &point);
            operands = operands ? binary(l, FN_MAX, operands, x) : x;
        }
    if (!operands)
        lower_unsupported(l, "it has no tensor");
    value_write(l, result(l, 0), &point, opaque_element(l, operands, 0, integer(l, 0)));
}

/* The elements of a matrix that are read, or that may be other than 0. */
typedef enum MatrixPart { WHOLE, LOWER, UPPER, BELOW_DIAGONAL, AS_TOLD } MatrixPart;

typedef struct Factorisation {
    const char *matrix, *vector, *sides; /* Arguments: the last are pivots and right-hand sides. */
    MatrixPart read;
    /* The nominal work on m by n, in thirds of m n min(m, n). A right-hand side adds 2 m n. */
    int thirds;
    MatrixPart results[3];
} Factorisation;

/* clang-format off */
#define FACTORISATIONS(ROW) \
    ROW(cholesky, "self", .read = AS_TOLD, .thirds = 1, .results = {AS_TOLD}) \
    ROW(linalg_cholesky_ex, "self", .read = AS_TOLD, .thirds = 1, .results = {AS_TOLD}) \
    ROW(cholesky_inverse, "self", .read = AS_TOLD, .thirds = 2) \
    ROW(cholesky_solve, "input2", .sides = "self", .read = AS_TOLD) \
    ROW(linalg_ldl_factor_ex, "self", .read = LOWER, .thirds = 1, .results = {LOWER}) \
    ROW(linalg_ldl_solve, "LD", "pivots", "B", .read = LOWER) \
    ROW(linalg_lu_factor_ex, "A", .thirds = 2) \
    ROW(linalg_lu, "A", .thirds = 2, .results = {WHOLE, LOWER, UPPER}) \
    ROW(linalg_lu_solve, "LU", "pivots", .sides = "B") \
    ROW(_linalg_solve_ex, "A", .sides = "B", .thirds = 2) \
    ROW(linalg_inv_ex, "A", .thirds = 6) \
    ROW(_linalg_det, "A", .thirds = 2) \
    ROW(_linalg_slogdet, "A", .thirds = 2) \
    ROW(linalg_qr, "A", .thirds = 4, .results = {WHOLE, UPPER}) \
    ROW(geqrf, "self", .thirds = 4) \
    ROW(linalg_householder_product, "input", "tau", .read = BELOW_DIAGONAL, .thirds = 4) \
    ROW(ormqr, "self", "input2", "input3", .read = BELOW_DIAGONAL) \
    ROW(linalg_lstsq, "self", .sides = "b", .thirds = 4) \
    ROW(_linalg_eigh, "A", .read = AS_TOLD, .thirds = 4) \
    ROW(_linalg_svd, "A", .thirds = 8) \
    ROW(linalg_pinv, "self", .thirds = 14) \
    ROW(linalg_eig, "self", .thirds = 30) \
    ROW(_linalg_eigvals, "self", .thirds = 30) \
    ROW(linalg_matrix_exp, "self", .thirds = 30)
#define NUMBER(name, ...) NUMBER_##name,
#define DESCRIPTION(name, ...) {__VA_ARGS__},
#define RULE(name, ...) {#name, lower_factorisation, NUMBER_##name, COMPLEX_TOO},
/* clang-format on */

enum { FACTORISATIONS(NUMBER) };

static Term *in_part(Lowering *l, MatrixPart part, const Point *point)
{
    if (part == WHOLE || point->rank < 2)
        return term_bool(l->terms, true);
    if (part == AS_TOLD)
        part = arg_integer(l, "upper", false) ||
                       strcasecmp(json_get_string(l->args, "UPLO", ""), "U") == 0
                   ? UPPER
                   : LOWER;
    return binary(l,
                  part == LOWER   ? FN_GE
                  : part == UPPER ? FN_LE
                                  : FN_GT,
                  point->at[point->rank - 2], point->at[point->rank - 1]);
}

/* Something that needs the last axes of a tensor, at the first so many subscripts of a point. */
static Term *all_of(Lowering *l, const GraphValue *value, int naxes, const Point *point, int nbatch,
                    MatrixPart part)
{
    if (value->complex || value->window.rank < naxes || nbatch + naxes > MAX_RANK)
        lower_unsupported(l, "it takes only real matrices");
    Point at = *point, over = {0};
    at.rank = nbatch;
    for (int i = value->window.rank - naxes; i < value->window.rank; i++) {
        point_push(&over, fresh_variable(l, value->window.shape[i]));
        point_push(&at, over.at[over.rank - 1]);
    }
    Term *read = in_part(l, part, &at);
    if (part == BELOW_DIAGONAL) { /* Only so many reflectors are used. */
        const Window *tau = &arg_tensor(l, arg(l, "tau") ? "tau" : "input2")->window;
        read = term_and(
            l->terms, read,
            term_within(l->terms, over.at[1], 0, window_extent(tau, axis_of(l, value, -2))));
    }
    return hold(l, "operand",
                term_reduce(l->terms, RED_MAX, &over, read, value_broadcast(l, value, &at)));
}

/* What a right-hand side adds to an element of the solution. Stores the number of batch axes. */
static Term *side_of(Lowering *l, const GraphValue *matrix, const GraphValue *sides,
                     const Point *point, int *nbatch)
{
    int rank = sides->window.rank;
    bool is_vector = rank == 1 || (rank == matrix->window.rank - 1 && point->rank == rank);
    int axis = axis_of(l, result(l, 0), is_vector || !arg_integer(l, "left", true) ? -1 : -2);
    *nbatch = point->rank - (is_vector ? 1 : 2);
    Point over = {1,
                  {fresh_variable(l, sides->window.shape[axis_of(l, sides, axis - point->rank)])}};
    Point at = point_with(point, axis, over.at[0]);
    return term_reduce(l->terms, RED_MAX, &over, NULL, value_broadcast(l, sides, &at));
}

static void lower_factorisation(Lowering *l, int variant)
{
    static const Factorisation table[] = {FACTORISATIONS(DESCRIPTION)};
    const Factorisation *f = &table[variant];
    const GraphValue *matrix = arg_tensor(l, f->matrix);
    double m = (double)matrix->window.shape[axis_of(l, matrix, -2)];
    double n = (double)matrix->window.shape[axis_of(l, matrix, -1)];
    for (int r = 0; r < l->results->count; r++) {
        const GraphValue *out = result_if_read(l, r);
        if (!out || window_size(&out->window) == 0)
            continue;
        l->nvariables = 0;
        Point point = value_point(l, out);
        int nbatch = MIN(matrix->window.rank - 2, point.rank);
        Term *side = f->sides && r == 0
                         ? side_of(l, matrix, arg_tensor(l, f->sides), &point, &nbatch)
                         : NULL;
        l->nvariables = MAX_RANK + 1; /* The same for each result, which then share it. */
        Term *x = all_of(l, matrix, 2, &point, nbatch, f->read);
        if (f->vector)
            x = binary(l, FN_MAX, x, all_of(l, arg_tensor(l, f->vector), 1, &point, nbatch, WHOLE));
        x = hold(l, "factors", opaque(l, x, f->thirds * m * n * fmin(m, n) / 3));
        if (side)
            x = hold(l, "solution", opaque(l, binary(l, FN_MAX, x, side), 2 * m * n));
        x = opaque_element(l, x, r, place_in(l, out, &point));
        value_write(l, out, &point,
                    choose(l, in_part(l, r < 3 ? f->results[r] : WHOLE, &point), x, number(l, 0)));
    }
}

/* The triangles are copies; the permutation follows from the pivots. */
static void lower_lu_unpack(Lowering *l, UNUSED int variant)
{
    for (int r = 0; r < 3; r++) {
        const GraphValue *out = result_if_read(l, r);
        if (!out || window_size(&out->window) == 0)
            continue;
        Point point = value_point(l, out);
        axis_of(l, out, -2);
        Term *x =
            r ? value_read(l, arg_tensor(l, "LU_data"), &point)
              : opaque_element(
                    l, all_of(l, arg_tensor(l, "LU_pivots"), 1, &point, point.rank - 2, WHOLE), 0,
                    place_in(l, out, &point));
        if (r == 1)
            x = choose(l, in_part(l, BELOW_DIAGONAL, &point), x, in_part(l, LOWER, &point));
        value_write(l, out, &point,
                    r == 2 ? choose(l, in_part(l, UPPER, &point), x, number(l, 0)) : x);
    }
}

const OperatorRule opaque_rules[] = {
    {"lgamma digamma polygamma igamma igammac erfinv i0 nextafter gcd lcm special_erfcx "
     "special_ndtri special_zeta special_i0e special_i1 special_i1e special_airy_ai "
     "special_bessel_j0 special_bessel_j1 special_bessel_y0 special_bessel_y1 "
     "special_spherical_bessel_j0 special_modified_bessel_i0 special_modified_bessel_i1 "
     "special_modified_bessel_k0 special_modified_bessel_k1 special_scaled_modified_bessel_k0 "
     "special_scaled_modified_bessel_k1 special_chebyshev_polynomial_t "
     "special_chebyshev_polynomial_u special_chebyshev_polynomial_v special_chebyshev_polynomial_w "
     "special_shifted_chebyshev_polynomial_t special_shifted_chebyshev_polynomial_u "
     "special_shifted_chebyshev_polynomial_v special_shifted_chebyshev_polynomial_w "
     "special_hermite_polynomial_h special_hermite_polynomial_he special_laguerre_polynomial_l "
     "special_legendre_polynomial_p",
     lower_special, 0, REAL_ONLY},
    {"lu_unpack", lower_lu_unpack, 0, REAL_ONLY},
    {"_linalg_check_errors", lower_special, 0, COMPLEX_TOO}, /* Without results, it does nothing. */
    FACTORISATIONS(RULE){0},
};

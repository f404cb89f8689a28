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

/* The elements of a matrix that are read, or that may be other than 0. A basis is whole, and each
 * of its columns is found at one step. */
typedef enum MatrixPart { WHOLE, BASIS, LOWER, UPPER, BELOW_DIAGONAL, AS_TOLD } MatrixPart;

/* What of the matrix is needed up to step k of the method. An element of a result is found at the
 * step of its row or column, so a corner of the result needs only a part. */
typedef enum Progress {
    AT_ONCE,
    BY_BLOCKS,       /* The leading block. */
    BY_COLUMNS,      /* The leading columns. */
    FROM_THE_END,    /* The trailing block. */
    BY_SUBSTITUTION, /* One triangle of an LU factorisation, and the end of the other. */
} Progress;

typedef struct Factorisation {
    const char *matrix, *vector, *sides; /* Arguments: the last are pivots and right-hand sides. */
    MatrixPart read;
    Progress progress;
    /* The nominal work on m by n, in thirds of m n min(m, n). A right-hand side adds 2 m n. */
    int thirds;
    MatrixPart results[3];
} Factorisation;

/* clang-format off */
#define FACTORISATIONS(ROW) \
    ROW(cholesky, "self", .read = AS_TOLD, BY_BLOCKS, 1, {AS_TOLD}) \
    ROW(linalg_cholesky_ex, "self", .read = AS_TOLD, BY_BLOCKS, 1, {AS_TOLD}) \
    ROW(cholesky_inverse, "self", .read = AS_TOLD, FROM_THE_END, 2) \
    ROW(cholesky_solve, "input2", .sides = "self", .read = AS_TOLD) \
    ROW(linalg_ldl_factor_ex, "self", .read = LOWER, BY_COLUMNS, 1, {LOWER}) \
    ROW(linalg_ldl_solve, "LD", "pivots", "B", .read = LOWER) \
    ROW(linalg_lu_factor_ex, "A", .progress = BY_COLUMNS, 2) \
    ROW(linalg_lu, "A", .progress = BY_COLUMNS, 2, {BASIS, BELOW_DIAGONAL, UPPER}) \
    ROW(linalg_lu_solve, "LU", "pivots", "B", .progress = BY_SUBSTITUTION) \
    ROW(_linalg_solve_ex, "A", .sides = "B", .thirds = 2) \
    ROW(linalg_inv_ex, "A", .thirds = 6) \
    ROW(_linalg_det, "A", .thirds = 2) \
    ROW(_linalg_slogdet, "A", .thirds = 2) \
    ROW(linalg_qr, "A", .progress = BY_COLUMNS, 4, {BASIS, UPPER}) \
    ROW(geqrf, "self", .progress = BY_COLUMNS, 4) \
    ROW(linalg_householder_product, "input", "tau", .read = BELOW_DIAGONAL, BY_COLUMNS, 4, {BASIS}) \
    ROW(ormqr, "self", "input2", "input3", .read = BELOW_DIAGONAL, BY_COLUMNS) \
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
    if (part == WHOLE || part == BASIS || point->rank < 2)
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

static Term *needed_at(Lowering *l, Progress progress, Term *step, Term *row, Term *column)
{
    Terms *t = l->terms;
    switch (progress) {
    case BY_BLOCKS:
        return term_and(t, binary(l, FN_LE, row, step), binary(l, FN_LE, column, step));
    case BY_COLUMNS:
        return binary(l, FN_LE, column, step);
    case FROM_THE_END:
        return term_and(t, binary(l, FN_GE, row, step), binary(l, FN_GE, column, step));
    case BY_SUBSTITUTION:
        /* Transposed, the pivots say how much of L a row needs, so only one column is taken. */
        if (arg_integer(l, "left", true) == arg_integer(l, "adjoint", false))
            return term_or(t, binary(l, FN_LE, row, column), binary(l, FN_EQ, column, step));
        return term_or(t, binary(l, FN_GT, row, column), binary(l, FN_GE, row, step));
    default:
        return term_bool(t, true);
    }
}

/* Something that needs the last axes of a tensor, at the first so many subscripts of a point. With
 * f, only what that reads up to the step. */
static Term *all_of(Lowering *l, const GraphValue *value, int naxes, const Point *point, int nbatch,
                    const Factorisation *f, Term *step)
{
    if (value->complex || value->window.rank < naxes || nbatch + naxes > MAX_RANK)
        lower_unsupported(l, "it takes only real matrices");
    Point at = *point, over = {0};
    at.rank = nbatch;
    for (int i = value->window.rank - naxes; i < value->window.rank; i++) {
        point_push(&over, fresh_variable(l, value->window.shape[i]));
        point_push(&at, over.at[over.rank - 1]);
    }
    Term *read = f ? needed_at(l, f->progress, step, over.at[0], over.at[naxes - 1])
                   : term_bool(l->terms, true);
    if (f && naxes == 2)
        read = term_and(l->terms, read, in_part(l, f->read, &at));
    if (f && naxes == 2 && f->read == BELOW_DIAGONAL) { /* Only so many reflectors are used. */
        const Window *tau = &arg_tensor(l, f->vector)->window;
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

/* The step at which the element of a result is found, of so many. */
static Term *step_of(Lowering *l, const Factorisation *f, MatrixPart part, const Point *point,
                     int nbatch, int64_t steps)
{
    Term *last = integer(l, steps - 1);
    if (f->progress == AT_ONCE || point->rank == nbatch)
        return last;
    Term *row = point->at[nbatch], *column = point->at[point->rank - 1];
    bool left = arg_integer(l, "left", true);
    if (f->sides && f->read == BELOW_DIAGONAL && left != arg_integer(l, "transpose", false))
        return last; /* The last reflector is applied first. */
    if (f->sides)
        return binary(l, FN_MIN, left ? row : column, last);
    /* With one row left, there is no pivot or reflector to find. */
    const GraphValue *matrix = arg_tensor(l, f->matrix);
    if (f->progress == BY_COLUMNS && !f->vector &&
        steps == matrix->window.shape[axis_of(l, matrix, -2)])
        last = integer(l, MAX(0, steps - 2));
    return binary(l, FN_MIN, part == BASIS ? column : binary(l, FN_MIN, row, column), last);
}

/* What the matrix, and the vector beside it, give to the step. */
static Term *operands_at(Lowering *l, const Factorisation *f, const Point *point, int nbatch,
                         int64_t steps, Term *step)
{
    l->nvariables = MAX_RANK + 1; /* The same for each result, which then share it. */
    Term *each = fresh_variable(l, f->progress == AT_ONCE ? 1 : steps);
    Term *x = all_of(l, arg_tensor(l, f->matrix), 2, point, nbatch, f, each);
    if (f->vector)
        x = binary(l, FN_MAX, x,
                   all_of(l, arg_tensor(l, f->vector), 1, point, nbatch,
                          f->progress == BY_COLUMNS ? f : NULL, each));
    return each->variables ? term_replace(l->terms, x, each, step) : x;
}

/* A factor's element needs the matrix's element in its place, also beyond the last step. */
static Term *own_element(Lowering *l, const Factorisation *f, const Point *point)
{
    return choose(l, in_part(l, f->read, point),
                  value_broadcast(l, arg_tensor(l, f->matrix), point), number(l, 0));
}

static void lower_factorisation(Lowering *l, int variant)
{
    static const Factorisation table[] = {FACTORISATIONS(DESCRIPTION)};
    Factorisation f = table[variant];
    f.progress = arg_integer(l, "pivot", true) ? f.progress : BY_BLOCKS;
    const GraphValue *matrix = arg_tensor(l, f.matrix);
    int64_t m = matrix->window.shape[axis_of(l, matrix, -2)];
    int64_t n = matrix->window.shape[axis_of(l, matrix, -1)], steps = MAX(1, MIN(m, n));
    double size = (double)m * (double)n;
    for (int r = 0; r < l->results->count; r++) {
        const GraphValue *out = result_if_read(l, r);
        if (!out || window_size(&out->window) == 0)
            continue;
        l->nvariables = 0;
        Point point = value_point(l, out);
        int nbatch = MIN(matrix->window.rank - 2, point.rank);
        MatrixPart part = r < COUNT_OF(f.results) ? f.results[r] : WHOLE;
        Term *side =
            f.sides && r == 0 ? side_of(l, matrix, arg_tensor(l, f.sides), &point, &nbatch) : NULL;
        /* The nominal work hangs on the step that needs least. */
        bool backwards = f.progress == FROM_THE_END || f.progress == BY_SUBSTITUTION;
        Term *x = operands_at(l, &f, &point, nbatch, steps, integer(l, backwards ? steps - 1 : 0));
        x = hold(l, "factors", opaque(l, x, f.thirds * size * (double)steps / 3));
        if (side)
            x = hold(l, "solution", opaque(l, binary(l, FN_MAX, x, side), 2 * size));
        if (f.progress != AT_ONCE)
            x = binary(l, FN_MAX, x,
                       operands_at(l, &f, &point, nbatch, steps,
                                   step_of(l, &f, part, &point, nbatch, steps)));
        if (f.progress != AT_ONCE && !side && part != BASIS && point.rank == nbatch + 2)
            x = binary(l, FN_MAX, x, own_element(l, &f, &point));
        x = opaque_element(l, x, r, place_in(l, out, &point));
        Term *rest = part == BELOW_DIAGONAL ? in_part(l, LOWER, &point) : number(l, 0);
        value_write(l, out, &point, choose(l, in_part(l, part, &point), x, rest));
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
                    l, all_of(l, arg_tensor(l, "LU_pivots"), 1, &point, point.rank - 2, NULL, NULL),
                    0, place_in(l, out, &point));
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

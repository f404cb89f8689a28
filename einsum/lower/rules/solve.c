/* Triangular systems, by substitution: a scan over the rows of the solution. */
#include "einsum/lower/rules/rules.h"

typedef struct System {
    const GraphValue *matrix;
    Point point; /* Of the solution. */
    int axis;    /* The one that the matrix acts on. */
    bool left, backwards;
    int64_t size;
} System;

/* The place of the unknown that is found at a step. */
static Term *place_of(Lowering *l, const System *s, Term *step)
{
    return s->backwards ? binary(l, FN_SUB, integer(l, s->size - 1), step) : step;
}

static Term *coefficient(Lowering *l, const System *s, Term *equation, Term *unknown)
{
    Point at = s->point;
    at.at[at.rank - 2] = place_of(l, s, s->left ? equation : unknown);
    at.at[at.rank - 1] = place_of(l, s, s->left ? unknown : equation);
    return value_broadcast(l, s->matrix, &at);
}

static void lower_solve(Lowering *l, UNUSED int variant)
{
    GraphValue *out = result(l, 0);
    System s = {arg_tensor(l, "self"), value_point(l, out), .left = arg_integer(l, "left", true)};
    s.axis = axis_of(l, out, s.left ? -2 : -1);
    s.backwards = arg_integer(l, "upper", false) == s.left;
    s.size = out->window.shape[s.axis];
    Term *step = s.point.at[s.axis], *earlier = fresh_variable(l, s.size);
    Point at = point_with(&s.point, s.axis, place_of(l, &s, step));
    Term *rest = required(l, "B", &at), *zero = term_number(l->terms, rest->type, 0);
    Term *found = read_local(l, define_local(l, "solution", ROLE_VAR, &s.point, zero), &s.point);

    Term *product = binary(l, FN_MUL, coefficient(l, &s, step, earlier),
                           term_replace(l->terms, found, step, earlier));
    Term *known = term_reduce(l->terms, RED_SUM, &(Point){1, {earlier}},
                              binary(l, FN_LT, earlier, step), product);
    rest = binary(l, FN_SUB, rest, known);
    if (!arg_integer(l, "unitriangular", false))
        rest = binary(l, FN_DIV, rest, coefficient(l, &s, step, step));
    Point others = point_with(&s.point, s.axis, integer(l, 0));
    Scope scope = scan_begin(l, step);
    define_store(l, &scope, STMT_ASSIGN, &others, found, rest);
    build_loop_end(&l->builder);
    value_write(l, out, &s.point, term_replace(l->terms, found, step, place_of(l, &s, step)));
}

const OperatorRule solve_rules[] = {{"linalg_solve_triangular", lower_solve, 0, REAL_ONLY}, {0}};

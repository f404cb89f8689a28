/* Reductions. Real ones accumulate in f64. On a GPU the lanes of a team share the last index of
 * each reduction that holds no other, and then combine their parts so that all have the result. */
#include <math.h>
#include <string.h>

#include "einsum/emit/emitter.h"

typedef struct Accumulator {
    ReductionId reduction;
    FormatId type;
    const char *value;
    const char *position; /* Of an argmax or argmin: INT64_MAX until there is one. */
} Accumulator;

static Accumulator declare_accumulator(Emitter *e, const Expr *expr)
{
    bool finds = expr->reduction == RED_ARGMAX || expr->reduction == RED_ARGMIN;
    FormatId type = finds ? expr->args[0]->type : expr->type;
    Accumulator a = {expr->reduction, formats[type].integer ? FMT_I64 : FMT_F64, emit_fresh_name(e),
                     finds ? emit_fresh_name(e) : NULL};
    double identity = reductions[a.reduction].identity;
    const char *start = real_literal(e, identity);
    if (a.type == FMT_I64 && isinf(identity))
        start = identity < 0 ? "INT64_MIN" : "INT64_MAX";
    emit_line(e, "%s %s = %s;", c_type(a.type), a.value, start);
    if (finds)
        emit_line(e, "int64_t %s = INT64_MAX;", a.position);
    return a;
}

/* A NaN beats every number, and of two equals the earlier wins. */
static void accumulate_extreme(Emitter *e, const Accumulator *a, const char *value,
                               const char *position)
{
    FunctionId better = reductions[a->reduction].combine;
    const char *wins = function_call(e, better, a->type, value, a->value);
    const char *ties = emit_text(e, "%s == %s", value, a->value);
    if (a->type == FMT_F64) {
        wins = emit_text(e, "%s || (isnan(%s) && !isnan(%s))", wins, value, a->value);
        ties = emit_text(e, "%s || (isnan(%s) && isnan(%s))", ties, value, a->value);
    }
    emit_line(e, "if (%s || ((%s) && %s < %s))", wins, ties, position, a->position);
    emit_line(e, "    %s = %s, %s = %s;", a->value, value, a->position, position);
}

static bool is_real_sum(const Accumulator *a)
{
    return a->reduction == RED_SUM && a->type == FMT_F64;
}

static void accumulate(Emitter *e, const Accumulator *a, const char *value, const char *position)
{
    if (a->position)
        accumulate_extreme(e, a, value, position);
    else if (is_real_sum(a))
        emit_line(e, "%s += %s;", a->value, value);
    else
        emit_line(e, "%s = %s;", a->value,
                  function_call(e, reductions[a->reduction].combine, a->type, a->value, value));
}

static void combine_lanes(Emitter *e, const Accumulator *a)
{
    emit_open(e, "for (int hop = 1; hop < lanes; hop *= 2)");
    const char *value =
        emit_constant(e, a->type, emit_text(e, "exchange(%s, hop, lanes)", a->value));
    const char *position = NULL;
    if (a->position)
        position = emit_constant(e, FMT_I64, emit_text(e, "exchange(%s, hop, lanes)", a->position));
    accumulate(e, a, value, position);
    emit_close(e);
}

/* Lets a sum that cannot fault use vectors, by a line before its loop, which starts at offset. */
static void allow_vectors(Emitter *e, const Accumulator *a, size_t offset)
{
    Text *body = &e->step.body;
    const char *loop = arena_strdup(e->arena, body->data + offset);
    body->length = offset;
    text_printf(body, "%*sPRAGMA(omp simd reduction(+ : %s))\n%s", (int)strspn(loop, " "), "",
                a->value, loop);
}

/* Gives the launcher what it needs to choose a team: the widths of the step's first innermost
 * reduction. */
static void note_trips(Emitter *e, const Domain *domain)
{
    if (e->step.trips)
        return;
    SlotList trips = {0};
    for (int i = 0; i < domain->nindices; i++)
        slot_list_add(e, &trips, index_trips_slot(e, domain->indices[i]));
    e->step.trips = slot_list_text(e, &trips);
}

typedef struct Hoist {
    Emitter *emitter;
    const Index *index;
    int budget; /* A walk does not know shared expressions, and could be very long. */
} Hoist;

static bool hoist_invariant(const Expr *expr, void *context)
{
    Hoist *hoist = context;
    if (hoist->budget-- <= 0)
        return false;
    if (expr->kind != EXPR_CALL || expr->uses & USES_DATA || expr_uses_index(expr, hoist->index))
        return true;
    emit_expr(hoist->emitter, expr);
    return false;
}

/* Names the index arithmetic that does not change in the loop: compilers leave divisions inside. */
static void hoist_invariants(Emitter *e, const Expr *reduce, const Index *index)
{
    Hoist hoist = {e, index, 1000};
    for (int i = 0; i < reduce->domain->nguards; i++)
        expr_walk(reduce->domain->guards[i], hoist_invariant, &hoist);
    expr_walk(reduce->args[0], hoist_invariant, &hoist);
}

/* Opens the loop of an index, and returns the offset of its line. */
static size_t open_loop(Emitter *e, const Index *index, bool shared)
{
    const char *lo = emit_expr(e, index->lo), *hi = emit_expr(e, index->hi);
    const char *name = index_name(e, index);
    size_t offset = e->step.body.length;
    emit_open(e, "for (int64_t %s = %s%s; %s < %s; %s%s)", name, lo, shared ? " + LANE" : "", name,
              hi, name, shared ? " += lanes" : "++");
    return offset;
}

const char *emit_reduce(Emitter *e, const Expr *expr)
{
    const Domain *domain = expr->domain;
    const Expr *body = expr->args[0];
    INVARIANT(domain->nindices > 0);
    const Index *last = domain->indices[domain->nindices - 1];
    bool innermost = !(body->uses & USES_REDUCE), shared = innermost && e->target == EMIT_CUDA;
    Accumulator a = declare_accumulator(e, expr);
    for (int i = 0; i < domain->nindices - 1; i++)
        open_loop(e, domain->indices[i], false);
    if (innermost)
        hoist_invariants(e, expr, last);
    size_t last_loop = open_loop(e, last, shared);

    int checks = e->step.checks;
    e->step.shared = innermost ? last : NULL;
    emit_guards(e, domain);
    const char *value = emit_expr_as(e, body, expr->type == FMT_BOOL ? FMT_BOOL : a.type);
    accumulate(e, &a, value, index_name(e, last));
    e->step.shared = NULL;
    for (int i = 0; i < domain->nindices; i++)
        emit_close(e);

    if (innermost)
        note_trips(e, domain);
    if (shared)
        combine_lanes(e, &a);
    else if (innermost && is_real_sum(&a) && e->step.checks == checks)
        allow_vectors(e, &a, last_loop);
    if (!a.position)
        return emit_constant(e, expr->type, converted(e, a.value, a.type, expr->type));
    const char *message = emit_text(e, "%s over an empty domain", reductions[a.reduction].name);
    emit_line(e, "if (%s == INT64_MAX)", a.position);
    emit_line(e, "    fault = fault ? fault : %d, %s = 0;", new_fault(e, message), a.position);
    return a.position;
}

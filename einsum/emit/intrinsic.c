/* Intrinsics are staged: one step lays the operands out as lines of pairs, the prelude sorts or
 * transforms the lines, and a second step writes the results. Both steps have a point for each
 * element of the first operand. */
#include "einsum/emit/emitter.h"

/* Begins a step and stores the position of its point in the operand. */
static void begin_on_operand(Emitter *e, const Stmt *stmt, const Domain *domain,
                             const char *position[MAX_RANK])
{
    step_begin(e, stmt);
    open_points(e, domain);
    for (int i = 0; i < domain->nindices; i++)
        position[i] = index_name(e, domain->indices[i]);
}

static const char *load_operand(Emitter *e, const Tensor *operand, const char *const *position)
{
    return element_load(e, operand, emit_element_at(e, operand, position));
}

static void store_result(Emitter *e, const Tensor *result, const char *const *position,
                         const char *value, FormatId type)
{
    emit_store(e, result, emit_element_at(e, result, position),
               converted(e, value, type, result->format));
}

static int write_fft_steps(Emitter *e, const Stmt *stmt, const Domain *domain)
{
    const char *position[MAX_RANK];
    begin_on_operand(e, stmt, domain, position);
    for (int part = 0; part < 2; part++)
        emit_line(e, "%s.real[%d] = %s;", staged_pair(e), part,
                  load_operand(e, stmt->operands[part], position));
    int first = step_end(e);

    begin_on_operand(e, stmt, domain, position);
    for (int part = 0; part < 2; part++)
        store_result(e, stmt->results[part], position,
                     emit_text(e, "%s.real[%d]", staged_pair(e), part), FMT_F64);
    step_end(e);
    return first;
}

static int write_sort_steps(Emitter *e, const Stmt *stmt, const Domain *domain)
{
    const Tensor *operand = stmt->operands[0];
    FormatId type = format_arithmetic(operand->format);
    int last = operand->rank - 1;
    const char *position[MAX_RANK], *source[MAX_RANK];
    begin_on_operand(e, stmt, domain, position);
    emit_line(e, "%s.integer[0] = %s%s(%s);", staged_pair(e),
              stmt->intrinsic == INTRINSIC_TOPK ? "~" : "",
              formats[type].integer ? "(int64_t)" : "sort_key", load_operand(e, operand, position));
    emit_line(e, "%s.integer[1] = column;", staged_pair(e));
    int first = step_end(e);

    begin_on_operand(e, stmt, domain, position);
    emit_line(e, "if (column >= %s) continue;", index_width(e, stmt->results[0]->axes[last]));
    for (int i = 0; i < last; i++)
        source[i] = position[i];
    source[last] = emit_constant(e, FMT_I64, emit_text(e, "%s.integer[1]", staged_pair(e)));
    store_result(e, stmt->results[0], position, load_operand(e, operand, source), type);
    store_result(e, stmt->results[1], position, source[last], FMT_I64);
    step_end(e);
    return first;
}

void plan_intrinsic(Emitter *e, const Stmt *stmt)
{
    const Tensor *operand = stmt->operands[0];
    INVARIANT(operand->rank > 0);
    for (int i = 0; i < intrinsics[stmt->intrinsic].nresults; i++)
        plan_local(e, stmt->results[i], e->nops);
    Domain domain = {.nindices = operand->rank, .indices = operand->axes};
    Domain line = {.nindices = 1, .indices = &operand->axes[operand->rank - 1]};
    bool fft = stmt->intrinsic == INTRINSIC_FFT;
    int step = fft ? write_fft_steps(e, stmt, &domain) : write_sort_steps(e, stmt, &domain);
    PlannedOp op = {
        .kind = "OP_STAGED", .shape = domain_shape(e, &domain), .step = step, .slot = e->stage};
    op.line = domain_shape(e, &line);
    op.transform = fft ? "fft_lines" : "sort_lines";
    add_op(e, op);
    *(fft ? &e->uses_fft : &e->uses_sort) = true;
}

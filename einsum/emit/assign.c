/* Assignments. Most store as they go. One that may read what another of its points writes, or add
 * to an element twice, is staged: one step lists addresses and values, and a second stores them. */
#include "einsum/emit/emitter.h"

const char *staged_pair(Emitter *e)
{
    return emit_text(e, "((StagedPair *)POINTER(%s))[point - %s]", slot_value(e, e->stage),
                     slot_value(e, e->stage + 1));
}

static bool subscripts_cover(const Stmt *stmt, const Domain *domain)
{
    for (int i = 0; i < domain->nindices; i++) {
        bool found = false;
        for (int a = 0; a < stmt->target->rank; a++)
            found |= stmt->subscripts[a]->kind == EXPR_INDEX &&
                     stmt->subscripts[a]->index == domain->indices[i];
        if (!found)
            return false;
    }
    return true;
}

/* False if the points that run together are sure to write different elements. */
static bool may_collide(const Stmt *stmt)
{
    if (stmt->kind == STMT_ASSIGN)
        return false;
    const Stmt *home = tensor_is_local(stmt->target) ? stmt->target->definition->parent : NULL;
    for (const Stmt *loop = stmt->parent; loop && loop != home; loop = loop->parent)
        if (loop->kind == STMT_FOR && !subscripts_cover(stmt, &loop->domain))
            return true;
    return !subscripts_cover(stmt, &stmt->domain);
}

/* The type that a value is handed to the store in. */
static FormatId value_type(const Stmt *stmt)
{
    FormatId held = format_arithmetic(stmt->target->format);
    if (stmt->kind == STMT_ADD)
        return type_common(type_common(held, stmt->value->type), FMT_I64);
    return stmt->value->kind == EXPR_REAL ? FMT_F64 : stmt->value->type;
}

/* What the element is to hold, given what it held. */
static const char *new_value(Emitter *e, const Stmt *stmt, const char *old, const char *value)
{
    FormatId format = stmt->target->format, type = value_type(stmt);
    if (stmt->kind == STMT_ADD)
        value = function_call(e, FN_ADD, type, converted(e, old, format_arithmetic(format), type),
                              value);
    return converted(e, value, type, format);
}

static void emit_update(Emitter *e, const Stmt *stmt, ElementRef element, const char *value)
{
    const Tensor *target = stmt->target;
    emit_store(e, target, element, new_value(e, stmt, element_load(e, target, element), value));
}

/* The type that the GPU adds in by itself, if that gives the right sum. */
static const char *atomic_type(const Stmt *stmt)
{
    FormatId format = stmt->target->format;
    if (value_type(stmt) != format_arithmetic(format) || formats[format].bits < 32)
        return NULL;
    if (formats[format].integer)
        return format == FMT_I32 ? "unsigned" : "unsigned long long";
    return c_type(format);
}

static void emit_atomic_add(Emitter *e, const Stmt *stmt, ElementRef element, const char *value)
{
    const char *type = atomic_type(stmt);
    if (type) {
        emit_line(e, "atomicAdd((%s *)POINTER(%s) + %s, (%s)%s);", type, element.data, element.at,
                  type, value);
        return;
    }
    FormatId format = stmt->target->format;
    const char *place =
        emit_text(e, "%d, POINTER(%s), %s", formats[format].bits, element.data, element.at);
    const char *old = emit_text(e, "%s(seen)", format_helper(e, "value", format));
    emit_line(e, "uint64_t seen = get_bits(%s);", place);
    emit_open(e, "while (!swap_bits(%s, &seen, %s(%s)))", place, format_helper(e, "code", format),
              new_value(e, stmt, old, value));
    emit_close(e);
}

static void write_commit_step(Emitter *e, const Stmt *stmt)
{
    step_begin(e, stmt);
    e->step.collides = may_collide(stmt);
    emit_open(e, "EACH_POINT (INT64_MAX)");
    emit_line(e, "const int64_t point = column;");
    emit_line(e, "const StagedPair pair = %s;", staged_pair(e));
    emit_line(e, "if (pair.integer[0] < 0) continue;");
    ElementRef element = {slot_value(e, e->tensors[stmt->target->id].slot), "pair.integer[0]",
                          NULL};
    const char *value =
        emit_text(e, "%s(pair.integer[1])", format_helper(e, "value", value_type(stmt)));
    if (e->step.collides && e->target == EMIT_CUDA)
        emit_atomic_add(e, stmt, element, value);
    else
        emit_update(e, stmt, element, value);
    step_end(e);
}

/* Stores the value of the step's statement, or lists it if the statement is staged. */
static void emit_write(Emitter *e, ElementRef element, const char *value, bool staged)
{
    const Stmt *stmt = e->step.stmt;
    if (element.valid)
        emit_open(e, "if (%s)", element.valid);
    if (staged) {
        emit_line(e, "%s.integer[0] = %s;", staged_pair(e), element.at);
        emit_line(e, "%s.integer[1] = %s(%s);", staged_pair(e),
                  format_helper(e, "code", value_type(stmt)), value);
    } else {
        emit_update(e, stmt, element, value);
    }
    if (element.valid) {
        emit_close(e);
        emit_access_fault(e, stmt->target, "written");
    }
}

bool stmt_is_scalar(const Stmt *stmt)
{
    return stmt->target && stmt->domain.nindices == 0 && stmt->domain.nguards == 0 &&
           !(stmt->value->uses & USES_REDUCE) && !may_collide(stmt);
}

void emit_scalar_assignment(Emitter *e, const Stmt *stmt)
{
    e->step.stmt = stmt;
    emit_open(e, "/* %s */", plain_name(e->arena, stmt->target->name));
    const char *value = emit_expr_as(e, stmt->value, value_type(stmt));
    emit_write(e, emit_element(e, stmt->target, stmt->subscripts), value, false);
    emit_close(e);
}

void plan_assignment(Emitter *e, const Stmt *stmt)
{
    int restart = e->nops;
    plan_measures(e, stmt);
    if (stmt->target->definition == stmt)
        plan_local(e, stmt->target, restart);

    step_begin(e, stmt);
    open_points(e, &stmt->domain);
    const char *value = emit_expr_as(e, stmt->value, value_type(stmt));
    ElementRef element = emit_element(e, stmt->target, stmt->subscripts);
    bool reads = e->step.reads_target, in_teams = e->step.trips != NULL;
    bool staged = may_collide(stmt) || e->step.reads_target_elsewhere || (reads && in_teams);
    if (in_teams && e->target == EMIT_CUDA)
        emit_line(e, "if (LANE != 0) continue;");
    emit_write(e, element, value, staged);

    PlannedOp op = {.kind = "OP_RUN", .shape = domain_shape(e, &stmt->domain), .step = step_end(e)};
    if (staged) {
        write_commit_step(e, stmt);
        op.kind = "OP_STAGED";
        op.slot = e->stage;
        op.line = reads ? op.shape : domain_shape(e, &(Domain){0});
    }
    add_op(e, op);
}

/* Turns statements into the driver's operations: loops, the measures of ragged ranges, and the
 * lives of locals. */
#include "einsum/emit/emitter.h"

int add_op(Emitter *e, PlannedOp op)
{
    ARENA_PUSH(e->arena, e->ops, e->nops, op);
    return e->nops - 1;
}

void plan_measures(Emitter *e, const Stmt *stmt)
{
    for (int i = 0; i < stmt->domain.nindices; i++) {
        const Index *index = stmt->domain.indices[i];
        if (index_is_constant(index))
            continue;
        Domain earlier = {.nindices = i, .indices = stmt->domain.indices};
        step_begin(e, stmt);
        e->step.collides = true;
        open_points(e, &earlier);
        const char *lo = emit_expr(e, index->lo), *hi = emit_expr(e, index->hi);
        emit_line(e, "if (%s < %s) note_range(%s, %s, width_of(%s, %s));", lo, hi, lo, hi, lo, hi);
        int step = step_end(e), slot = e->index_slots[index->id] = new_slots(e, 3);
        add_op(e, (PlannedOp){"OP_MEASURE", domain_shape(e, &earlier), .step = step, .slot = slot});
    }
}

void plan_local(Emitter *e, const Tensor *tensor, int restart)
{
    SlotList extents = {0};
    for (int i = 0; i < tensor->rank; i++) {
        const Index *axis = tensor->axes[i];
        slot_list_add(e, &extents, index_width_slot(e, axis) + (index_is_constant(axis) ? 0 : 2));
    }
    TensorPlan *plan = &e->tensors[tensor->id];
    plan->slot = new_slots(e, 3);
    plan->op = add_op(e, (PlannedOp){"OP_RESERVE", slot_list_text(e, &extents), .step = NO_STEP,
                                     .slot = plan->slot, .restart = restart,
                                     .bytes = formats[tensor->format].bits / 8,
                                     .masked = tensor_is_masked(tensor)});
}

/* The step that fills an irregular loop's table (see points.c). For a for it has a point for each
 * row of the body; the table starts as zeros, which is what a skipped point leaves. */
static int write_table_step(Emitter *e, const Stmt *loop)
{
    const Domain *domain = &loop->domain;
    step_begin(e, loop);
    open_points(e, loop->kind == STMT_FOR ? domain : &(Domain){0});
    if (loop->kind == STMT_FOR)
        emit_line(e, "const int64_t %s = point;", row_name(e, loop));
    emit_line(e, "int64_t *entry = %s;", table_entry(e, loop));
    if (loop->kind == STMT_FOR) {
        emit_line(e, "entry[0] = 1;");
        for (int i = 0; i < domain->nindices; i++)
            emit_line(e, "entry[%d] = %s;", i + 1, index_name(e, domain->indices[i]));
    } else {
        emit_line(e, "entry[1] = %s;", emit_expr(e, domain->indices[0]->lo));
        emit_line(e, "entry[0] = width_of(entry[1], %s);", emit_expr(e, domain->indices[0]->hi));
    }
    return step_end(e);
}

/* Returns the operation that reserves the table. */
static int plan_table(Emitter *e, const Stmt *loop, int restart)
{
    int slot = e->stmts[loop->id].table = new_slots(e, 3);
    const char *one = domain_shape(e, &(Domain){0});
    int op =
        add_op(e, (PlannedOp){"OP_RESERVE", one, .step = NO_STEP, .slot = slot, .restart = restart,
                              .bytes = (loop->domain.nindices + 1) * (int)sizeof(int64_t),
                              .cleared = true});
    add_op(e, (PlannedOp){"OP_RUN", one, .step = write_table_step(e, loop)});
    return op;
}

static bool is_scalar_scan(const Stmt *stmt)
{
    for (int i = 0; i < stmt->body.count; i++)
        if (!stmt_is_scalar(stmt->body.stmts[i]))
            return false;
    return stmt->kind == STMT_SCAN;
}

/* An iteration of a scalar recurrence is far less work than a launch, so the whole scan is one
 * step, with a point for each row. */
static void plan_scalar_scan(Emitter *e, const Stmt *scan)
{
    const Block *body = &scan->body;
    for (int i = 0; i < body->count; i++)
        if (body->stmts[i]->target->definition == body->stmts[i])
            plan_local(e, body->stmts[i]->target, e->nops);

    const Index *index = scan->domain.indices[0];
    const char *name = index_name(e, index);
    step_begin(e, scan);
    int trips[] = {index_trips_slot(e, index), SLOT_ONE}; /* No lanes can share the last. */
    e->step.trips = slot_list_text(e, &(SlotList){COUNT_OF(trips), trips});
    open_points(e, &(Domain){0});
    emit_line(e, "int64_t lo, hi;");
    emit_open(e, "/* The body may change what the bounds read, so their names end here. */");
    emit_line(e, "lo = %s;", emit_expr(e, index->lo));
    emit_line(e, "hi = %s;", emit_expr(e, index->hi));
    emit_close(e);
    emit_open(e, "for (int64_t %s = lo; %s < hi; %s++)", name, name, name);
    for (int i = 0; i < body->count; i++)
        emit_scalar_assignment(e, body->stmts[i]);
    e->step.stmt = scan;
    add_op(e, (PlannedOp){"OP_RUN", domain_shape(e, &(Domain){0}), .step = step_end(e)});
    for (int i = 0; i < body->count; i++)
        e->stmts[body->stmts[i]->id].end = e->nops;
}

static void plan_block(Emitter *e, const Block *block);

/* A scan's table has an entry for each row around it, and a for's for each row inside it. */
static void plan_loop(Emitter *e, const Stmt *loop)
{
    bool scan = loop->kind == STMT_SCAN, irregular = !domain_is_box(&loop->domain);
    int restart = e->nops, table = -1;
    plan_measures(e, loop);
    if (scan)
        e->stmts[loop->id].counter = new_slots(e, 1);
    if (irregular && scan)
        table = plan_table(e, loop, restart);
    int op = add_op(e, (PlannedOp){scan ? "OP_SCAN" : "OP_FOR", domain_shape(e, &loop->domain),
                                   .step = NO_STEP, .slot = e->stmts[loop->id].counter});
    if (irregular && !scan)
        table = plan_table(e, loop, e->nops);
    plan_block(e, &loop->body);
    e->ops[op].end = e->nops;
    if (irregular)
        e->ops[table].end = e->nops;
}

static void plan_block(Emitter *e, const Block *block)
{
    for (int i = 0; i < block->count; i++) {
        const Stmt *stmt = block->stmts[i];
        if (is_scalar_scan(stmt))
            plan_scalar_scan(e, stmt);
        else if (stmt->kind == STMT_FOR || stmt->kind == STMT_SCAN)
            plan_loop(e, stmt);
        else if (stmt->kind == STMT_INTRINSIC)
            plan_intrinsic(e, stmt);
        else
            plan_assignment(e, stmt);
        e->stmts[stmt->id].end = e->nops;
    }
}

/* A local lives to the end of the last statement of its own block that holds a use of it. */
static void end_life(Emitter *e, const Tensor *local)
{
    const TensorPlan *plan = &e->tensors[local->id];
    const Stmt *last = plan->last_use;
    while (last->parent != local->definition->parent)
        last = last->parent;
    e->ops[plan->op].end = e->stmts[last->id].end;
}

void plan_kernel(Emitter *e)
{
    const Kernel *kernel = e->kernel;
    e->index_slots = ARENA_ARRAY(e->arena, int, kernel->nindices);
    e->tensors = ARENA_ARRAY(e->arena, TensorPlan, kernel->ntensors);
    e->stmts = ARENA_ARRAY(e->arena, StmtPlan, kernel->nstmts);
    new_slots(e, SLOT_FIRST_DIM + kernel->ndims);
    e->stage = new_slots(e, 2);
    for (int i = 0; i < kernel->ntensors; i++)
        if (!tensor_is_local(kernel->tensors[i]))
            e->tensors[i].slot = new_slots(e, 1);
    plan_block(e, &kernel->body);
    for (int i = 0; i < kernel->ntensors; i++)
        if (tensor_is_local(kernel->tensors[i]))
            end_life(e, kernel->tensors[i]);
}

/* Runs statements. */
#include <stdlib.h>

#include "einsum/interp/machine.h"
#include "einsum/work/changes.h"

static void run_block(Machine *m, const Block *block);

static bool changes_element(Machine *m, const Expr *test)
{
    if (test->kind == EXPR_CAST) {
        const Expr *read = test->args[0];
        int64_t subscripts[MAX_RANK];
        for (int i = 0; i < read->nargs; i++)
            subscripts[i] = machine_eval(m, read->args[i]).integer;
        int64_t place = storage_locate(m, read->tensor, subscripts, true, read->span);
        return place >= 0 &&
               m->storage[read->tensor->id].last_writes[place].stmt != read->tensor->definition;
    }
    if (expr_is_guard(test))
        return machine_eval(m, test).integer;
    bool first = changes_element(m, test->args[0]);
    return first == (test->function == FN_OR) ? first : changes_element(m, test->args[1]);
}

static void evaluate_point(Machine *m, void *context)
{
    const Stmt *stmt = context;
    record_step(m->record, stmt, false);
    record_visit(m->record, NULL, false, m->point);
    HeldWrite write = {.step = record_current(m->record)};
    for (int i = 0; i < stmt->target->rank; i++)
        write.subscripts[i] = machine_eval(m, stmt->subscripts[i]).integer;
    write.value = machine_eval(m, stmt->value);
    RunRecord *record = m->record;
    const Expr *test = record ? record->change_tests[stmt->id] : NULL;
    m->record = NULL; /* The test is no part of the kernel. */
    write.changes = !test || changes_element(m, test);
    m->record = record;
    if (m->nwrites == m->capacity) {
        m->capacity = 2 * m->capacity + 64;
        m->writes = memory_or_exit(realloc(m->writes, m->capacity * sizeof(HeldWrite)));
    }
    m->writes[m->nwrites++] = write;
}

static void open_around_writes(Machine *m, const Tensor *tensor)
{
    Interval box[MAX_RANK] = {0};
    for (size_t w = 0; w < m->nwrites; w++) {
        for (int i = 0; i < tensor->rank; i++) {
            int64_t at = m->writes[w].subscripts[i];
            box[i].lo = w == 0 || at < box[i].lo ? at : box[i].lo;
            box[i].hi = w == 0 || at >= box[i].hi ? at + 1 : box[i].hi;
        }
    }
    storage_open_local(m, tensor, box);
}

static void commit(Machine *m, const Stmt *stmt, const HeldWrite *write)
{
    const Tensor *target = stmt->target;
    bool must_exist = stmt->kind == STMT_ADD || (target->definition && target->definition != stmt);
    record_resume(m->record, write->step);
    int64_t place = storage_locate(m, target, write->subscripts, must_exist, stmt->span);
    if (place < 0)
        return;
    ScalarValue value = write->value;
    FormatId type = stmt->value->type;
    LastWrite *last = &m->storage[target->id].last_writes[place];
    if (stmt->kind == STMT_ADD) {
        FormatId held = format_arithmetic(target->format);
        FormatId common = type_common(type_common(type, held), FMT_I64);
        ScalarValue old = value_convert(storage_load(m, target, place), held, common);
        value = value_apply(FN_ADD, common, old, value_convert(value, type, common));
        type = common;
    } else if (last->stmt == stmt && last->tick == m->tick) {
        machine_fail(m, stmt->span, "'=' writes an element of '%s' more than once", target->name);
    }
    last->changed |= write->changes;
    storage_store(m, stmt, target, place, value, type);
}

static void run_assignment(Machine *m, const Stmt *stmt)
{
    int step = record_current(m->record);
    m->nwrites = 0;
    machine_iterate(m, &stmt->domain, stmt, evaluate_point, (void *)stmt);
    if (stmt->target->definition == stmt)
        open_around_writes(m, stmt->target);
    for (size_t i = 0; i < m->nwrites && !m->failed; i++)
        commit(m, stmt, &m->writes[i]);
    record_resume(m->record, step);
}

static void run_iteration(Machine *m, void *context)
{
    const Stmt *loop = context;
    m->tick += loop->kind == STMT_SCAN;
    run_block(m, &loop->body);
}

static void run_block(Machine *m, const Block *block)
{
    for (int i = 0; i < block->count && !m->failed; i++) {
        Stmt *stmt = block->stmts[i];
        if (stmt->target)
            run_assignment(m, stmt);
        else if (stmt->kind == STMT_INTRINSIC)
            machine_run_intrinsic(m, stmt);
        else
            machine_iterate(m, &stmt->domain, stmt, run_iteration, stmt);
    }
}

static void finish_output(Machine *m, const Tensor *tensor)
{
    const TensorStorage *storage = &m->storage[tensor->id];
    for (int64_t i = 0; i < storage->count && !m->failed; i++) {
        if (storage->last_writes[i].changed) {
            record_resume(m->record, storage->last_writes[i].step);
            record_access(m->record, (RecordedAccess){.tensor = tensor,
                                                      .element = storage->first_id + i,
                                                      .writes = true,
                                                      .final = true});
        } else if (tensor->role == ROLE_OUTPUT) {
            machine_fail(m, tensor->span, "output '%s' is not fully written", tensor->name);
        }
    }
}

static bool run(const Sizes *sizes, void *const *data, RunRecord *record, Diag *diag)
{
    const Kernel *kernel = sizes->kernel;
    Arena *arena = arena_new();
    Machine m = {.sizes = sizes,
                 .diag = diag,
                 .storage = ARENA_ARRAY(arena, TensorStorage, kernel->ntensors),
                 .indices = ARENA_ARRAY(arena, int64_t, kernel->nindices),
                 .record = record};
    for (int i = 0; i < kernel->ntensors; i++)
        if (!tensor_is_local(kernel->tensors[i]))
            storage_open_external(&m, kernel->tensors[i], data[i]);
    run_block(&m, &kernel->body);
    for (int i = 0; i < kernel->ntensors; i++) {
        const Tensor *tensor = kernel->tensors[i];
        if (tensor->role == ROLE_OUTPUT || tensor->role == ROLE_INOUT)
            finish_output(&m, tensor);
        storage_close(&m.storage[i], tensor);
    }
    free(m.writes);
    arena_free(arena);
    return !m.failed;
}

bool interpret(const Sizes *sizes, void *const *data, Diag *diag)
{
    return run(sizes, data, NULL, diag);
}

RunCounts *interpret_and_count(Arena *arena, const Sizes *sizes, void *const *data, Diag *diag)
{
    RunRecord record = {.arena = arena_new()};
    const Kernel *kernel = sizes->kernel;
    record.dependence = dependence_new(record.arena, sizes);
    dependence_fix(record.dependence, ARENA_ARRAY(record.arena, FixedValues, kernel->ntensors));
    record.change_tests = ARENA_ARRAY(record.arena, const Expr *, kernel->nstmts);
    for (int i = 0; i < kernel->nstmts; i++)
        if (kernel->stmts[i]->target && kernel->stmts[i]->target->role == ROLE_INOUT)
            record.change_tests[i] = change_test(record.dependence, kernel->stmts[i]);
    record_step(&record, NULL, true);
    RunCounts *counts =
        run(sizes, data, &record, diag) ? record_counts(arena, &record, sizes) : NULL;
    arena_free(record.arena);
    return counts;
}

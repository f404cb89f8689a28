/* Evaluates expressions and walks domains. After a failure the values mean nothing. */
#include <math.h>

#include "einsum/interp/machine.h"
#include "einsum/ir/build.h"

/* Gives the value that a tensor of the format to would hold, in that format's arithmetic type. */
ScalarValue value_convert(ScalarValue value, FormatId from, FormatId to)
{
    int64_t stored = 0;
    if (formats[from].integer)
        format_store_integer(to, &stored, 0, value.integer);
    else
        format_store(to, &stored, 0, value.real);
    if (formats[to].integer)
        return (ScalarValue){.integer = format_load_integer(to, &stored, 0)};
    return (ScalarValue){.real = format_load(to, &stored, 0)};
}

/* type is that of both operands. */
ScalarValue value_apply(FunctionId function, FormatId type, ScalarValue x, ScalarValue y)
{
    const Function *row = &functions[function];
    if (formats[type].integer)
        return (ScalarValue){.integer = row->integer(x.integer, y.integer)};
    double result = row->real(x.real, y.real);
    if (row->signature == SIG_TEST)
        return (ScalarValue){.integer = result != 0};
    return (ScalarValue){.real = type == FMT_F32 ? (float)result : result};
}

static ScalarValue eval_as(Machine *m, const Expr *expr, FormatId type)
{
    ScalarValue value = machine_eval(m, expr);
    bool exact = expr->type == type && expr->kind != EXPR_REAL;
    return exact ? value : value_convert(value, expr->type, type);
}

static ScalarValue eval_read(Machine *m, const Expr *read)
{
    int64_t subscripts[MAX_RANK];
    for (int i = 0; i < read->nargs; i++)
        subscripts[i] = machine_eval(m, read->args[i]).integer;
    if (m->reader.read) {
        ScalarValue value = {0};
        m->failed |=
            !m->reader.read(m->reader.context, read->tensor, m->point, subscripts, &value.integer);
        return value;
    }
    int64_t place = storage_locate(m, read->tensor, subscripts, true, read->span);
    return place < 0 ? (ScalarValue){0} : storage_load(m, read->tensor, place);
}

static ScalarValue eval_unrecorded(Machine *m, const Expr *expr)
{
    RunRecord *record = m->record;
    m->record = NULL;
    ScalarValue value = machine_eval(m, expr);
    m->record = record;
    return value;
}

static ScalarValue eval_select(Machine *m, const Expr *select)
{
    double truth;
    if (m->record && !expr_splits(select) &&
        dependence_constant(m->record->dependence, select->args[0], &truth))
        return eval_as(m, select->args[truth != 0 ? 1 : 2], select->type);
    bool side = eval_as(m, select->args[0], FMT_BOOL).integer;
    if (expr_splits(select))
        record_visit(m->record, select, side, m->point);
    else
        machine_eval(m, select->args[side ? 2 : 1]);
    return eval_as(m, select->args[side ? 1 : 2], select->type);
}

typedef struct Fold {
    const Expr *reduce;
    FormatId type; /* Of the running value. */
    ScalarValue value;
    bool found;
    int64_t position;
} Fold;

static void fold_point(Machine *m, void *context)
{
    Fold *fold = context;
    const Expr *reduce = fold->reduce;
    record_visit(m->record, reduce, false, m->point);
    ScalarValue x = eval_as(m, reduce->args[0], fold->type);
    ScalarValue combined =
        value_apply(reductions[reduce->reduction].combine, fold->type, x, fold->value);
    if (reduce->reduction != RED_ARGMAX && reduce->reduction != RED_ARGMIN) {
        fold->value = combined;
        return;
    }
    bool first_nan = fold->type == FMT_F64 && isnan(x.real) && !isnan(fold->value.real);
    if (!fold->found || combined.integer || first_nan)
        *fold = (Fold){reduce, fold->type, x, true, m->point[m->depth - 1]};
}

static ScalarValue eval_reduce(Machine *m, const Expr *reduce)
{
    const Reduction *row = &reductions[reduce->reduction];
    Fold fold = {.reduce = reduce};
    fold.type = reduce->type == FMT_BOOL                 ? FMT_BOOL
                : formats[reduce->args[0]->type].integer ? FMT_I64
                                                         : FMT_F64;
    fold.value = value_convert((ScalarValue){.real = row->identity}, FMT_F64, fold.type);
    machine_iterate(m, reduce->domain, NULL, fold_point, &fold);
    if (reduce->reduction != RED_ARGMAX && reduce->reduction != RED_ARGMIN)
        return value_convert(fold.value, fold.type, reduce->type);
    if (!fold.found)
        machine_fail(m, reduce->span, "this %s runs over nothing", row->name);
    return (ScalarValue){.integer = fold.position};
}

ScalarValue machine_eval(Machine *m, const Expr *expr)
{
    if (m->record && expr->uses && dependence_vanishes(m->record->dependence, expr))
        return eval_unrecorded(m, expr);
    switch (expr->kind) {
    case EXPR_INTEGER:
    case EXPR_DIM:
        return (ScalarValue){.integer = sizes_integer(m->sizes, expr)};
    case EXPR_REAL:
        return (ScalarValue){.real = expr->real};
    case EXPR_INDEX:
        return (ScalarValue){.integer = m->indices[expr->index->id]};
    case EXPR_READ:
        return eval_read(m, expr);
    case EXPR_CAST:
        return value_convert(machine_eval(m, expr->args[0]), expr->args[0]->type, expr->format);
    case EXPR_SELECT:
        return eval_select(m, expr);
    case EXPR_REDUCE:
        return eval_reduce(m, expr);
    case EXPR_CALL:
        break;
    }
    FormatId type = call_operand_type(expr);
    ScalarValue x = eval_as(m, expr->args[0], type);
    return value_apply(expr->function, type, x,
                       expr->nargs > 1 ? eval_as(m, expr->args[1], type) : x);
}

static void iterate_from(Machine *m, const Domain *domain, int level, const Stmt *owner,
                         PointVisitor visit, void *context)
{
    if (owner)
        record_step(m->record, owner, true);
    if (level == domain->nindices) {
        for (int i = 0; i < domain->nguards; i++)
            if (!machine_eval(m, domain->guards[i]).integer)
                return;
        visit(m, context);
        return;
    }
    const Index *index = domain->indices[level];
    int64_t lo = machine_eval(m, index->lo).integer, hi = machine_eval(m, index->hi).integer;
    int step = record_current(m->record), slot = m->depth++;
    for (int64_t value = lo; value < hi && !m->failed; value++) {
        m->indices[index->id] = m->point[slot] = value;
        record_resume(m->record, step);
        iterate_from(m, domain, level + 1, owner, visit, context);
    }
    m->depth--;
}

void machine_iterate(Machine *m, const Domain *domain, const Stmt *owner, PointVisitor visit,
                     void *context)
{
    int step = record_current(m->record);
    iterate_from(m, domain, 0, owner, visit, context);
    record_resume(m->record, step);
}

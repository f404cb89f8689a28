/* Elements of tensors. A local is stored over the bounding box of its domain, once for each row of
 * the current part; where the domain is not a box, a mask says which elements exist. Every
 * subscript is checked, unless it is an index that has the very bounds of its axis. */
#include "einsum/emit/emitter.h"

bool tensor_is_masked(const Tensor *tensor)
{
    return tensor_is_local(tensor) && !domain_is_box(&tensor->definition->domain);
}

static bool find_mutable(const Expr *expr, void *found)
{
    if (expr->kind == EXPR_READ && expr->tensor->role != ROLE_INPUT &&
        expr->tensor->role != ROLE_LET)
        *(bool *)found = true;
    return expr->uses & USES_DATA;
}

static bool spans_axis(const Expr *subscript, const Index *axis)
{
    if (subscript->kind != EXPR_INDEX)
        return false;
    const Index *index = subscript->index;
    bool changes = false;
    expr_walk(axis->lo, find_mutable, &changes);
    expr_walk(axis->hi, find_mutable, &changes);
    return index == axis ||
           (!changes && expr_equal(index->lo, axis->lo) && expr_equal(index->hi, axis->hi));
}

static const char *axis_offset(Emitter *e, const Index *axis, const char *position)
{
    if (axis->lo->kind == EXPR_INTEGER && axis->lo->integer == 0 && index_is_constant(axis))
        return position;
    const char *origin = index_is_constant(axis) ? emit_expr(e, axis->lo)
                                                 : slot_value(e, index_width_slot(e, axis) + 1);
    return emit_constant(e, FMT_I64, function_call(e, FN_SUB, FMT_I64, position, origin));
}

static const char *axis_extent(Emitter *e, const Index *axis)
{
    return index_is_constant(axis) ? index_width(e, axis)
                                   : slot_value(e, index_width_slot(e, axis) + 2);
}

static const char *both(Emitter *e, const char *first, const char *second)
{
    return first ? emit_text(e, "%s && %s", first, second) : second;
}

static ElementRef locate(Emitter *e, const Tensor *tensor, const char *const *position,
                         const bool *checked)
{
    TensorPlan *plan = &e->tensors[tensor->id];
    plan->last_use = e->step.stmt;
    ElementRef element = {.data = slot_value(e, plan->slot)};
    if (tensor_is_local(tensor) && tensor->definition->parent)
        element.at = emit_text(e, "%s - %s", row_name(e, tensor->definition->parent),
                               slot_value(e, plan->slot + 1));
    for (int i = 0; i < tensor->rank; i++) {
        const Index *axis = tensor->axes[i];
        const char *offset = axis_offset(e, axis, position[i]), *extent = axis_extent(e, axis);
        element.at =
            element.at ? emit_text(e, "(%s) * %s + %s", element.at, extent, offset) : offset;
        if (checked && checked[i])
            element.valid = both(e, element.valid, emit_text(e, "inside(%s, %s)", offset, extent));
    }
    if (!element.at)
        element.at = "0";
    return element;
}

ElementRef emit_element_at(Emitter *e, const Tensor *tensor, const char *const *position)
{
    return locate(e, tensor, position, NULL);
}

ElementRef emit_element(Emitter *e, const Tensor *tensor, Expr *const *subscripts)
{
    const char *position[MAX_RANK] = {0};
    bool checked[MAX_RANK] = {0};
    for (int i = 0; i < tensor->rank; i++) {
        position[i] = emit_expr_as(e, subscripts[i], FMT_I64);
        checked[i] = !spans_axis(subscripts[i], tensor->axes[i]);
    }
    ElementRef element = locate(e, tensor, position, checked);
    if (tensor_is_masked(tensor) && tensor->definition != e->step.stmt &&
        (element.valid || tensor->definition->domain.nguards > 0)) {
        const char *mask = slot_value(e, e->tensors[tensor->id].slot + 2);
        element.valid =
            both(e, element.valid, emit_text(e, "get_bits(8, POINTER(%s), %s)", mask, element.at));
    }
    return element;
}

const char *element_load(Emitter *e, const Tensor *tensor, ElementRef element)
{
    return emit_text(e, "%s(%s, %s)", format_helper(e, "load", tensor->format), element.data,
                     element.at);
}

void emit_store(Emitter *e, const Tensor *tensor, ElementRef element, const char *value)
{
    emit_line(e, "%s(%s, %s, %s);", format_helper(e, "store", tensor->format), element.data,
              element.at, value);
    if (tensor_is_masked(tensor) && tensor->definition == e->step.stmt)
        emit_line(e, "put_bits(8, POINTER(%s), %s, 1);",
                  slot_value(e, e->tensors[tensor->id].slot + 2), element.at);
}

void emit_access_fault(Emitter *e, const Tensor *tensor, const char *verb)
{
    const char *message =
        emit_text(e, "'%s' is %s outside its domain", plain_name(e->arena, tensor->name), verb);
    emit_line(e, "else if (!fault) fault = %d;", new_fault(e, message));
}

/* True if neighbouring lanes would read neighbouring elements, and neighbouring points would not.
 */
static bool reads_along_reduction(const StepDraft *step, const Expr *read)
{
    if (!step->shared || read->nargs == 0 ||
        !expr_uses_index(read->args[read->nargs - 1], step->shared))
        return false;
    if (tensor_is_local(read->tensor) && !step->stmt->domain.nindices)
        return true;
    for (int i = 0; i < read->nargs - 1; i++)
        if (expr_uses_index(read->args[i], step->fastest))
            return true;
    return false;
}

static void note_read(StepDraft *step, const Expr *read)
{
    step->along |= reads_along_reduction(step, read);
    if (read->tensor != step->stmt->target)
        return;
    step->reads_target = true;
    for (int i = 0; i < read->nargs; i++)
        step->reads_target_elsewhere |= !expr_equal(read->args[i], step->stmt->subscripts[i]);
}

const char *emit_read(Emitter *e, const Expr *read)
{
    const Tensor *tensor = read->tensor;
    if (tensor_is_scalar(tensor))
        return emit_text(e, "%s(%s)", format_helper(e, "value", read->type),
                         slot_value(e, e->tensors[tensor->id].slot));
    note_read(&e->step, read);
    ElementRef element = emit_element(e, tensor, read->args);
    if (!element.valid)
        return emit_constant(e, read->type, element_load(e, tensor, element));
    const char *name = emit_fresh_name(e);
    emit_line(e, "%s %s = 0;", c_type(read->type), name);
    emit_line(e, "if (%s) %s = %s;", element.valid, name, element_load(e, tensor, element));
    emit_access_fault(e, tensor, "read");
    return name;
}

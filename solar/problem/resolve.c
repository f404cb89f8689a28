/* Works out the sizes of a definition for one workload, so that a fault is reported at its place
 * in the file before Python is started. */
#include <inttypes.h>

#include "solar/problem/axis_expression.h"
#include "solar/problem/problem.h"

static bool bind_given(Arena *arena, HashTable *values, const Definition *definition,
                       const Workload *workload, Diag *diag)
{
    for (int i = 0; i < workload->naxes; i++)
        *table_slot(arena, values, workload->axes[i].name) = &workload->axes[i].value;
    bool complete = true;
    for (int i = 0; i < definition->naxes; i++) {
        DefinedAxis *axis = &definition->axes[i];
        if (axis->kind == AXIS_EXPR || table_get(values, axis->name))
            continue;
        if (axis->kind == AXIS_CONST)
            *table_slot(arena, values, axis->name) = &axis->value;
        else
            complete =
                diag_fail(diag, workload->span,
                          "axis '%s' of '%s' has no value; give it in a workload or with -D %s=N",
                          axis->name, definition->name, axis->name);
    }
    return complete;
}

static bool bind_derived(Arena *arena, HashTable *values, const Definition *definition, Diag *diag)
{
    for (int i = 0; i < definition->naxes; i++) {
        const DefinedAxis *axis = &definition->axes[i];
        if (axis->kind != AXIS_EXPR)
            continue;
        int64_t *value = ARENA_NEW(arena, int64_t);
        const char *fault = axis_expression_value(arena, axis->expression, values, value);
        if (fault)
            return diag_fail(diag, axis->span, "in the expression of axis '%s': %s", axis->name,
                             fault);
        *table_slot(arena, values, axis->name) = value;
    }
    return true;
}

int64_t extent_value(Extent extent, const HashTable *values)
{
    return extent.axis ? *(int64_t *)table_get(values, extent.axis->name) : extent.value;
}

static bool check_shape(const HashTable *values, const DefinedTensor *tensor, Diag *diag)
{
    /* Empty axes are left out of the limit, since strides do not shrink with them. */
    int64_t room = formats[tensor->dtype.format].bits * tensor->dtype.lanes / 8;
    for (int i = 0; i < tensor->rank; i++) {
        const DefinedAxis *axis = tensor->shape[i].axis;
        int64_t extent = extent_value(tensor->shape[i], values);
        if (axis && extent < 0)
            return diag_fail(diag, axis->span, "axis '%s' of '%s' is negative: %" PRId64,
                             axis->name, tensor->name, extent);
        if (extent > LARGEST_SIZE / room)
            return diag_fail(diag, tensor->span, "'%s' has more than 2^60 bytes", tensor->name);
        room *= extent ? extent : 1;
    }
    return true;
}

const HashTable *definition_check_sizes(Arena *arena, const Definition *definition,
                                        const Workload *workload, Diag *diag)
{
    HashTable *values = ARENA_NEW(arena, HashTable);
    if (!bind_given(arena, values, definition, workload, diag))
        return NULL;
    bool valid = bind_derived(arena, values, definition, diag);
    for (int i = 0; valid && i < definition->ninputs; i++)
        valid = check_shape(values, &definition->inputs[i], diag);
    for (int i = 0; valid && i < definition->noutputs; i++)
        valid = check_shape(values, &definition->outputs[i], diag);
    if (!valid)
        problem_name_workload(workload, diag);
    return valid ? values : NULL;
}

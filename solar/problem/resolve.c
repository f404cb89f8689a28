/* Gives the axes and shapes of a definition their values for one workload. */
#include <inttypes.h>

#include "einsum/support/table.h"
#include "solar/problem/axis_expression.h"
#include "solar/problem/problem.h"

typedef struct Resolver {
    Arena *arena;
    const Definition *definition;
    Resolved *resolved;
    HashTable bound; /* From name to Binding, for the axes that have a value so far. */
    Diag *diag;
} Resolver;

static void bind(Resolver *resolver, const char *name, int64_t value)
{
    const DefinedAxis *axis = definition_axis(resolver->definition, name);
    Resolved *resolved = resolver->resolved;
    Binding *binding =
        &resolved->axes[axis ? axis - resolver->definition->axes : resolved->naxes++];
    *binding = (Binding){name, value};
    *table_slot(resolver->arena, &resolver->bound, name) = binding;
}

static bool find_bound(const void *context, const char *name, int64_t *value)
{
    const Binding *binding = table_get(context, name);
    if (binding)
        *value = binding->value;
    return binding != NULL;
}

static bool bind_given(Resolver *resolver, const Workload *workload)
{
    const Definition *definition = resolver->definition;
    for (int i = 0; i < definition->naxes; i++)
        if (definition->axes[i].kind == AXIS_CONST)
            bind(resolver, definition->axes[i].name, definition->axes[i].value);
    for (int i = 0; i < workload->naxes; i++)
        bind(resolver, workload->axes[i].name, workload->axes[i].value);
    bool complete = true;
    for (int i = 0; i < definition->naxes; i++) {
        const char *name = definition->axes[i].name;
        if (definition->axes[i].kind == AXIS_EXPR || table_get(&resolver->bound, name))
            continue;
        diag_error(resolver->diag, workload->span,
                   "axis '%s' of '%s' has no value; give it in a workload or with -D %s=N", name,
                   definition->name, name);
        complete = false;
    }
    return complete;
}

static bool bind_derived(Resolver *resolver)
{
    for (int i = 0; i < resolver->definition->naxes; i++) {
        const DefinedAxis *axis = &resolver->definition->axes[i];
        if (axis->kind != AXIS_EXPR)
            continue;
        int64_t value = 0;
        const char *fault = axis_expression_value(
            resolver->arena, axis->expression, (AxisScope){find_bound, &resolver->bound}, &value);
        if (fault)
            return diag_fail(resolver->diag, axis->span, "in the expression of axis '%s': %s",
                             axis->name, fault);
        bind(resolver, axis->name, value);
    }
    return true;
}

static bool resolve_shape(const Resolver *resolver, const DefinedTensor *tensor,
                          ResolvedShape *shape)
{
    /* Empty axes are left out of the limit, since strides do not shrink with them. */
    int64_t width = formats[tensor->dtype.format].bits * tensor->dtype.lanes / 8, room = width;
    *shape = (ResolvedShape){.rank = tensor->rank, .elements = 1};
    for (int i = 0; i < tensor->rank; i++) {
        const DefinedAxis *axis = tensor->shape[i].axis;
        int64_t extent = tensor->shape[i].value;
        if (axis && find_bound(&resolver->bound, axis->name, &extent) && extent < 0)
            return diag_fail(resolver->diag, axis->span, "axis '%s' of '%s' is negative: %" PRId64,
                             axis->name, tensor->name, extent);
        if (extent > LARGEST_SIZE / room)
            return diag_fail(resolver->diag, tensor->span, "'%s' has more than 2^60 bytes",
                             tensor->name);
        room *= extent ? extent : 1;
        shape->elements *= shape->extents[i] = extent;
    }
    shape->bytes = shape->elements * width;
    return true;
}

static ResolvedShape *resolve_shapes(const Resolver *resolver, const DefinedTensor *tensors,
                                     int count)
{
    ResolvedShape *shapes = ARENA_ARRAY(resolver->arena, ResolvedShape, count);
    for (int i = 0; i < count; i++)
        if (!resolve_shape(resolver, &tensors[i], &shapes[i]))
            return NULL;
    return shapes;
}

Resolved *definition_resolve(Arena *arena, const Definition *definition, const Workload *workload,
                             Diag *diag)
{
    Resolved *resolved = ARENA_NEW(arena, Resolved);
    resolved->naxes = definition->naxes;
    resolved->axes = ARENA_ARRAY(arena, Binding, definition->naxes + workload->naxes);
    Resolver resolver = {
        .arena = arena, .definition = definition, .resolved = resolved, .diag = diag};
    if (!bind_given(&resolver, workload))
        return NULL;
    if (bind_derived(&resolver))
        resolved->inputs = resolve_shapes(&resolver, definition->inputs, definition->ninputs);
    if (resolved->inputs)
        resolved->outputs = resolve_shapes(&resolver, definition->outputs, definition->noutputs);
    if (resolved->outputs)
        return resolved;
    problem_name_workload(workload, diag);
    return NULL;
}

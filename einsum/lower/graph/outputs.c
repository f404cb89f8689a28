/* Declares the outputs as what the reference stores. Outputs on one storage share one tensor, a
 * broadcast is stored once, and a view of an input needs nothing. */
#include "einsum/lower/graph/graph.h"

#include <string.h>

Tensor *declare_external(Lowering *l, const char *name, Role role, FormatId format,
                         const Window *window)
{
    Builder *b = &l->builder;
    Expr *shape[MAX_RANK];
    for (int i = 0; i < window->rank; i++)
        shape[i] = build_integer(b, window->shape[i]);
    return build_external(b, arena_strdup(b->arena, name), role, format, window->rank, shape);
}

static void describe(LoweredOutput *output, Tensor *tensor, const Window *window)
{
    output->tensor = tensor;
    output->rank = window->rank;
    output->offset = window->offset;
    memcpy(output->shape, window->shape, sizeof output->shape);
    memcpy(output->strides, window->strides, sizeof output->strides);
}

/* Copies what a nested window shows of a storage to the target window of a tensor. */
static void copy_out(Lowering *l, Storage *storage, const Window *window, Tensor *tensor,
                     const Window *target, const Window *layout)
{
    if (window_size(window) == 0)
        return;
    GraphValue value = {storage, formats[storage->format].long_name, storage->format,
                        .window = *window};
    l->nvariables = 0;
    Point point = value_point(l, &value), at = window_coordinates(l->terms, target, layout);
    Term *element =
        term_at(l->terms, term_read(l->terms, tensor, tensor->format, at.at, 0), &point);
    define_store(l, NULL, STMT_ASSIGN, &point, element, value_read(l, &value, &point));
}

/* Stores the one view of a storage densely and in its own order, broadcast axes once. */
static void store_alone(Lowering *l, const GraphValue *value, LoweredOutput *output)
{
    Window stored = value->window;
    for (int i = 0; i < stored.rank; i++)
        if (stored.strides[i] == 0 && stored.shape[i] > 1)
            stored.shape[i] = 1;
    Window layout = window_row_major(&stored), seen = layout;
    Tensor *tensor = declare_external(l, output->name, ROLE_OUTPUT, value->format, &layout);
    copy_out(l, value->storage, &stored, tensor, &layout, &layout);
    for (int i = 0; i < stored.rank; i++)
        if (stored.shape[i] != value->window.shape[i]) {
            seen.shape[i] = value->window.shape[i];
            seen.strides[i] = 0;
        }
    describe(output, tensor, &seen);
}

/* The elements of a window, each once. Axes that overlap, as those of unfold do, are merged. */
static Window without_overlap(Lowering *l, const Window *window)
{
    Window merged = window_compact(window);
    for (int i = merged.rank - 2; i >= 0; i--) {
        int64_t inner = merged.strides[i + 1], step = merged.strides[i] / inner;
        if (merged.strides[i] % inner != 0 || step >= merged.shape[i + 1])
            continue;
        merged.shape[i] = (merged.shape[i] - 1) * step + merged.shape[i + 1];
        merged.strides[i] = inner;
        merged.shape[i + 1] = 1;
    }
    if (!window_is_nested(&merged))
        lower_unsupported(l, "it is a view whose elements overlap irregularly");
    return merged;
}

/* Stores the views of a storage in one tensor with the storage's layout. */
static void store_together(Lowering *l, GraphValue *const *values, LoweredOutput *outputs,
                           int count)
{
    Storage *storage = values[0]->storage;
    const Window *layout = &storage->layout;
    bool whole = false;
    for (int i = 0; i < count; i++)
        if (values[i]->storage == storage && window_size(&values[i]->window)) {
            Window window = without_overlap(l, &values[i]->window);
            whole |= window_size(&window) == window_size(layout);
        }
    Tensor *tensor = declare_external(l, outputs->name, whole ? ROLE_OUTPUT : ROLE_INOUT,
                                      storage->format, layout);
    if (whole)
        copy_out(l, storage, layout, tensor, layout, layout);
    for (int i = 0; i < count; i++) {
        if (values[i]->storage != storage)
            continue;
        describe(&outputs[i], tensor, &values[i]->window);
        if (whole || window_size(&values[i]->window) == 0)
            continue;
        Window window = without_overlap(l, &values[i]->window);
        copy_out(l, storage, &window, tensor, &window, layout);
    }
}

static bool stands_alone(GraphValue *const *values, int count)
{
    for (int i = 1; i < count; i++)
        if (values[i]->storage == values[0]->storage)
            return false;
    Window compact = window_compact(&values[0]->window);
    return window_size(&compact) == 0 || window_is_nested(&compact);
}

void lower_outputs(Lowering *l, const Json *outputs, Lowered *lowered)
{
    Arena *arena = l->builder.arena;
    int count = lowered->noutputs = outputs->count;
    GraphValue **values = ARENA_ARRAY(l->scratch, GraphValue *, count);
    lowered->outputs = ARENA_ARRAY(arena, LoweredOutput, count);
    for (int i = 0; i < count; i++) {
        const Json *name = graph_member(l, &outputs->items[i], "name", JSON_STRING);
        values[i] = graph_value(l, &outputs->items[i]);
        lowered->outputs[i].name = arena_strdup(arena, name->string);
    }
    for (int i = 0; i < count; i++) {
        LoweredOutput *output = &lowered->outputs[i];
        Tensor *tensor = values[i]->storage->tensor;
        l->op = arena_printf(l->scratch, "the output '%s'", output->name);
        if (output->tensor)
            continue;
        if (values[i]->format == FMT_COUNT || values[i]->format != values[i]->storage->format)
            lower_unsupported(l, "it cannot be stored as %s", values[i]->dtype);
        if (tensor && !tensor_is_local(tensor))
            describe(output, tensor, &values[i]->window);
        else if (stands_alone(values + i, count - i))
            store_alone(l, values[i], output);
        else
            store_together(l, values + i, output, count - i);
    }
}

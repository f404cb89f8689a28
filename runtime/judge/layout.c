/* Inputs are fresh on every call, as far as the bound stays valid: see input_freedom. */
#include "runtime/judge/layout.h"

#include "solar/problem/generate.h"
#include "solar/problem/inputs.h"

/* No device has this much, and sums of such sizes cannot overflow. */
#define MOST_ELEMENTS (INT64_C(1) << 46)

static int64_t reserve(int64_t *total, int64_t bytes)
{
    int64_t offset = *total;
    *total += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return offset;
}

static void plan_reals(Slot *slot, const Sizes *sizes)
{
    const Generator *generator = &slot->tensor->generator;
    Draw *draw = &slot->draw;
    slot->drawn = true;
    if (generator->kind == GEN_UNIFORM) {
        draw->kind = DRAW_UNIFORM;
        draw->origin = (float)sizes_real(sizes, generator->args[0]);
        draw->scale = (float)sizes_real(sizes, generator->args[1]) - draw->origin;
    } else if (generator->kind == GEN_DEFAULT && tensor_is_scalar(slot->tensor)) {
        draw->kind = DRAW_UNIFORM;
        draw->origin = draw->scale = 0.5F;
    } else {
        draw->kind = DRAW_NORMAL;
        draw->scale =
            generator->kind == GEN_NORMAL ? (float)sizes_real(sizes, generator->args[0]) : 1;
    }
}

static void store_integers(Arena *arena, Slot *slot, const Values *values)
{
    void *data = arena_alloc(arena, (size_t)slot->bytes + 1, 1);
    for (int64_t i = 0; i < slot->count; i++)
        format_store_integer(slot->tensor->format, data, i, values->data[i]);
    slot->stored = data;
    slot->stored_bytes = slot->bytes;
}

/* Returns false if the draw needs the values that the counter sampled. */
static bool plan_integers(Slot *slot, const Sizes *sizes)
{
    const Tensor *tensor = slot->tensor;
    Interval values = drawn_values(sizes, tensor);
    Freedom freedom = input_freedom(sizes->kernel, tensor);
    slot->draw.least = values.lo;
    slot->draw.range = (uint64_t)values.hi - (uint64_t)values.lo;
    slot->drawn =
        freedom != FREEDOM_NONE && tensor->generator.kind != GEN_OFFSETS && values.hi > values.lo;
    bool unconstrained = slot->drawn && freedom == FREEDOM_ANY && tensor->distinct == DISTINCT_NONE;
    slot->draw.kind = unconstrained ? DRAW_INTEGERS : DRAW_RELABEL;
    return unconstrained;
}

static bool plan_input(Arena *arena, Slot *slot, const Problem *problem, const Workload *workload,
                       const Sizes *sizes, Diag *diag)
{
    const Tensor *tensor = slot->tensor;
    if (input_is_fixed(workload, tensor)) {
        slot->stored = input_fixed_data(arena, problem, workload, sizes, tensor, diag);
        slot->stored_bytes = slot->bytes;
        return slot->stored != NULL;
    }
    slot->draw = (Draw){.encoding = encoding_of(tensor->format), .count = slot->count};
    if (!formats[tensor->format].integer) {
        plan_reals(slot, sizes);
        return true;
    }
    if (plan_integers(slot, sizes))
        return true;
    const Values *values = input_integers(arena, problem, workload, sizes, tensor, diag);
    if (values && slot->drawn) {
        slot->stored = values->data;
        slot->stored_bytes = slot->count * (int64_t)sizeof(int64_t);
    } else if (values) {
        store_integers(arena, slot, values);
    }
    return values != NULL;
}

static bool plan_tensor(Arena *arena, Layout *layout, Slot *slot, const Problem *problem,
                        const Workload *workload, Diag *diag)
{
    const Tensor *tensor = slot->tensor;
    slot->count = sizes_elements(layout->sizes, tensor);
    if (slot->count < 0 || slot->count > MOST_ELEMENTS) {
        diag_error(diag, tensor->span, "'%s' is too large for any device", tensor->name);
        return false;
    }
    slot->bytes = format_bytes(tensor->format, slot->count);
    if (tensor->role == ROLE_OUTPUT) {
        slot->drawn = true;
        slot->draw = (Draw){DRAW_BYTES, encoding_of(FMT_U8), .count = slot->bytes};
    } else if (!plan_input(arena, slot, problem, workload, layout->sizes, diag)) {
        return false;
    }
    if (slot_is_tensor(slot)) {
        slot->offset = reserve(&layout->bytes, slot->bytes);
        slot->stored_offset = reserve(&layout->stored_bytes, slot->stored_bytes);
    }
    if (slot_is_result(slot))
        slot->output_offset = reserve(&layout->output_bytes, slot->bytes);
    return true;
}

Layout *layout_new(Arena *arena, const Problem *problem, const Workload *workload,
                   const Sizes *sizes, Diag *diag)
{
    Prototype prototype = prototype_of(arena, problem->kernel);
    if (prototype.count > MAX_ARGUMENTS) {
        diag_unsupported(diag, problem->kernel->span, "the call has %d arguments; the limit is %d",
                         prototype.count, MAX_ARGUMENTS);
        return NULL;
    }
    Layout *layout = ARENA_NEW(arena, Layout);
    *layout = (Layout){.sizes = sizes, .tolerance = workload->tolerance, .nslots = prototype.count};
    layout->slots = ARENA_ARRAY(arena, Slot, prototype.count);
    for (int i = 0; i < prototype.count; i++) {
        Slot *slot = &layout->slots[i];
        slot->tensor = prototype.parameters[i].tensor;
        if (!slot->tensor)
            slot->dim = sizes->dims[prototype.parameters[i].dim->id];
        else if (!plan_tensor(arena, layout, slot, problem, workload, diag))
            return NULL;
    }
    return layout;
}

void layout_store(const Layout *layout, Device *device, char *store)
{
    for (int i = 0; i < layout->nslots; i++) {
        const Slot *slot = &layout->slots[i];
        if (slot_is_tensor(slot))
            device->ops->copy(device, store + slot->stored_offset, slot->stored,
                              slot->stored_bytes);
    }
}

static Draw draw_of(const Layout *layout, int slot, const void *labels, uint64_t seed)
{
    Draw draw = layout->slots[slot].draw;
    draw.seed = random_word(seed, (uint64_t)slot);
    draw.labels = labels;
    /* Tensors that pick rows among the same values keep the rows that they have in common. */
    if (draw.kind == DRAW_RELABEL)
        draw.seed = random_word(~seed, draw.range);
    return draw;
}

void layout_fill(const Layout *layout, int slot, Device *device, char *base, const char *store,
                 uint64_t seed)
{
    const Slot *s = &layout->slots[slot];
    Draw draw = draw_of(layout, slot, store + s->stored_offset, seed);
    if (s->drawn)
        device->ops->draw(device, base + s->offset, &draw);
    else
        device->ops->copy(device, base + s->offset, store + s->stored_offset, s->bytes);
}

static Value scalar_value(const Layout *layout, int slot, uint64_t seed)
{
    const void *data = layout->slots[slot].stored;
    Chunk drawn = {{0}};
    if (layout->slots[slot].drawn) {
        Draw draw = draw_of(layout, slot, data, seed);
        draw_on_host(&drawn, &draw);
        data = &drawn;
    }
    FormatId format = layout->slots[slot].tensor->format;
    Value value = {.integer = 0};
    if (formats[format].integer)
        value.integer = format_load_integer(format, data, 0);
    else if (format == FMT_F64)
        value.real = format_load(format, data, 0);
    else
        value.single = (float)format_load(format, data, 0);
    return value;
}

void layout_arguments(const Layout *layout, Arguments *arguments, int64_t shift, uint64_t seed)
{
    *arguments = (Arguments){.count = layout->nslots};
    for (int i = 0; i < layout->nslots; i++) {
        const Slot *slot = &layout->slots[i];
        arguments->is_tensor[i] = slot_is_tensor(slot);
        if (slot_is_tensor(slot))
            arguments->values[i].integer = slot->offset + shift;
        else if (slot->tensor)
            arguments->values[i] = scalar_value(layout, i, seed);
        else
            arguments->values[i].integer = slot->dim;
    }
}

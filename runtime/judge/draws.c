/* Inputs are fresh on every call, as far as the bound stays valid: see input_freedom. */
#include "runtime/judge/draws.h"

#include "runtime/solution/prototype.h"
#include "solar/problem/generate.h"
#include "solar/problem/inputs.h"

/* No device has this much, and sums of such sizes cannot overflow. */
#define MOST_ELEMENTS (INT64_C(1) << 46)

/* One input, while it is planned. */
typedef struct Input {
    const Tensor *tensor;
    const Sizes *sizes;
    const Slot *slot;
    Supply *supply;
} Input;

static void plan_reals(const Input *input)
{
    const Generator *generator = &input->tensor->generator;
    const Sizes *sizes = input->sizes;
    Draw *draw = &input->supply->draw;
    input->supply->drawn = true;
    if (generator->kind == GEN_UNIFORM) {
        draw->kind = DRAW_UNIFORM;
        draw->origin = sizes_real(sizes, generator->args[0]);
        draw->scale = sizes_real(sizes, generator->args[1]) - draw->origin;
    } else if (generator->kind == GEN_DEFAULT && tensor_is_scalar(input->tensor)) {
        draw->kind = DRAW_UNIFORM;
        draw->origin = draw->scale = 0.5;
    } else {
        draw->kind = DRAW_NORMAL;
        draw->scale = generator->kind == GEN_NORMAL ? sizes_real(sizes, generator->args[0]) : 1;
    }
}

static void store_integers(Arena *arena, const Input *input, const Values *values)
{
    const Slot *slot = input->slot;
    void *data = arena_alloc(arena, (size_t)slot->bytes + 1, 1);
    for (int64_t i = 0; i < slot->count; i++)
        format_store_integer(slot->format, data, i, values->data[i]);
    input->supply->stored = data;
    input->supply->stored_bytes = slot->bytes;
}

/* Returns false if the draw needs the values that the counter sampled. */
static bool plan_integers(const Input *input)
{
    const Tensor *tensor = input->tensor;
    Supply *supply = input->supply;
    Interval values = drawn_values(input->sizes, tensor);
    Freedom freedom = input_freedom(input->sizes->kernel, tensor);
    supply->draw.least = values.lo;
    supply->draw.range = (uint64_t)values.hi - (uint64_t)values.lo;
    supply->drawn =
        freedom != FREEDOM_NONE && tensor->generator.kind != GEN_OFFSETS && values.hi > values.lo;
    bool unconstrained =
        supply->drawn && freedom == FREEDOM_ANY && tensor->distinct == DISTINCT_NONE;
    supply->draw.kind = unconstrained ? DRAW_INTEGERS : DRAW_RELABEL;
    return unconstrained;
}

static bool plan_input(Arena *arena, const Input *input, const Problem *problem,
                       const Workload *workload, Diag *diag)
{
    const Tensor *tensor = input->tensor;
    Supply *supply = input->supply;
    if (input_is_fixed(workload, tensor)) {
        supply->stored = input_fixed_data(arena, problem, workload, input->sizes, tensor, diag);
        supply->stored_bytes = input->slot->bytes;
        return supply->stored != NULL;
    }
    supply->draw = (Draw){.encoding = encoding_of(tensor->format), .count = input->slot->count};
    if (!formats[tensor->format].integer) {
        plan_reals(input);
        return true;
    }
    if (plan_integers(input))
        return true;
    const Values *values = input_integers(arena, problem, workload, input->sizes, tensor, diag);
    if (values && supply->drawn) {
        supply->stored = values->data;
        supply->stored_bytes = input->slot->count * (int64_t)sizeof(int64_t);
    } else if (values) {
        store_integers(arena, input, values);
    }
    return values != NULL;
}

static bool size_slot(Arena *arena, Slot *slot, const Tensor *tensor, const Sizes *sizes,
                      Diag *diag)
{
    int64_t count = sizes_elements(sizes, tensor);
    if (count < 0 || count > MOST_ELEMENTS) {
        diag_error(diag, tensor->span, "'%s' is too large for any device", tensor->name);
        return false;
    }
    int64_t *shape = ARENA_ARRAY(arena, int64_t, tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++)
        shape[axis] = sizes_extent(sizes, tensor, axis);
    *slot = (Slot){.kind = tensor_is_scalar(tensor) ? SLOT_SCALAR : SLOT_TENSOR,
                   .name = tensor->name,
                   .role = tensor->role,
                   .format = tensor->format,
                   .count = count,
                   .bytes = format_bytes(tensor->format, count),
                   .rank = tensor->rank,
                   .shape = shape};
    return true;
}

/* PyTorch counts packed FP4 in pairs; rows of odd length can only be passed flat. */
static void put_form(Text *out, const Slot *slot)
{
    bool packed = slot->format == FMT_E2M1;
    bool flat = packed && (slot->rank == 0 || slot->shape[slot->rank - 1] % 2);
    json_put_string(out, "dtype", packed ? "float4_e2m1fn_x2" : formats[slot->format].long_name);
    json_open_array(out, "shape");
    if (flat)
        json_put_integer(out, NULL, slot->bytes);
    for (int axis = 0; !flat && axis < slot->rank; axis++)
        json_put_integer(out, NULL, slot->shape[axis] / (packed && axis == slot->rank - 1 ? 2 : 1));
    json_close_array(out);
    json_put_integer(out, "stored", packed ? slot->bytes : slot->count);
}

static const char *plan_for_python(Arena *arena, const Layout *layout)
{
    Text out = {0};
    json_open_object(&out, NULL);
    json_open_array(&out, "slots");
    for (const Slot *slot = layout->slots; slot < layout->slots + layout->nslots; slot++) {
        json_open_object(&out, NULL);
        json_put_string(&out, "name", slot->name);
        json_put_string(&out, "role", slot->kind == SLOT_DIM ? "dim" : role_names[slot->role]);
        if (slot->kind == SLOT_TENSOR)
            put_form(&out, slot);
        json_close_object(&out);
    }
    json_close_array(&out);
    json_close_object(&out);
    return text_finish(&out, arena);
}

Draws *draws_plan(Arena *arena, const Problem *problem, const Workload *workload, Diag *diag)
{
    const Sizes *sizes = problem_sizes(arena, problem, workload, diag);
    if (!sizes)
        return NULL;
    Prototype prototype = prototype_of(arena, problem->kernel);
    Draws *draws = ARENA_NEW(arena, Draws);
    Layout *layout = &draws->layout;
    *layout = (Layout){.nslots = prototype.count};
    layout->slots = ARENA_ARRAY(arena, Slot, prototype.count);
    draws->supplies = ARENA_ARRAY(arena, Supply, prototype.count);
    for (int i = 0; i < prototype.count; i++) {
        const Dim *dim = prototype.parameters[i].dim;
        Slot *slot = &layout->slots[i];
        Input input = {prototype.parameters[i].tensor, sizes, slot, &draws->supplies[i]};
        if (dim)
            *slot = (Slot){.kind = SLOT_DIM, .name = dim->name, .dim = sizes->dims[dim->id]};
        else if (!size_slot(arena, slot, input.tensor, sizes, diag) ||
                 (slot->role != ROLE_OUTPUT && !plan_input(arena, &input, problem, workload, diag)))
            return NULL;
        if (slot->kind == SLOT_TENSOR)
            input.supply->stored_offset =
                layout_reserve(&layout->stored_bytes, input.supply->stored_bytes);
    }
    layout->plan = plan_for_python(arena, layout);
    return layout_place(layout, problem, workload, diag) ? draws : NULL;
}

void draws_store(const Draws *draws, Device *device, char *store)
{
    for (int i = 0; i < draws->layout.nslots; i++) {
        const Supply *supply = &draws->supplies[i];
        if (draws->layout.slots[i].kind == SLOT_TENSOR)
            device->ops->copy(device, store + supply->stored_offset, supply->stored,
                              supply->stored_bytes);
    }
}

static Draw draw_of(const Draws *draws, int slot, const void *labels, uint64_t seed)
{
    Draw draw = draws->supplies[slot].draw;
    draw.seed = random_word(seed, (uint64_t)slot);
    draw.labels = labels;
    /* Tensors that pick rows among the same values keep the rows that they have in common. */
    if (draw.kind == DRAW_RELABEL)
        draw.seed = random_word(~seed, draw.range);
    return draw;
}

void draws_fill(const Draws *draws, Device *device, char *base, const char *store, uint64_t seed)
{
    for (int i = 0; i < draws->layout.nslots; i++) {
        const Slot *slot = &draws->layout.slots[i];
        if (slot->kind != SLOT_TENSOR || slot->role == ROLE_OUTPUT)
            continue;
        const char *stored = store + draws->supplies[i].stored_offset;
        Draw draw = draw_of(draws, i, stored, seed);
        if (draws->supplies[i].drawn)
            device->ops->draw(device, base + slot->offset, &draw);
        else
            device->ops->copy(device, base + slot->offset, stored, slot->bytes);
    }
}

static Value scalar_value(const Draws *draws, int i, Text *json, uint64_t seed)
{
    const void *data = draws->supplies[i].stored;
    Chunk drawn = {{0}};
    if (draws->supplies[i].drawn) {
        Draw draw = draw_of(draws, i, data, seed);
        draw_on_host(&drawn, &draw);
        data = &drawn;
    }
    const Slot *slot = &draws->layout.slots[i];
    bool integer = formats[slot->format].integer;
    int64_t whole = integer ? format_load_integer(slot->format, data, 0) : 0;
    double real = format_load(slot->format, data, 0);
    if (slot->format == FMT_BOOL)
        json_put_bool(json, slot->name, whole != 0);
    else if (integer)
        json_put_integer(json, slot->name, whole);
    else
        json_put_real(json, slot->name, real);
    return scalar_argument(slot->format, whole, real);
}

void draws_scalars(const Draws *draws, Arguments *arguments, Text *json, uint64_t seed)
{
    json_open_object(json, NULL);
    for (int i = 0; i < draws->layout.nslots; i++)
        if (draws->layout.slots[i].kind == SLOT_SCALAR)
            arguments->values[i] = scalar_value(draws, i, json, seed);
    json_close_object(json);
}

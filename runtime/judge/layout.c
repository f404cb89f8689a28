#include "runtime/judge/layout.h"

int64_t layout_reserve(int64_t *total, int64_t bytes)
{
    int64_t offset = *total;
    *total += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return offset;
}

static Slot *find_tensor(const Layout *layout, const char *name, Role role)
{
    for (Slot *slot = layout->slots; slot < layout->slots + layout->nslots; slot++)
        if (slot->kind == SLOT_TENSOR && slot->role == role && strcmp(slot->name, name) == 0)
            return slot;
    return NULL;
}

static bool apply_selection(const Layout *layout, const SelectRule *selection, Diag *diag)
{
    Slot *output = find_tensor(layout, selection->output, ROLE_OUTPUT);
    const Slot *input = find_tensor(layout, selection->input, ROLE_INPUT);
    bool fits = output && input && formats[output->format].integer && input->rank > 0 &&
                (output->rank == input->rank || output->rank == input->rank - 1);
    for (int axis = 0; fits && axis < input->rank - 1; axis++)
        fits = output->shape[axis] == input->shape[axis];
    if (fits)
        output->selects = input;
    else
        diag_error(diag, selection->span, "'%s' does not hold indices along the last axis of '%s'",
                   selection->output, selection->input);
    return fits;
}

static bool has_result(const Layout *layout, const OutputTolerance *own, Diag *diag)
{
    for (const Slot *slot = layout->slots; slot < layout->slots + layout->nslots; slot++)
        if (slot_is_written(slot) && strcmp(slot->name, own->output) == 0)
            return true;
    return diag_fail(diag, own->span, "there is a tolerance for '%s', which is no output",
                     own->output);
}

bool layout_place(Layout *layout, const Problem *problem, const Workload *workload, Diag *diag)
{
    if (layout->nslots > MAX_ARGUMENTS) {
        diag_unsupported(diag, NOWHERE, "the call has %d arguments; the limit is %d",
                         layout->nslots, MAX_ARGUMENTS);
        return false;
    }
    bool narrow = false, guarded = false;
    for (const Slot *slot = layout->slots; slot < layout->slots + layout->nslots; slot++)
        narrow |= slot_is_real(slot) && formats[slot->format].bits < 32;
    for (Slot *slot = layout->slots; slot < layout->slots + layout->nslots; slot++) {
        if (slot->kind != SLOT_TENSOR)
            continue;
        layout->bytes += slot_is_written(slot) && !guarded ? GUARD_BYTES : 0;
        guarded = slot_is_written(slot);
        slot->offset = layout_reserve(&layout->bytes, slot->bytes + (guarded ? GUARD_BYTES : 0));
        if (slot->role == ROLE_INOUT)
            slot->updates = slot;
        if (!slot_is_result(slot))
            continue;
        slot->result_offset = layout_reserve(&layout->result_bytes, slot->bytes);
        slot->counts_offset = layout_reserve(&layout->counts_bytes, slot->count);
        slot->rule = rule_of(problem, workload, slot->name, narrow);
    }
    const Tolerance *tolerance = &workload->tolerance;
    for (int i = 0; i < tolerance->nselects; i++)
        if (!apply_selection(layout, &tolerance->selects[i], diag))
            return false;
    for (int i = 0; i < workload->noutput_tolerances; i++)
        if (!has_result(layout, &workload->output_tolerances[i], diag))
            return false;
    return true;
}

void layout_arguments(const Layout *layout, Arguments *arguments, int64_t shift)
{
    arguments->count = layout->nslots;
    for (int i = 0; i < layout->nslots; i++) {
        const Slot *slot = &layout->slots[i];
        arguments->is_tensor[i] = slot->kind == SLOT_TENSOR;
        if (slot->kind != SLOT_SCALAR)
            arguments->values[i].integer =
                slot->kind == SLOT_DIM ? slot->dim : slot->offset + shift;
    }
}

Value scalar_argument(FormatId format, int64_t integer, double real)
{
    Value value = {.integer = 0};
    if (formats[format].integer)
        value.integer = integer;
    else if (format == FMT_F64)
        value.real = real;
    else
        value.single = (float)real;
    return value;
}

bool layout_is_fp32(const Layout *layout)
{
    bool found = false;
    for (const Slot *slot = layout->slots; slot < layout->slots + layout->nslots; slot++) {
        if (!slot_is_real(slot))
            continue;
        if (formats[slot->format].bits < 32)
            return false;
        found |= slot->format == FMT_F32 && slot_is_result(slot);
    }
    return found;
}

/* A workload's tensors: where each lies in a buffer, and how each call gets its inputs. */
#pragma once

#include "runtime/solution/prototype.h"
#include "runtime/worker/protocol.h"
#include "solar/problem/problem.h"

enum {
    ALIGNMENT = 256,
    SHIFTS = 256, /* The tensors move by ALIGNMENT times a number below this, from call to call. */
};

/* One parameter of the call. */
typedef struct Slot {
    const Tensor *tensor; /* NULL for a dim. */
    int64_t count, bytes;
    int64_t offset;        /* Among all tensors. */
    int64_t output_offset; /* Among the outputs and inouts alone. */

    /* An input is drawn, or is a copy of what is stored. DRAW_RELABEL draws from what is stored. */
    bool drawn;
    Draw draw;
    const void *stored; /* In host memory. */
    int64_t stored_bytes, stored_offset;
    int64_t dim;
} Slot;

typedef struct Layout {
    const Sizes *sizes;
    Tolerance tolerance;
    int nslots;
    Slot *slots;
    int64_t bytes, output_bytes, stored_bytes; /* Padding included. */
} Layout;

static inline bool slot_is_tensor(const Slot *slot)
{
    return slot->tensor && !tensor_is_scalar(slot->tensor);
}

static inline bool slot_is_result(const Slot *slot)
{
    return slot->tensor && slot->tensor->role != ROLE_INPUT;
}

/* Reports and returns NULL on failure. */
Layout *layout_new(Arena *arena, const Problem *problem, const Workload *workload,
                   const Sizes *sizes, Diag *diag);

/* Copies what is stored to the device. */
void layout_store(const Layout *layout, Device *device, char *store);
/* Gives a tensor its content before a call: an input's values, an output's random bytes. The same
 * seed gives the same content. */
void layout_fill(const Layout *layout, int slot, Device *device, char *base, const char *store,
                 uint64_t seed);
/* Tensors lie shift bytes further than their offsets. */
void layout_arguments(const Layout *layout, Arguments *arguments, int64_t shift, uint64_t seed);

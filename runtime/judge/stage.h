/* All that calls on one workload need. */
#pragma once

#include "runtime/device/clocks.h"
#include "runtime/judge/layout.h"
#include "runtime/judge/settings.h"

typedef struct Reference Reference;

typedef struct Stage {
    Protocol protocol;
    Device *device;
    Clocks *clocks; /* Or NULL. */
    Reference *reference;
    const Layout *layout;
    const Buffer *shared; /* With the worker. */
    const Buffer *own;    /* The reference's tensors, frozen results and stored inputs. */
    bool has_work;        /* A right call writes something. */
    Precision precision;  /* That the problem allows. */
} Stage;

typedef struct Call {
    uint64_t seed;
    int64_t shift;
    Arguments arguments;
    Probes probes;
    char probed[MOST_PROBES]; /* What the worker saw there. */
    Text scalars;             /* As a JSON object. The owner frees it. */
} Call;

static inline int64_t stage_shared_bytes(const Layout *layout)
{
    return layout->bytes + (int64_t)ALIGNMENT * SHIFTS;
}

static inline int64_t stage_own_bytes(const Layout *layout)
{
    return layout->bytes + layout->result_bytes + layout->stored_bytes + ALIGNMENT;
}

/* Where the reference has a tensor. */
static inline char *stage_expected(const Stage *stage, const Slot *slot)
{
    return stage->own->data + slot->offset;
}

/* Where a result is kept out of the worker's reach. */
static inline char *stage_frozen(const Stage *stage, const Slot *slot)
{
    return stage->own->data + stage->layout->bytes + slot->result_offset;
}

static inline char *stage_store(const Stage *stage)
{
    return stage->own->data + stage->layout->bytes + stage->layout->result_bytes;
}

static inline char *stage_measures(const Stage *stage, const Slot *slot)
{
    return stage_store(stage) + slot->measures_offset;
}

/* While a call is checked, the shared buffer keeps there what the inouts held before it. */
static inline char *call_tensors(const Stage *stage, const Call *call)
{
    return stage->shared->data + call->shift;
}

/* The seed of what the outputs hold before the call. Never 0. */
static inline uint64_t call_noise(const Call *call)
{
    return random_word(call->seed, MAX_ARGUMENTS) | 1;
}

#define EACH_SLOT(slot, layout)                                                                    \
    for (const Slot *(slot) = (layout)->slots; (slot) < (layout)->slots + (layout)->nslots;        \
         (slot)++)

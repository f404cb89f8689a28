#include "runtime/judge/frozen.h"

enum { PIECES = 64, PIECE_BYTES = 1024 };

bool stage_finish(const Stage *stage, Verdict *verdict)
{
    return stage->device->ops->finish(stage->device) ||
           verdict_harness_fault(verdict, "%s", stage->device->error);
}

void stage_freeze(const Stage *stage, const char *base)
{
    EACH_SLOT (slot, stage->layout)
        if (slot_is_result(slot))
            stage->device->ops->copy(stage->device, stage_frozen(stage, slot), base + slot->offset,
                                     slot->bytes);
}

void copy_inouts(const Stage *stage, char *to, const char *from)
{
    EACH_SLOT (slot, stage->layout)
        if (slot->role == ROLE_INOUT)
            stage->device->ops->copy(stage->device, to + slot->offset, from + slot->offset,
                                     slot->bytes);
}

bool restore_inputs(const Stage *stage, const Call *call, Verdict *verdict)
{
    copy_inouts(stage, stage->own->data, call_tensors(stage, call));
    return stage_finish(stage, verdict);
}

bool rewind_reference(const Stage *stage, const Call *call, Verdict *verdict)
{
    stage_freeze(stage, stage->own->data);
    return restore_inputs(stage, call, verdict);
}

void hash_pieces(Hash *hash, const Stage *stage, const char *data, int64_t bytes)
{
    char piece[PIECE_BYTES];
    int64_t step = bytes / PIECES > PIECE_BYTES ? bytes / PIECES : PIECE_BYTES;
    for (int64_t at = 0; at < bytes; at += step) {
        int64_t length = bytes - at < PIECE_BYTES ? bytes - at : PIECE_BYTES;
        stage->device->ops->copy(stage->device, piece, data + at, length);
        hash_bytes(hash, piece, (size_t)length);
    }
}

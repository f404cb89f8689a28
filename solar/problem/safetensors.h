/* One tensor of a .safetensors file. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/diag.h"

typedef struct StoredTensor {
    FormatId format;
    int rank;
    int64_t shape[MAX_RANK];
    int64_t offset;   /* Of the data, in the file. */
    const void *data; /* Dense, read-only and perhaps unaligned. Lasts as long as the arena. */
} StoredTensor;

/* Reports and returns false on failure. */
bool safetensors_read(Arena *arena, const char *path, const char *key, StoredTensor *tensor,
                      Diag *diag);

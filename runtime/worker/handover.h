/* Handing over a tensor that a solution returned: copying it to its place in the shared buffer, and
 * then wiping it, so that no later call finds a result there. Compiles as C and as CUDA. */
#pragma once

#include "runtime/device/elements.h"

enum { HANDOVER_RANK = 24 };

typedef struct Handover {
    char *to, *from;
    int64_t count;
    int width, rank; /* Bytes of an element: 1, 2, 4, 8 or 16. */
    bool wipe;
    int64_t shape[HANDOVER_RANK], strides[HANDOVER_RANK]; /* The latter in elements. */
} Handover;

typedef struct __attribute__((aligned(16))) Widest {
    uint64_t low, high;
} Widest;

ELEMENT_FUNCTION void element_move(char *to, const char *from, int width)
{
    switch (width) {
    case 1:
        *to = *from;
        break;
    case 2:
        *(uint16_t *)to = *(const uint16_t *)from;
        break;
    case 4:
        *(uint32_t *)to = *(const uint32_t *)from;
        break;
    case 8:
        *(uint64_t *)to = *(const uint64_t *)from;
        break;
    default:
        *(Widest *)to = *(const Widest *)from;
    }
}

ELEMENT_FUNCTION char *handover_source(const Handover *h, int64_t i)
{
    int64_t offset = 0;
    for (int axis = h->rank - 1; axis > 0; axis--) {
        offset += i % h->shape[axis] * h->strides[axis];
        i /= h->shape[axis];
    }
    return h->from + (offset + i * h->strides[0]) * h->width;
}

/* Copies element i or, given a filler, overwrites it with that. */
ELEMENT_FUNCTION void handover_element(const Handover *h, const Widest *filler, int64_t i)
{
    char *element = handover_source(h, i);
    if (filler)
        element_move(element, (const char *)filler, h->width);
    else
        element_move(h->to + i * h->width, element, h->width);
}

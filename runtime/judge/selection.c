/* Works on copies in the host's memory. */
#include "runtime/judge/selection.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct Pick {
    double value;
    int64_t index;
} Pick;

typedef struct Rows {
    const Slot *slot;
    const void *values;
    int64_t length, picks; /* Of a row of values, and of one of indices. */
} Rows;

static int by_value(const void *a, const void *b)
{
    const Pick *x = a, *y = b;
    if (x->value != y->value)
        return x->value < y->value ? -1 : 1;
    return (x->index > y->index) - (x->index < y->index);
}

static const void *fetch(Arena *arena, const Stage *stage, const char *data, int64_t bytes)
{
    void *copy = arena_alloc(arena, (size_t)bytes + 1, 1);
    stage->device->ops->copy(stage->device, copy, data, bytes);
    return copy;
}

/* Sorted. An index out of range, such as a padding -1, selects -inf. */
static void read_picks(Pick *picks, const Rows *rows, const void *indices, int64_t row)
{
    for (int64_t k = 0; k < rows->picks; k++) {
        int64_t index = format_load_integer(rows->slot->format, indices, row * rows->picks + k);
        double value = -INFINITY;
        if (index >= 0 && index < rows->length)
            value =
                format_load(rows->slot->selects->format, rows->values, row * rows->length + index);
        picks[k] = (Pick){isnan(value) ? INFINITY : value, index};
    }
    qsort(picks, (size_t)rows->picks, sizeof *picks, by_value);
}

static const char *fault_of(const Rows *rows, const Pick *actual, const Pick *expected, int64_t k)
{
    int64_t index = actual[k].index;
    if (index < 0 || index >= rows->length)
        return index == expected[k].index ? NULL : "is out of range";
    if (k > 0 && index == actual[k - 1].index && expected[k].index != expected[k - 1].index)
        return "is repeated";
    return actual[k].value == expected[k].value ? NULL : "selects another value than is due";
}

bool selection_matches(const Stage *stage, const Slot *slot, Text *complaint)
{
    Arena *arena = arena_new();
    const Slot *input = slot->selects;
    Rows rows = {slot, fetch(arena, stage, stage_expected(stage, input), input->bytes),
                 input->shape[input->rank - 1],
                 slot->rank == input->rank ? slot->shape[slot->rank - 1] : 1};
    const void *given = fetch(arena, stage, stage_frozen(stage, slot), slot->bytes);
    const void *due = fetch(arena, stage, stage_expected(stage, slot), slot->bytes);
    Pick *actual = ARENA_ARRAY(arena, Pick, rows.picks);
    Pick *expected = ARENA_ARRAY(arena, Pick, rows.picks);
    const char *fault = NULL;
    for (int64_t row = 0; !fault && row * rows.picks < slot->count; row++) {
        read_picks(actual, &rows, given, row);
        read_picks(expected, &rows, due, row);
        for (int64_t k = 0; !fault && k < rows.picks; k++)
            if ((fault = fault_of(&rows, actual, expected, k)))
                text_printf(complaint, "in row %" PRId64 " of '%s', the index %" PRId64 " %s", row,
                            slot->name, actual[k].index, fault);
    }
    arena_free(arena);
    return !fault;
}

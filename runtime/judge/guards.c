#include "runtime/judge/guards.h"

#include <inttypes.h>

enum { MOST_WORDS = (GUARD_BYTES + ALIGNMENT) / sizeof(uint64_t) };

/* It lies between two tensors, of which one may be NULL. */
typedef struct Band {
    int64_t offset, bytes;
    const Slot *after, *before;
} Band;

/* As layout_place leaves them. Returns how many there are. */
static int find_bands(const Layout *layout, Band bands[2 * MAX_ARGUMENTS])
{
    int count = 0;
    EACH_SLOT (slot, layout) {
        if (!slot_is_written(slot))
            continue;
        if (count == 0 || bands[count - 1].offset + bands[count - 1].bytes != slot->offset)
            bands[count++] = (Band){slot->offset - GUARD_BYTES, GUARD_BYTES, NULL, NULL};
        bands[count - 1].before = slot;
        int64_t end = slot->offset + slot->bytes, next = 0;
        layout_reserve(&next, end + GUARD_BYTES);
        bands[count++] = (Band){end, next - end, slot, NULL};
    }
    return count;
}

static void draw_noise(uint64_t words[MOST_WORDS], const Call *call, const Band *band)
{
    for (uint64_t i = 0; i < MOST_WORDS; i++)
        words[i] = random_word(~call_noise(call), (uint64_t)band->offset + i);
}

void guards_fill(const Stage *stage, const Call *call)
{
    Band bands[2 * MAX_ARGUMENTS];
    for (int i = 0, count = find_bands(stage->layout, bands); i < count; i++) {
        uint64_t noise[MOST_WORDS];
        draw_noise(noise, call, &bands[i]);
        stage->device->ops->copy(stage->device, call_tensors(stage, call) + bands[i].offset, noise,
                                 bands[i].bytes);
    }
}

static void describe(Text *out, const Band *band, const char *found, const char *noise)
{
    int64_t first = 0, end = band->bytes;
    while (found[first] == noise[first])
        first++;
    while (found[end - 1] == noise[end - 1])
        end--;
    text_puts(out, "the solution wrote outside its outputs: ");
    if (band->after && (!band->before || first <= band->bytes - end))
        text_printf(out, "%s%" PRId64 " bytes past the end of '%s'",
                    end == band->bytes ? "at least " : "up to ", end, band->after->name);
    else
        text_printf(out, "%s%" PRId64 " bytes before the start of '%s'",
                    first == 0 ? "at least " : "up to ", band->bytes - first, band->before->name);
}

bool guards_hold(const Stage *stage, const Call *call, Text *complaint)
{
    Band bands[2 * MAX_ARGUMENTS];
    for (int i = 0, count = find_bands(stage->layout, bands); i < count; i++) {
        uint64_t noise[MOST_WORDS], found[MOST_WORDS] = {0};
        draw_noise(noise, call, &bands[i]);
        stage->device->ops->copy(stage->device, found, call_tensors(stage, call) + bands[i].offset,
                                 bands[i].bytes);
        if (memcmp(found, noise, (size_t)bands[i].bytes) != 0) {
            describe(complaint, &bands[i], (const char *)found, (const char *)noise);
            return false;
        }
    }
    return true;
}

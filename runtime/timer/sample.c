/* Records belong to a call because they were delivered after it drained, not because they fall in
 * a window of host time: the two clocks may differ by more than a short kernel takes. */
#include "runtime/timer/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/timer/names.h"

static int by_start(const void *a, const void *b)
{
    uint64_t x = ((const Activity *)a)->start_ns, y = ((const Activity *)b)->start_ns;
    return (x > y) - (x < y);
}

bool sample_from_activities(Sample *sample, Activity *records, size_t count)
{
    *sample = (Sample){.activities = (int64_t)count};
    if (count == 0)
        return true;
    qsort(records, count, sizeof *records, by_start);
    uint64_t covered = records[0].start_ns;
    for (size_t i = 0; i < count; i++) {
        uint64_t start = records[i].start_ns, end = records[i].end_ns;
        if (start == 0 || end < start)
            return false;
        if (end > covered) {
            sample->busy_ns += (int64_t)(end - (start > covered ? start : covered));
            covered = end;
        }
    }
    sample->span_ns = (int64_t)(covered - records[0].start_ns);
    return sample->busy_ns > 0;
}

bool activities_drop_lead(Activity *records, size_t *count, const Lead *lead)
{
    for (int k = 0; k < 2 && lead->names[k]; k++) {
        Activity *first = NULL;
        for (size_t i = 0; i < *count; i++)
            if (records[i].stream == lead->stream && records[i].start_ns > 0 &&
                (!first || records[i].start_ns < first->start_ns))
                first = &records[i];
        if (!first || !first->name || strcmp(first->name, lead->names[k]) != 0)
            return false;
        *first = records[--*count];
    }
    return true;
}

void timeline_from_activities(Timeline *timeline, const Activity *records, size_t count)
{
    timeline->count = count < TIMELINE_EVENTS ? (int64_t)count : TIMELINE_EVENTS;
    for (int64_t i = 0; i < timeline->count; i++) {
        Event *event = &timeline->events[i];
        *event = (Event){.start_ns = (int64_t)(records[i].start_ns - records[0].start_ns),
                         .duration_ns = (int64_t)(records[i].end_ns - records[i].start_ns),
                         .stream = records[i].stream};
        snprintf(event->name, sizeof event->name, "%s", kernel_name(records[i].name));
    }
}

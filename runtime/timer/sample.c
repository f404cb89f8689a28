/* Records belong to a call because they were delivered after it drained, not because they fall in
 * a window of host time: the two clocks may differ by more than a short kernel takes. */
#include "runtime/timer/sample.h"

#include <stdio.h>

#include "einsum/support/arena.h"
#include "runtime/host/library.h"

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

bool activities_drop_lead(Activity *records, size_t *count, Lead *lead)
{
    uint64_t end_ns = 0;
    for (int k = 0; k < COUNT_OF(lead->names); k++) {
        if (!lead->names[k])
            continue;
        Activity *first = NULL;
        for (size_t i = 0; i < *count; i++)
            if (records[i].stream == lead->stream && records[i].start_ns > 0 &&
                (!first || records[i].start_ns < first->start_ns))
                first = &records[i];
        if (!first || !first->name || strcmp(first->name, lead->names[k]) != 0)
            return false;
        end_ns = first->end_ns;
        *first = records[--*count];
    }
    for (size_t i = 0; i < *count; i++)
        lead->overtaken |= records[i].stream != lead->stream && records[i].start_ns < end_ns;
    return true;
}

/* The demangler is that of the C++ library, if the system has one. */
static char *demangle(const char *symbol)
{
    static char *(*function)(const char *, char *, size_t *, int *);
    static bool sought;
    if (!sought) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        if (library)
            library_function(library, "__cxa_demangle", (void *)&function);
        sought = true;
    }
    int status = 0;
    return function ? function(symbol, NULL, NULL, &status) : NULL;
}

static const char *shorten(char *name)
{
    size_t end = strlen(name);
    for (int depth = 0; end > 0 && (depth > 0 || name[end - 1] == ')');) {
        end--;
        depth += (name[end] == ')') - (name[end] == '(');
    }
    name[end] = '\0';
    return strncmp(name, "void ", 5) == 0 ? name + 5 : name;
}

/* Demangled, without return type and parameters. Answers are remembered by the symbol's address. */
static const char *kernel_name(const char *symbol)
{
    static struct {
        const char *symbol, *name;
    } known[256];
    if (!symbol || strncmp(symbol, "_Z", 2) != 0)
        return symbol ? symbol : "kernel";
    for (int i = 0; i < COUNT_OF(known); i++) {
        if (!known[i].symbol) {
            char *name = demangle(symbol);
            known[i].symbol = symbol;
            known[i].name = name ? shorten(name) : symbol;
        }
        if (known[i].symbol == symbol)
            return known[i].name;
    }
    return symbol;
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

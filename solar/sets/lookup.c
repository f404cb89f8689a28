#include "solar/sets/lookup.h"

#include <stdlib.h>

size_t lookup_first_run(const Lookup *lookup, int64_t position)
{
    size_t lo = 0, hi = lookup->nruns;
    while (lo < hi) {
        size_t middle = lo + (hi - lo) / 2;
        if (lookup->runs[middle].hi <= position)
            lo = middle + 1;
        else
            hi = middle;
    }
    return lo;
}

const Lookup *lookup_of_values(Arena *arena, const int64_t *values, int64_t size)
{
    int64_t least = size ? values[0] : 0, most = least;
    for (int64_t i = 0; i < size; i++) {
        least = MIN(least, values[i]);
        most = MAX(most, values[i]);
    }
    return arena_copy(arena, &(Lookup){size, least, most, .values = values}, 1, sizeof(Lookup));
}

void runs_add(RunList *runs, Interval run)
{
    if (!runs->items || runs->count == runs->capacity) {
        runs->capacity = 4 * runs->capacity + 1024;
        runs->items = memory_or_exit(realloc(runs->items, runs->capacity * sizeof(Interval)));
    }
    runs->items[runs->count++] = run;
}

static int compare_runs(const void *a, const void *b)
{
    int64_t x = ((const Interval *)a)->lo, y = ((const Interval *)b)->lo;
    return (x > y) - (x < y);
}

/* Makes the runs rising and separate, in place, and returns how many are left. */
static size_t merge_by_sorting(Interval *runs, size_t nruns)
{
    size_t rising = 1;
    while (rising < nruns && runs[rising - 1].lo <= runs[rising].lo)
        rising++;
    if (rising < nruns)
        qsort(runs, nruns, sizeof(Interval), compare_runs);
    size_t kept = 0;
    for (size_t i = 0; i < nruns; i++) {
        if (kept == 0 || runs[i].lo > runs[kept - 1].hi)
            runs[kept++] = runs[i];
        else
            runs[kept - 1].hi = MAX(runs[kept - 1].hi, runs[i].hi);
    }
    return kept;
}

uint64_t *bitmap_new(int64_t size)
{
    return memory_or_exit(calloc((size_t)size / 64 + 1, sizeof(uint64_t)));
}

static const Lookup *membership(Arena *arena, const Interval *runs, size_t nruns, int64_t size)
{
    Lookup lookup = {size, 0, 1, .runs = runs, .nruns = nruns};
    for (size_t i = 0; i < nruns; i++)
        lookup.members += runs[i].hi - runs[i].lo;
    lookup.most = nruns > 0;
    return arena_copy(arena, &lookup, 1, sizeof lookup);
}

const Lookup *lookup_of_lengths(Arena *arena, const int64_t *lengths, int64_t count)
{
    Interval *runs = ARENA_ARRAY(arena, Interval, count / 2);
    size_t nruns = 0;
    int64_t size = 0;
    for (int64_t i = 0; i < count; size += lengths[i++])
        if (i % 2 && lengths[i])
            runs[nruns++] = (Interval){size, size + lengths[i]};
    return membership(arena, runs, merge_by_sorting(runs, nruns), size);
}

/* The bits of word w that differ from the bit before them. */
static uint64_t edges_of(const uint64_t *words, size_t w)
{
    return words[w] ^ (words[w] << 1 | (w ? words[w - 1] >> 63 : 0));
}

const Lookup *lookup_of_bitmap(Arena *arena, uint64_t *words, int64_t size)
{
    size_t nwords = (size_t)size / 64 + 1, nedges = 0;
    for (size_t w = 0; w < nwords; w++)
        nedges += (size_t)__builtin_popcountll(edges_of(words, w));
    Interval *runs = ARENA_ARRAY(arena, Interval, nedges / 2);
    for (size_t w = 0, n = 0; w < nwords; w++)
        for (uint64_t edges = edges_of(words, w); edges; edges &= edges - 1, n++)
            *(n % 2 ? &runs[n / 2].hi : &runs[n / 2].lo) = (int64_t)w * 64 + __builtin_ctzll(edges);
    free(words);
    return membership(arena, runs, nedges / 2, size);
}

static uint64_t *bitmap_of_runs(const Interval *runs, size_t nruns, int64_t size)
{
    uint64_t *words = bitmap_new(size);
    for (size_t i = 0; i < nruns; i++) {
        uint64_t first = (uint64_t)runs[i].lo, last = (uint64_t)runs[i].hi - 1;
        uint64_t bits = UINT64_MAX << first % 64;
        for (uint64_t w = first / 64; w < last / 64; w++, bits = UINT64_MAX)
            words[w] |= bits;
        words[last / 64] |= bits & UINT64_MAX >> (63 - last % 64);
    }
    return words;
}

const Lookup *lookup_of_runs(Arena *arena, RunList *list, int64_t size)
{
    Interval *runs = list->items;
    Wide bits = size;
    for (size_t i = 0; i < list->count; i++)
        bits += runs[i].hi - runs[i].lo;
    const Lookup *members;
    if (bitmap_pays(bits, (Wide)list->count)) {
        members = lookup_of_bitmap(arena, bitmap_of_runs(runs, list->count, size), size);
    } else {
        size_t nruns = merge_by_sorting(runs, list->count);
        members = membership(arena, arena_copy(arena, runs, nruns, sizeof(Interval)), nruns, size);
    }
    free(runs);
    return members;
}

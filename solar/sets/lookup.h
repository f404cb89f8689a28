/* A function given by data: the elements of an integer tensor, or membership of a list of runs. */
#pragma once

#include "einsum/ir/sizes.h"
#include "solar/sets/algebra.h"

typedef struct Lookup {
    int64_t size;        /* Positions are 0 to size - 1. Any other gives least. */
    int64_t least, most; /* Of the values. */
    const int64_t *values;
    const Interval *runs; /* Without values: 1 inside these rising, separate runs, else 0. */
    size_t nruns;
    int64_t members;
} Lookup;

/* The first run that ends after the position, or nruns. */
size_t lookup_first_run(const Lookup *lookup, int64_t position);

static inline int64_t lookup_at(const Lookup *lookup, int64_t position)
{
    if (position < 0 || position >= lookup->size)
        return lookup->least;
    if (lookup->values)
        return lookup->values[position];
    size_t run = lookup_first_run(lookup, position);
    return run < lookup->nruns && lookup->runs[run].lo <= position;
}

/* A table. The values are borrowed. */
const Lookup *lookup_of_values(Arena *arena, const int64_t *values, int64_t size);
/* Membership, from the lengths of the runs of 0 and of 1 in turn. */
const Lookup *lookup_of_lengths(Arena *arena, const int64_t *lengths, int64_t count);

/* Start from a zeroed list. No run is empty. */
typedef struct RunList {
    Interval *items;
    size_t count, capacity;
} RunList;

void runs_add(RunList *runs, Interval run);
/* Membership of runs within [0, size), which may overlap and come in any order. Frees the list. */
const Lookup *lookup_of_runs(Arena *arena, RunList *list, int64_t size);

/* True if setting so many bits beats sorting so many runs. */
static inline bool bitmap_pays(Wide bits, Wide nruns)
{
    return bits / 64 < 16 * nruns;
}

/* Zeros, for positions 0 to size. */
uint64_t *bitmap_new(int64_t size);
/* Membership of the set bits, all below size. Frees the bitmap. */
const Lookup *lookup_of_bitmap(Arena *arena, uint64_t *words, int64_t size);

/* Holds the counter against the interpreter's record of a run. */
#pragma once

#include "solar/count/count.h"
#include "tests/einsum/compiled.h"

typedef struct Random {
    uint64_t state;
} Random;

/* Uniform over [lo, hi]. */
int random_between(Random *random, int lo, int hi);

/* Inputs for a kernel: random reals, and integers that keep to their declarations. */
typedef struct Data {
    void **arrays;   /* By Tensor.id. */
    Values **values; /* By Tensor.id, of integer inputs. */
} Data;

Data data_new(Arena *arena, const Sizes *sizes, Random *random);
void data_set(Arena *arena, Data *data, const Sizes *sizes, const char *name,
              const int64_t *values);
ValueSource data_source(Data *data);

typedef enum Verdict { VERDICT_EQUAL, VERDICT_BELOW, VERDICT_BOTH_REFUSE, VERDICT_WRONG } Verdict;

/* Every count must equal the interpreter's or, under the basis least, not exceed it. With
 * hide_values the counter is told no values. Prints what is wrong. */
Verdict hold_against_run(Arena *arena, const Sizes *sizes, Data *data, bool hide_values);

/* A random small kernel with masks, strides, padding, quotients, gathers, ragged ranges, scans,
 * overwriting and dead rows. Most are valid. */
const char *random_program(Arena *arena, Random *random);
/* One reduction over longer axes, with larger strides and divisors in its subscripts and guards. */
const char *random_lattice(Arena *arena, Random *random);

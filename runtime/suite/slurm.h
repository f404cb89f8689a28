/* Submits a suite to Slurm: a job array of shards, and a job that merges them. */
#pragma once

#include "einsum/support/flags.h"
#include "runtime/results/results.h"

typedef struct SlurmJob {
    WordList arguments; /* Of `solrun suite`, but for --shard and -o. */
    const char *output, *name;
    int nshards;
    bool gpu;              /* Each task asks for one. */
    WordList sbatch_flags; /* Given to both jobs; those about GPUs only to the array. */
    bool wait, dry_run;
} SlurmJob;

/* Writes the scripts under output/slurm. Reports and returns false on failure. */
bool slurm_submit(Arena *arena, const SlurmJob *submission, Diag *diag);
/* What the merge job wrote, once it has ended. Reports and returns NULL if it failed. */
Results *slurm_results(Arena *arena, const SlurmJob *submission, Diag *diag);

/* DRAM traffic as Nsight Compute counts it, against the bytes that a workload needs. */
#pragma once

#include "einsum/support/diag.h"

typedef struct Traffic {
    const char *kernel;
    double read, written; /* Bytes. */
} Traffic;

typedef struct Profile {
    int count;
    Traffic *kernels;
} Profile;

/* $SOL_NCU, else ncu on PATH or in the toolkit's folder. Reports and returns NULL without one. */
const char *ncu_find(Arena *arena, Diag *diag);
/* Runs a command line of solrun under ncu, unconfined, since counters are closed to a confined
 * process. Never lets ncu touch the clocks. Reports and returns false on failure. */
bool ncu_profile(Arena *arena, const char *ncu, const char *const *command, double timeout_s,
                 Profile *profile, Diag *diag);
void ncu_print(Text *out, const Profile *profile, Traffic needed, bool colour);

/* A native solution: its sources, read once, so that what is built is what was hashed. */
#pragma once

#include "einsum/ir/ir.h"
#include "runtime/device/device.h"

typedef struct SourceFile {
    const char *path; /* Relative, without "..". */
    const char *text;
    bool compiled; /* Else only included. */
} SourceFile;

typedef struct Words {
    int count;
    const char **items;
} Words;

typedef struct Solution {
    const char *name;   /* As traces give it. */
    const char *origin; /* The file that it came from, or "reference". */
    DeviceKind device;
    const char *function;
    const char *folder; /* Among the files' paths: where the compiler runs. */
    int nfiles;
    SourceFile *files;
    Words compile_flags, link_flags;
} Solution;

/* Reads a solution.json, or a bare .c or .cu file with the files that it includes in quotes.
 * Reports and returns NULL on failure. */
Solution *solution_load(Arena *arena, const char *path, Diag *diag);
/* The kernel itself, emitted as C or CUDA. */
Solution *solution_of_kernel(Arena *arena, const Kernel *kernel, DeviceKind device);
/* True if some source includes a header whose name starts so. */
bool solution_includes(const Solution *solution, const char *prefix);

/* SOL-ExecBench's config.json. */
#pragma once

#include "einsum/support/diag.h"

typedef struct Config {
    int warmup_runs, iterations;
    bool lock_clocks, no_baseline;
} Config;

/* A count that the file lacks stays as it is. Reports and returns false on failure. */
bool config_read(Arena *arena, const char *path, Config *config, Diag *diag);

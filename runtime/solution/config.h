/* SOL-ExecBench's config.json. */
#pragma once

#include "einsum/support/diag.h"

/* A value counts only if its has_ flag is set. */
typedef struct Config {
    int warmup_runs, iterations;
    bool lock_clocks, benchmark_reference;
    bool has_warmup_runs, has_iterations, has_lock_clocks, has_benchmark_reference;
} Config;

/* Reports and returns false on failure. */
bool config_read(Arena *arena, const char *path, Config *config, Diag *diag);

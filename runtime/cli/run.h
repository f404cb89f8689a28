/* solrun without a command: checks, times and scores solutions of one problem. */
#pragma once

#include "runtime/cli/options.h"

/* Returns the exit status. */
int run_main(Arena *arena, RunOptions *options, Diag *diag);

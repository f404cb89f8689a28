/* solrun's commands. A file commands/NAME.c defines `const Subcommand NAME_command`, and the build
 * lists them all in commands.inc. */
#pragma once

#include "einsum/support/flags.h"

typedef struct Subcommand {
    const char *name;
    const char *summary; /* Its line in `solrun --help`. */
    /* argv[0] is the name. Answers --help itself, and returns the exit status. */
    int (*main)(Arena *arena, int argc, char **argv, Diag *diag);
} Subcommand;

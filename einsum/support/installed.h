/* The files that are installed with the programs, found from the running program's own place. */
#pragma once

#include "einsum/support/arena.h"

/* The file or folder at this path below the prefix, such as "share/sol/problems"; or NULL. */
const char *installed_path(Arena *arena, const char *path);
/* Where the working folder has no problems/ or hwspecs/, makes the arguments that start so name the
 * installed ones, so that a command from the manual works in any folder. */
void installed_resolve(Arena *arena, int argc, char **argv);

/* The compilers' command lines for a solution, without the files. */
#pragma once

#include "runtime/solution/toolchain.h"

typedef struct Commands {
    /* By Compiler: for .c, for C++ and for .cu files. Empty if there is no such file. */
    Words compile[3];
    Words entry;            /* For our own C. */
    Words link, link_flags; /* Before and after the objects. */
    Words versions;         /* Files that change when a compiler or a library does. */
    Words readable;         /* The folders that these lie in. */
} Commands;

Compiler compiler_of_file(const char *path);
/* Reports what is not installed, and returns false. */
bool commands_for(Arena *arena, const Solution *solution, const Device *device, Commands *commands,
                  Diag *diag);

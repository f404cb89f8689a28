/* The compilers' command lines for a solution, without the files. */
#pragma once

#include "runtime/solution/toolchain.h"

typedef struct BuildCommands {
    /* By Compiler: for .c, for C++ and for .cu files. Empty if there is no such file. */
    WordList compile[3];
    WordList entry;            /* For our own C. */
    WordList link, link_flags; /* Before and after the objects. */
    WordList versions;         /* Files that change when a compiler or a library does. */
    WordList readable;         /* The folders that these lie in. */
} BuildCommands;

Compiler compiler_of_file(const char *path);
/* Reports what is not installed, and returns false. */
bool commands_for(Arena *arena, const Solution *solution, const Device *device,
                  BuildCommands *commands, Diag *diag);

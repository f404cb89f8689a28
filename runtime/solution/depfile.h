/* The files that a compiler says it has read. */
#pragma once

#include "einsum/support/words.h"

/* The prerequisites in a rule of make, as -MD writes it, that are regular files outside the folder
 * of builds. Relative names are taken from where the compiler ran. */
WordList depfile_read(Arena *arena, const char *path, const char *builds, const char *ran_in);

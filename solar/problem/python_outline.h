/* What a Python module binds at its top level, seen without running Python. */
#pragma once

#include "einsum/support/arena.h"

typedef struct PythonName {
    bool defined; /* By one plain def at the top level, so that the following are known. */
    bool starred; /* It takes *args. */
    int nparameters, nrequired;
    const char **parameters; /* The positional ones. */
} PythonName;

/* True for a byte of an identifier or a number. */
bool python_in_name(char c);
/* False only if the module cannot bind the name: it stands nowhere outside strings and comments,
 * and nothing is imported with a star. */
bool python_find_name(Arena *arena, const char *text, const char *name, PythonName *found);

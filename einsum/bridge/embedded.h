/* The Python files of this folder, built into the program so that it needs nothing beside it. */
#pragma once

#include <stddef.h>

typedef struct EmbeddedFile {
    const char *name;
    const unsigned char *bytes;
    size_t length;
} EmbeddedFile;

/* Ended by one without a name. */
extern const EmbeddedFile bridge_files[];

/* The Python of each library's bridge folder, built into the program so that it needs nothing
 * beside it. */
#pragma once

typedef struct EmbeddedModule {
    const char *name, *source;
} EmbeddedModule;

/* Ended by one without a name, as are the tables of the other libraries. */
extern const EmbeddedModule einsum_modules[];

/* The Python of each library's bridge folder, built into the program so that it needs nothing
 * beside it. */
#pragma once

typedef struct EmbeddedModule {
    const char *name, *source;
} EmbeddedModule;

/* Each is ended by one without a name. */
extern const EmbeddedModule einsum_modules[], solar_modules[], runtime_modules[];

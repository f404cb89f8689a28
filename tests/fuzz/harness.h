/* What the fuzz targets share. Besides what the sanitizers find, a target fails if a reader refuses
 * without a message, or if anything that would be printed could steer a terminal. */
#pragma once

#include "einsum/support/diag.h"

typedef struct Fuzz {
    Arena *arena;
    Diag diag;
    Text out;          /* What the product would print. */
    const char *bytes; /* What is left of the input; a NUL follows it. */
    size_t length;
} Fuzz;

/* Each target defines this. */
void fuzz_one(Fuzz *fuzz);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes the input up to the next line of "%%", or all that is left. */
const Source *fuzz_part(Fuzz *fuzz, const char *name);
/* Writes a file of that name in a folder of the process's own, and returns its path. */
const char *fuzz_file(Fuzz *fuzz, const char *name, const void *bytes, size_t length);
/* Returns accepted, after checking that a refusal has been reported. */
bool fuzz_accepted(Fuzz *fuzz, bool accepted);

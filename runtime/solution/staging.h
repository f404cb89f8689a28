/* Puts files where a confined process can read them. One that is there already is compared, and
 * written again, by one rename, if it differs. These report, and return false or NULL, on failure.
 */
#pragma once

#include "einsum/support/hash.h"
#include "runtime/solution/solution.h"

bool staging_write(const char *path, const void *bytes, size_t length, Diag *diag);
bool staging_write_all(Arena *arena, const char *folder, const SourceFile *files, int nfiles,
                       Diag *diag);
/* The folder in parent that holds the solution's sources, and is named by their digest. With NULL
 * for parent, it is among the cache's builds. */
const char *staging_sources(Arena *arena, const char *parent, const Solution *solution, Diag *diag);

/* Adds the files' paths and texts. */
void hash_sources(Hash *hash, const SourceFile *files, int nfiles);

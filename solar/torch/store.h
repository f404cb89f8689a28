/* The cache of counts. An entry is named by a digest of all that the count was made from, and used
 * only if it is whole and the other files that the reference read are as they were. */
#pragma once

#include "einsum/support/store.h"
#include "solar/count/cost.h"

/* Whether there is an entry, sound or not. */
bool store_has(const char *folder, const Digest *key);
/* NULL unless there is a sound entry. Its operations are placed in file. */
Cost *store_read(Arena *arena, const char *folder, const Digest *key, const char *file);
/* depends lists paths. A failure to write is ignored: the count is then made again. */
void store_write(const char *folder, const Digest *key, const Cost *cost, const Json *depends);

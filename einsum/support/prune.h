/* Keeps the cache within its size, by removing what was used longest ago. */
#pragma once

#include <stdint.h>

#include "einsum/support/diag.h"

enum { CACHE_KINDS = 10 };

typedef struct CacheUsage {
    const char *folder, *holds;
    int64_t items, bytes; /* What is there now; bytes on disk. */
} CacheUsage;

typedef struct CacheSurvey {
    CacheUsage kinds[CACHE_KINDS];
    int64_t bytes, freed_bytes;
} CacheSurvey;

/* $SOL_CACHE_SIZE in bytes, or 10 GB. Reports a wrong value, and returns the default. */
int64_t cache_limit(Diag *diag);
/* Removes items that are not held until at most so many bytes are left. */
CacheSurvey cache_prune(int64_t most_bytes);
/* Counts a new file or folder of the cache toward the limit, and prunes when that is due. */
void cache_account(const char *path);
/* No process prunes this item, which need not exist yet, for as long as the arena lasts. */
void cache_hold(Arena *arena, const char *item);

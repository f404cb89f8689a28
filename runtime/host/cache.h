/* Small measurements kept between runs, each a file of plain data named by a hash. */
#pragma once

#include <stdbool.h>

#include "einsum/support/hash.h"

/* Adds what changes when a file is replaced: its size and time. */
void hash_file_version(Hash *hash, const char *path);

/* The key is extended by this program's version, so that no other reads the value. */
bool cache_load(const char *kind, Hash key, void *value, size_t size);
/* Failing to store costs only time, so it is not reported. */
void cache_store(const char *kind, Hash key, const void *value, size_t size);

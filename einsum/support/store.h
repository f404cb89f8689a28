/* The cache. An entry is a JSON value under a kind and a key, the digest of all that the value was
 * made from. It is found only if it is whole, and if the files that it lists are as they were. */
#pragma once

#include "einsum/support/hash.h"
#include "einsum/support/json.h"

/* The start of a key that no other build of this program has. */
Hash store_key(void);
/* The entry's path, in the cache_folder of that kind; NULL if there is none. Files that belong to
 * the entry lie beside it, under that path with a suffix. */
const char *store_entry(Arena *arena, const char *kind, const Hash *key);
/* NULL for a miss, and if entry is NULL. */
const Json *store_get(Arena *arena, const char *entry);
/* files are those that were read or made: ended by NULL, or NULL. The entry appears by one rename.
 * A failure costs only time, so it is not reported. */
void store_put(const char *entry, const char *json, const char *const *files);

/* Waits, for at most so long, until no other thread or process is making this entry. The lock only
 * saves work, and ends with its process. Returns what store_unlock takes. */
int store_lock(Arena *arena, const char *entry, double timeout_s);
void store_unlock(int lock);

/* A new, empty folder in the cache, which the caller removes. Those that killed runs left go after
 * some hours. Reports and returns NULL on failure. */
const char *store_scratch(Arena *arena, Diag *diag);
/* Removes all but the most recently changed files of a folder that have the suffix. */
void store_trim(Arena *arena, const char *folder, const char *suffix, int most);

/* Of a file's bytes. A large one is not read again while its size, date and inode stand. False if
 * it cannot be read. */
bool file_digest(const char *path, Digest *digest);
/* Adds what changes when a file is replaced: its size and time. */
void hash_file_version(Hash *hash, const char *path);

/* A hash table from strings or bytes to pointers, in an arena. A zeroed one is empty. */
#pragma once

#include "einsum/support/arena.h"

typedef struct HashTable {
    size_t count, capacity;
    struct TableEntry *entries;
} HashTable;

/* The place of the key's value, which starts as NULL. It is valid until the next call. The key is
 * borrowed. */
void **table_slot(Arena *arena, HashTable *table, const char *key);
void *table_get(const HashTable *table, const char *key);
void **table_slot_bytes(Arena *arena, HashTable *table, const void *key, size_t length);
void *table_get_bytes(const HashTable *table, const void *key, size_t length);

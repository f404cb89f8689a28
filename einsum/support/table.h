/* A hash table from strings to pointers, in an arena. A zeroed Table is empty. */
#pragma once

#include "einsum/support/arena.h"

typedef struct Table {
    size_t count, capacity;
    struct TableEntry *entries;
} Table;

/* The place of the key's value, which starts as NULL. It is valid until the next call. The key is
 * borrowed. */
void **table_slot(Arena *arena, Table *table, const char *key);
void *table_get(const Table *table, const char *key);

/* Open addressing with FNV-1a, at most half full. */
#include "einsum/support/table.h"

#include <stdint.h>
#include <string.h>

typedef struct TableEntry {
    const char *key;
    void *value;
} TableEntry;

static TableEntry *probe(const HashTable *table, const char *key)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (const char *c = key; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001B3;
    size_t i = hash & (table->capacity - 1);
    while (table->entries[i].key && strcmp(table->entries[i].key, key) != 0)
        i = (i + 1) & (table->capacity - 1);
    return &table->entries[i];
}

void **table_slot(Arena *arena, HashTable *table, const char *key)
{
    if (2 * table->count >= table->capacity) {
        HashTable old = *table;
        table->capacity = old.capacity ? 2 * old.capacity : 64;
        table->entries = ARENA_ARRAY(arena, TableEntry, table->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].key)
                *probe(table, old.entries[i].key) = old.entries[i];
    }
    TableEntry *entry = probe(table, key);
    table->count += !entry->key;
    entry->key = key;
    return &entry->value;
}

void *table_get(const HashTable *table, const char *key)
{
    return table->capacity ? probe(table, key)->value : NULL;
}

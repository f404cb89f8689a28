/* Open addressing with a multiplicative hash, at most half full. */
#include "einsum/support/table.h"

#include <stdint.h>
#include <string.h>

typedef struct TableEntry {
    const void *key;
    size_t length;
    void *value;
} TableEntry;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15;
}

static TableEntry *probe(const HashTable *table, const unsigned char *key, size_t length)
{
    uint64_t hash = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= length; i += sizeof word) {
        memcpy(&word, key + i, sizeof word);
        hash = mix(hash, word);
    }
    for (; i < length; i++)
        hash = mix(hash, key[i]);
    for (hash = mix(hash, length) >> 32;; hash++) {
        TableEntry *entry = &table->entries[hash & (table->capacity - 1)];
        if (!entry->key || (entry->length == length && memcmp(entry->key, key, length) == 0))
            return entry;
    }
}

void **table_slot_bytes(Arena *arena, HashTable *table, const void *key, size_t length)
{
    if (2 * table->count >= table->capacity) {
        HashTable old = *table;
        table->capacity = old.capacity ? 2 * old.capacity : 64;
        table->entries = ARENA_ARRAY(arena, TableEntry, table->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].key)
                *probe(table, old.entries[i].key, old.entries[i].length) = old.entries[i];
    }
    TableEntry *entry = probe(table, key, length);
    table->count += !entry->key;
    *entry = (TableEntry){key, length, entry->value};
    return &entry->value;
}

void *table_get_bytes(const HashTable *table, const void *key, size_t length)
{
    return table->capacity ? probe(table, key, length)->value : NULL;
}

void **table_slot(Arena *arena, HashTable *table, const char *key)
{
    return table_slot_bytes(arena, table, key, strlen(key));
}

void *table_get(const HashTable *table, const char *key)
{
    return table_get_bytes(table, key, strlen(key));
}

/* A bump allocator over a list of blocks that double in size. */
#include "einsum/support/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For the fuzzers, ASan is told where each piece of a block ends. */
#ifdef SOL_FUZZ
#include <sanitizer/asan_interface.h>
enum { GUARD_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes) ((void)(memory), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes) ((void)(memory), (void)(bytes))
enum { GUARD_BYTES = 0 };
#endif

enum { FIRST_BLOCK = 16 << 10, LARGEST_BLOCK = 4 << 20, ALIGNMENT = 16 };

typedef struct ArenaBlock {
    struct ArenaBlock *previous;
    size_t size;
    alignas(ALIGNMENT) char data[];
} ArenaBlock;

typedef struct Cleanup {
    struct Cleanup *next;
    void (*release)(void *object);
    void *object;
} Cleanup;

struct Arena {
    ArenaBlock *block;
    size_t used; /* Of the block. */
    size_t size;
    Cleanup *cleanups;
};

void invariant_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "internal error: %s:%d: %s does not hold\n", file, line, condition);
    abort();
}

void out_of_memory(void)
{
    fputs("error: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void *memory_or_exit(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

static ArenaBlock *block_new(size_t size, ArenaBlock *previous)
{
    ArenaBlock *block = memory_or_exit(malloc(sizeof(ArenaBlock) + size));
    block->previous = previous;
    block->size = size;
    ASAN_POISON_MEMORY_REGION(block->data, size);
    return block;
}

Arena *arena_new(void)
{
    Arena *arena = memory_or_exit(calloc(1, sizeof(Arena)));
    arena->block = block_new(FIRST_BLOCK, NULL);
    return arena;
}

void arena_reset(Arena *arena)
{
    for (Cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->object);
    arena->cleanups = NULL;
    for (ArenaBlock *block = arena->block->previous, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    arena->block->previous = NULL;
    ASAN_POISON_MEMORY_REGION(arena->block->data, arena->block->size);
    arena->used = arena->size = 0;
}

size_t arena_size(const Arena *arena)
{
    return arena->size;
}

void arena_free(Arena *arena)
{
    if (!arena)
        return;
    arena_reset(arena);
    free(arena->block);
    free(arena);
}

static void *take(Arena *arena, size_t bytes)
{
    ArenaBlock *block = arena->block;
    arena->size += bytes;
    if (bytes > block->size - arena->used) {
        size_t next = block->size < LARGEST_BLOCK ? 2 * block->size : block->size;
        if (bytes > next) {
            /* A block of its own, behind the current one, which still has room. */
            block->previous = block_new(bytes, block->previous);
            return block->previous->data;
        }
        arena->block = block_new(next, block);
        arena->used = 0;
    }
    void *memory = arena->block->data + arena->used;
    arena->used += bytes;
    return memory;
}

static void *reserve(Arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    void *memory = take(arena, (bytes + GUARD_BYTES + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1));
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    return memset(reserve(arena, count, size), 0, count * size);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = reserve(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t size)
{
    if (count == 0)
        return reserve(arena, 4, size);
    if (count < 4 || (count & (count - 1)) != 0)
        return items;
    return memcpy(reserve(arena, 2 * count, size), items, count * size);
}

char *arena_strndup(Arena *arena, const char *text, size_t length)
{
    char *copy = reserve(arena, length + 1, 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    char *text;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    char *copy = arena_strndup(arena, text, (size_t)length);
    free(text);
    return copy;
}

void arena_defer(Arena *arena, void (*release)(void *object), void *object)
{
    Cleanup *cleanup = reserve(arena, 1, sizeof(Cleanup));
    *cleanup = (Cleanup){arena->cleanups, release, object};
    arena->cleanups = cleanup;
}

static void release_mpz(void *z)
{
    mpz_clear(z);
}

static void release_mpq(void *q)
{
    mpq_clear(q);
}

mpz_ptr arena_mpz(Arena *arena)
{
    mpz_ptr z = reserve(arena, 1, sizeof(mpz_t));
    mpz_init(z);
    arena_defer(arena, release_mpz, z);
    return z;
}

mpq_ptr arena_mpq(Arena *arena)
{
    mpq_ptr q = reserve(arena, 1, sizeof(mpq_t));
    mpq_init(q);
    arena_defer(arena, release_mpq, q);
    return q;
}

/* Memory that is allocated piece by piece, zeroed, and freed all at once.
 * Running out of memory ends the process with a message, so no caller checks for NULL. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
/* Frees everything in the arena but keeps its newest block for reuse. */
void arena_reset(Arena *arena);

/* Bytes handed out since the last reset. */
size_t arena_size(const Arena *arena);

void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_strdup(Arena *arena, const char *text);
char *arena_strndup(Arena *arena, const char *text, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Calls release(object) when the arena is reset or freed, latest first. */
void arena_defer(Arena *arena, void (*release)(void *object), void *object);

/* Return a zero that is cleared with the arena. */
mpz_ptr arena_mpz(Arena *arena);
mpq_ptr arena_mpq(Arena *arena);

/* Makes room for one more item in an array that only ARENA_PUSH has ever grown. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t size);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc((arena), 1, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_alloc((arena), (count), sizeof(Type)))

/* Appends to an array that started as NULL with a count of 0. The value is evaluated first, so it
 * may itself push to the same array. */
#define ARENA_PUSH(arena, items, count, ...)                                                       \
    do {                                                                                           \
        __typeof__(*(items)) pushed_ = __VA_ARGS__;                                                \
        (items) = arena_grow((arena), (void *)(items), (count), sizeof(pushed_));                  \
        (items)[(count)++] = pushed_;                                                              \
    } while (0)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Aborts, in release builds too, when an invariant of the program is broken. */
#define INVARIANT(condition)                                                                       \
    ((condition) ? (void)0 : invariant_failed(__FILE__, __LINE__, #condition))
_Noreturn void invariant_failed(const char *file, int line, const char *condition);
_Noreturn void out_of_memory(void);
/* Passes on what malloc or its like returned, unless that is NULL. */
void *memory_or_exit(void *memory) __attribute__((returns_nonnull));

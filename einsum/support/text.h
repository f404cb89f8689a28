/* A growing, NUL-terminated string. A zeroed Text is empty; text_free releases it. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "einsum/support/arena.h"

typedef struct Text {
    char *data;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_puts(Text *text, const char *string);
void text_putc(Text *text, char c);
void text_printf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(Text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/* "[2, 3]" */
void text_put_integers(Text *text, const int64_t *values, int count);
/* For users' text on its way to a terminal: each character that could steer it, other than a tab or
 * a newline, and each byte that is not UTF-8, becomes '?'. A NUL follows the bytes at some point.
 */
void text_put_harmless(Text *text, const char *bytes, size_t length);
/* Never NULL. Valid until the text next changes. */
const char *text_string(const Text *text);
void text_clear(Text *text);
void text_free(Text *text);
/* Moves the string into the arena and frees the text. */
char *text_finish(Text *text, Arena *arena);

/* Finds the candidate that a misspelt word most likely stands for: start with {.word = word}, offer
 * each candidate, then read best, which stays NULL if none is close. */
typedef struct NearMiss {
    const char *word, *best;
    int distance;
} NearMiss;

void near_miss_offer(NearMiss *miss, const char *candidate);

#include "einsum/support/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "einsum/support/utf8.h"

static void reserve(Text *text, size_t more)
{
    if (text->length + more < text->capacity)
        return;
    text->capacity = 2 * (text->length + more) + 64;
    text->data = memory_or_exit(realloc(text->data, text->capacity));
}

void text_append(Text *text, const char *bytes, size_t length)
{
    reserve(text, length);
    if (length)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_puts(Text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_putc(Text *text, char c)
{
    text_append(text, &c, 1);
}

void text_put_harmless(Text *text, const char *bytes, size_t length)
{
    for (const char *at = bytes, *character; (size_t)(at - bytes) < length;) {
        character = at;
        int32_t code = utf8_next(&at);
        if ((size_t)(at - bytes) > length ||
            (utf8_steers_terminal(code) && code != '\t' && code != '\n'))
            text_putc(text, '?');
        else
            text_append(text, character, (size_t)(at - character));
    }
}

void text_vprintf(Text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    reserve(text, 64);
    size_t room = text->capacity - text->length;
    int length = vsnprintf(text->data + text->length, room, format, arguments);
    INVARIANT(length >= 0);
    if ((size_t)length >= room) {
        reserve(text, (size_t)length);
        vsnprintf(text->data + text->length, (size_t)length + 1, format, again);
    }
    va_end(again);
    text->length += (size_t)length;
}

void text_printf(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_put_integers(Text *text, const int64_t *values, int count)
{
    text_putc(text, '[');
    for (int i = 0; i < count; i++)
        text_printf(text, "%s%" PRId64, i ? ", " : "", values[i]);
    text_putc(text, ']');
}

const char *text_string(const Text *text)
{
    return text->data ? text->data : "";
}

void text_clear(Text *text)
{
    text->length = 0;
    if (text->data)
        text->data[0] = '\0';
}

void text_free(Text *text)
{
    free(text->data);
    *text = (Text){0};
}

char *text_finish(Text *text, Arena *arena)
{
    char *string = arena_strndup(arena, text_string(text), text->length);
    text_free(text);
    return string;
}

enum { LONGEST_WORD = 63, EDIT = 2, CASE_CHANGE = 1 };

/* Edit distance with transpositions; a change of case costs half an edit. */
static int distance(const char *a, int na, const char *b, int nb)
{
    int d[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int i = 0; i <= na; i++) {
        for (int j = 0; j <= nb; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = EDIT * (i + j);
                continue;
            }
            int x = (unsigned char)a[i - 1], y = (unsigned char)b[j - 1];
            int change = x == y ? 0 : tolower(x) == tolower(y) ? CASE_CHANGE : EDIT;
            d[i][j] = MIN(d[i - 1][j - 1] + change, MIN(d[i - 1][j], d[i][j - 1]) + EDIT);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + EDIT);
        }
    }
    return d[na][nb];
}

void near_miss_offer(NearMiss *miss, const char *candidate)
{
    size_t na = strlen(miss->word), nb = strlen(candidate);
    if (na > LONGEST_WORD || nb > LONGEST_WORD)
        return;
    int d = strcasecmp(miss->word, candidate) == 0
                ? CASE_CHANGE
                : distance(miss->word, (int)na, candidate, (int)nb);
    int allowed = na == 1 ? CASE_CHANGE : na <= 4 ? EDIT : 2 * EDIT;
    if (d <= allowed && (!miss->best || d < miss->distance)) {
        miss->best = candidate;
        miss->distance = d;
    }
}

#include "einsum/support/source.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/diag.h"
#include "einsum/support/text.h"

enum { LARGEST_FILE = 1 << 30 };

Source *source_from_text(Arena *arena, const char *path, const char *text, size_t length)
{
    Source *source = ARENA_NEW(arena, Source);
    *source = (Source){.path = path, .text = text, .length = length};
    ARENA_PUSH(arena, source->line_starts, source->nlines, 0);
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\n' || (text[i] == '\r' && (i + 1 == length || text[i + 1] != '\n')))
            ARENA_PUSH(arena, source->line_starts, source->nlines, (uint32_t)i + 1);
    return source;
}

/* Returns 0 or an errno. */
static int read_bytes(const char *path, Text *bytes)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return errno;
    char block[1 << 14];
    size_t n;
    while (bytes->length <= LARGEST_FILE && (n = fread(block, 1, sizeof block, file)) > 0)
        text_append(bytes, block, n);
    int error = ferror(file) ? errno : bytes->length > LARGEST_FILE ? EFBIG : 0;
    fclose(file);
    return error;
}

/* Names the flavour of UTF-16 from the byte-order mark or from a first character that is ASCII. */
static const char *utf16_flavour(const char *text, size_t length)
{
    const unsigned char *b = (const unsigned char *)text;
    if (length < 2)
        return NULL;
    if ((b[0] == 0xFF && b[1] == 0xFE) || (b[0] != 0 && b[1] == 0))
        return "UTF-16LE";
    if ((b[0] == 0xFE && b[1] == 0xFF) || (b[0] == 0 && b[1] != 0))
        return "UTF-16BE";
    return NULL;
}

static char *to_utf8(Arena *arena, const char *encoding, char *bytes, size_t *length)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    size_t room = 2 * *length;
    char *text = ARENA_ARRAY(arena, char, room + 1), *end = text;
    bool converted = iconv(converter, &bytes, length, &end, &room) != (size_t)-1;
    iconv_close(converter);
    *length = (size_t)(end - text);
    return converted ? text : NULL;
}

Source *source_read(Arena *arena, const char *path, Diag *diag)
{
    Text bytes = {0};
    int error = read_bytes(path, &bytes);
    if (error) {
        text_free(&bytes);
        diag_error(diag, NOWHERE, "cannot read '%s': %s", path, strerror(error));
        return NULL;
    }
    size_t length = bytes.length;
    text_append(&bytes, "", 0);
    char *text = bytes.data;
    arena_defer(arena, free, text);
    const char *flavour = utf16_flavour(text, length);
    if (flavour)
        text = to_utf8(arena, flavour, text, &length);
    if (!text || memchr(text, 0, length)) {
        diag_error(diag, NOWHERE, "'%s' is not text in UTF-8 or UTF-16", path);
        return NULL;
    }
    size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return source_from_text(arena, arena_strdup(arena, path), text + mark, length - mark);
}

Span source_line(const Source *source, int line)
{
    if (line < 1 || line > source->nlines)
        return NOWHERE;
    uint32_t begin = source->line_starts[line - 1];
    uint32_t end = line < source->nlines ? source->line_starts[line] : (uint32_t)source->length;
    while (end > begin && (source->text[end - 1] == '\n' || source->text[end - 1] == '\r'))
        end--;
    return (Span){source, begin, end};
}

int span_line(Span span)
{
    if (!span.source)
        return 0;
    int lo = 0, hi = span.source->nlines;
    while (hi - lo > 1) {
        int middle = lo + (hi - lo) / 2;
        if (span.source->line_starts[middle] <= span.begin)
            lo = middle;
        else
            hi = middle;
    }
    return lo + 1;
}

int span_column(Span span)
{
    if (!span.source)
        return 0;
    int column = 1;
    for (uint32_t i = span.source->line_starts[span_line(span) - 1]; i < span.begin; i++)
        column += (span.source->text[i] & 0xC0) != 0x80;
    return column;
}

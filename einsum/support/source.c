/* Reads text files. A byte-order mark names the encoding; without one it is UTF-8, whose readers
 * each refuse an invalid byte where it matters. */
#include "einsum/support/source.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "einsum/support/destination.h"
#include "einsum/support/text.h"
#include "einsum/support/utf8.h"

enum { LARGEST_FILE = 1 << 30, PAGE = 1024 };

Source *source_from_text(Arena *arena, const char *path, const char *text, size_t length)
{
    Source *source = ARENA_NEW(arena, Source);
    *source = (Source){.path = path, .text = text, .length = length};
    source->characters = ARENA_ARRAY(arena, uint32_t, length / PAGE + 1);
    ARENA_PUSH(arena, source->line_starts, source->nlines, 0);
    uint32_t characters = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\n' || (text[i] == '\r' && (i + 1 == length || text[i + 1] != '\n')))
            ARENA_PUSH(arena, source->line_starts, source->nlines, (uint32_t)i + 1);
        characters += !utf8_continues(text[i]);
        if ((i + 1) % PAGE == 0)
            source->characters[(i + 1) / PAGE] = characters;
    }
    return source;
}

/* Returns 0 or an errno. Stops early at zeros that no encoding explains, as a device has them. */
static int read_bytes(const char *path, Text *bytes)
{
    static const char zeros[8];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return errno;
    input_note(fileno(file));
    struct stat status;
    bool large = fstat(fileno(file), &status) == 0 && status.st_size > LARGEST_FILE;
    char block[1 << 14];
    for (size_t n; !large && (n = fread(block, 1, sizeof block, file)) > 0;) {
        text_append(bytes, block, n);
        large = bytes->length > LARGEST_FILE;
        if (memmem(block, n, zeros, sizeof zeros))
            break;
    }
    int error = ferror(file) ? errno : large ? EFBIG : 0;
    fclose(file);
    return error;
}

typedef struct ByteOrderMark {
    const char *encoding, *bytes;
    size_t length;
} ByteOrderMark;

/* The text ends early, with a NUL that its length includes, where the bytes are not valid. */
static char *convert(Arena *arena, const char *encoding, char *bytes, size_t left, size_t *length)
{
    size_t room = 2 * left;
    char *text = ARENA_ARRAY(arena, char, room + 2), *end = text;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter != -1) {
        iconv(converter, &bytes, &left, &end, &room);
        iconv_close(converter);
    }
    *length = (size_t)(end - text) + (left > 0);
    return text;
}

/* Takes bytes that a NUL follows. */
static Source *decode(Arena *arena, const char *path, char *text, size_t length, Diag *diag)
{
    static const ByteOrderMark marks[] = {
        {"UTF-8", "\xEF\xBB\xBF", 3},    {"UTF-32LE", "\xFF\xFE\0\0", 4},
        {"UTF-32BE", "\0\0\xFE\xFF", 4}, {"UTF-16LE", "\xFF\xFE", 2},
        {"UTF-16BE", "\xFE\xFF", 2},
    };
    const ByteOrderMark *mark = NULL;
    for (int i = 0; !mark && i < COUNT_OF(marks); i++)
        if (length >= marks[i].length && memcmp(text, marks[i].bytes, marks[i].length) == 0)
            mark = &marks[i];
    if (mark)
        text = convert(arena, mark->encoding, text + mark->length, length - mark->length, &length);
    Source *source = source_from_text(arena, path, text, strlen(text));
    if (source->length == length)
        return source;
    Span end = {source, (uint32_t)source->length, (uint32_t)source->length};
    return diag_fail_null(diag, end, "from here on the file is not text in %s; save it as UTF-8",
                          mark ? mark->encoding : "UTF-8");
}

Source *source_read(Arena *arena, const char *path, Diag *diag)
{
    Text bytes = {0};
    int error = read_bytes(path, &bytes);
    text_append(&bytes, "", 0);
    arena_defer(arena, free, bytes.data);
    if (!error)
        return decode(arena, arena_strdup(arena, path), bytes.data, bytes.length, diag);
    return diag_fail_null(diag, NOWHERE, "cannot read '%s': %s", path,
                          error == EFBIG ? "it is larger than 1 GiB" : strerror(error));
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

static uint32_t characters_before(const Source *source, uint32_t offset)
{
    uint32_t count = source->characters[offset / PAGE];
    for (uint32_t i = offset - offset % PAGE; i < offset; i++)
        count += !utf8_continues(source->text[i]);
    return count;
}

int span_column(Span span)
{
    if (!span.source)
        return 0;
    uint32_t line_start = span.source->line_starts[span_line(span) - 1];
    return 1 + (int)(characters_before(span.source, span.begin) -
                     characters_before(span.source, line_start));
}

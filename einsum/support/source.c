/* Reads text files however an editor or a shell saved them, and says what a file is if it is none.
 */
#include "einsum/support/source.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "einsum/support/destination.h"
#include "einsum/support/text.h"

enum { LARGEST_FILE = 1 << 30, PAGE = 1024 };

static bool starts_character(char c)
{
    return (c & 0xC0) != 0x80;
}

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
        characters += starts_character(text[i]);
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

/* Names a wide encoding from the byte-order mark or from a first character that is ASCII. */
static const char *wide_encoding(const char *text, size_t length)
{
    const unsigned char *b = (const unsigned char *)text;
    if (length < 2)
        return NULL;
    bool little = (b[0] == 0xFF && b[1] == 0xFE) || (b[0] != 0 && b[1] == 0);
    if (little)
        return length >= 4 && b[2] == 0 && b[3] == 0 ? "UTF-32LE" : "UTF-16LE";
    if ((b[0] == 0xFE && b[1] == 0xFF) || (b[0] == 0 && b[1] != 0))
        return "UTF-16BE";
    return length >= 4 && b[0] == 0 && b[3] != 0 ? "UTF-32BE" : NULL;
}

/* What a file is that users may take for text, or NULL. */
static const char *other_kind(const char *bytes)
{
    static const char *const kinds[][2] = {
        {"\x1F\x8B", "compressed with gzip; unpack it first"},
        {"\x28\xB5\x2F\xFD", "compressed with zstd; unpack it first"},
        {"PK\x03\x04", "a ZIP archive or an office document, not text"},
        {"PAR1\x15", "a Parquet file, not text"},
        {"{\\rtf", "rich text; save it as plain text"},
        {"version https://git-lfs", "a Git LFS pointer; fetch the file with 'git lfs pull'"},
    };
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(bytes, kinds[i][0], strlen(kinds[i][0])) == 0)
            return kinds[i][1];
    return NULL;
}

static char *to_utf8(Arena *arena, const char *encoding, char *bytes, size_t *length)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    size_t room = 2 * *length;
    char *text = ARENA_ARRAY(arena, char, room + 2), *end = text;
    bool converted = iconv(converter, &bytes, length, &end, &room) != (size_t)-1;
    iconv_close(converter);
    *length = (size_t)(end - text) + !converted; /* A NUL marks the place of a fault. */
    return text;
}

/* Takes bytes that a NUL follows. */
static Source *decode(Arena *arena, const char *path, char *text, size_t length, Diag *diag)
{
    const char *kind = other_kind(text), *encoding = wide_encoding(text, length);
    if (kind || (encoding && !(text = to_utf8(arena, encoding, text, &length)))) {
        diag_error(diag, NOWHERE, "'%s' is %s", path,
                   kind ? kind : "in an encoding that this system lacks; save it as UTF-8");
        return NULL;
    }
    size_t mark = 0;
    while (strncmp(text + mark, "\xEF\xBB\xBF", 3) == 0)
        mark += 3;
    if (length > mark && text[length - 1] == '\x1A') /* The copy command of Windows adds it. */
        text[--length] = '\0';
    Source *source = source_from_text(arena, path, text + mark, strlen(text + mark));
    if (source->length == length - mark)
        return source;
    diag_error(diag, NOWHERE, "'%s' is not text in UTF-8 or UTF-16 from line %d on", path,
               source->nlines);
    if (source->nlines > 1)
        diag_note(diag, NOWHERE, "it may be cut off, or have had text in another encoding added");
    return NULL;
}

Source *source_read(Arena *arena, const char *path, Diag *diag)
{
    Text bytes = {0};
    int error = read_bytes(path, &bytes);
    text_append(&bytes, "", 0);
    arena_defer(arena, free, bytes.data);
    if (!error)
        return decode(arena, arena_strdup(arena, path), bytes.data, bytes.length, diag);
    diag_error(diag, NOWHERE, "cannot read '%s': %s", path,
               error == EFBIG ? "it is larger than 1 GiB" : strerror(error));
    return NULL;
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
        count += starts_character(source->text[i]);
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

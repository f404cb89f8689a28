/* A text file in memory, and places in it. Lines and columns are computed only when asked for. */
#pragma once

#include <stdint.h>

#include "einsum/support/arena.h"

typedef struct Source {
    const char *path; /* As shown to the user. */
    const char *text; /* UTF-8, NUL-terminated. */
    size_t length;
    uint32_t *line_starts;
    int nlines;
    uint32_t *characters; /* How many stand before each page of bytes, for columns of long lines. */
} Source;

/* The bytes [begin, end) of a source. A zeroed span is nowhere. */
typedef struct Span {
    const Source *source;
    uint32_t begin, end;
} Span;

typedef struct Diag Diag;

/* The text is borrowed. */
Source *source_from_text(Arena *arena, const char *path, const char *text, size_t length);
/* Reads UTF-8, or what a byte-order mark names. Reports and returns NULL on failure. */
Source *source_read(Arena *arena, const char *path, Diag *diag);

/* The whole of a line, counted from 1, without its line end; nowhere if there is no such line. */
Span source_line(const Source *source, int line);
/* Both count from 1; a column counts characters. Both are 0 for a span that is nowhere. */
int span_line(Span span);
int span_column(Span span);

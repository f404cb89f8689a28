/* Aligned columns and rounded quantities, for people. */
#pragma once

#include "einsum/support/text.h"

typedef enum Style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW
} Style;
typedef enum Align { ALIGN_LEFT, ALIGN_RIGHT } Align;

typedef struct Cell {
    const char *text;
    Style style;
} Cell;

typedef struct Column {
    const char *title;
    Align align;
} Column;

/* Add the columns, then the cells row by row. Texts are borrowed. */
typedef struct Table {
    Arena *arena;
    int ncolumns, ncells;
    Column *columns;
    Cell *cells;
} Table;

/* A title that starts with '>' is of a column that is aligned to the right. */
#define TITLES(...) ((const char *[]){__VA_ARGS__, NULL})
Table table_with(Arena *arena, const char *const *titles);
void table_columns(Table *table, const char *const *titles);
/* For a title that is not ours. */
void table_column(Table *table, const char *title, Align align);
void table_cell(Table *table, const char *text);
void table_styled(Table *table, const char *text, Style style);
/* Of each column, in characters; 0 if its cells are all empty. */
const int *table_widths(const Table *table);
/* Leaves out the empty columns. */
void table_print(Text *out, const Table *table, int indent, bool colour);

/* Writes '?' for whatever could steer a terminal. */
void put_styled(Text *out, const char *text, Style style, bool colour);
/* The same, and a line end. */
void put_line(Text *out, const char *text, Style style, bool colour);

/* Cuts a kernel's name short. */
const char *show_name(Arena *arena, const char *name);
/* Four significant digits: "1365", "0.5000". */
const char *show_number(Arena *arena, double value);
/* With a decimal prefix: "137.4 G", "100.7 MB". A prefix that is not needed is padded. */
const char *show_count(Arena *arena, double value, const char *unit);
/* "75.57 us" */
const char *show_time(Arena *arena, double ms);
/* For a sentence: without the spaces that align it. */
const char *unpadded(Arena *arena, const char *shown);

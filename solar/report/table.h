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

Table table_with(Arena *arena, const Column *columns, int count);
void table_column(Table *table, const char *title, Align align);
void table_cell(Table *table, const char *text);
void table_styled(Table *table, const char *text, Style style);
/* Leaves out a column whose cells are all empty. */
void table_print(Text *out, const Table *table, int indent, bool colour);

/* Writes '?' for whatever could steer a terminal. */
void put_styled(Text *out, const char *text, Style style, bool colour);

/* Four significant digits: "1365", "0.5000". */
const char *show_number(Arena *arena, double value);
/* With a decimal prefix: "137.4 G", "100.7 MB". A prefix that is not needed is padded. */
const char *show_count(Arena *arena, double value, const char *unit);
/* "75.57 us" */
const char *show_time(Arena *arena, double ms);
/* One of the above for a sentence, without the spaces that align it. */
const char *unpadded(Arena *arena, const char *shown);

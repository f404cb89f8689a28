/* A table is printed in two passes: one for the widths, one for the text. */
#include "solar/report/table.h"

#include <string.h>

#include "einsum/support/utf8.h"

enum { GAP = 2, LONGEST_NAME = 60 };

void table_column(Table *table, const char *title, Align align)
{
    ARENA_PUSH(table->arena, table->columns, table->ncolumns, {title, align});
}

void table_columns(Table *table, const char *const *titles)
{
    for (; *titles; titles++)
        table_column(table, *titles + (**titles == '>'),
                     **titles == '>' ? ALIGN_RIGHT : ALIGN_LEFT);
}

Table table_with(Arena *arena, const char *const *titles)
{
    Table table = {.arena = arena};
    table_columns(&table, titles);
    return table;
}

void table_styled(Table *table, const char *text, Style style)
{
    ARENA_PUSH(table->arena, table->cells, table->ncells, {text ? text : "", style});
}

void table_cell(Table *table, const char *text)
{
    table_styled(table, text, STYLE_PLAIN);
}

void put_styled(Text *out, const char *text, Style style, bool colour)
{
    static const int codes[] = {[STYLE_BOLD] = 1,
                                [STYLE_FAINT] = 2,
                                [STYLE_RED] = 31,
                                [STYLE_GREEN] = 32,
                                [STYLE_YELLOW] = 33};
    colour &= style != STYLE_PLAIN && *text;
    if (colour)
        text_printf(out, "\033[%dm", codes[style]);
    while (*text) {
        const char *character = text;
        if (utf8_steers_terminal(utf8_next(&text)))
            text_putc(out, '?');
        else
            text_append(out, character, (size_t)(text - character));
    }
    if (colour)
        text_puts(out, "\033[0m");
}

void put_line(Text *out, const char *text, Style style, bool colour)
{
    put_styled(out, text, style, colour);
    text_putc(out, '\n');
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; width++)
        utf8_next(&text);
    return width;
}

static void put_spaces(Text *out, int count)
{
    for (; count > 0; count--)
        text_putc(out, ' ');
}

static void print_row(Text *out, const Table *table, const Cell *cells, const int *widths,
                      int indent, bool colour)
{
    put_spaces(out, indent);
    for (int c = 0; c < table->ncolumns; c++) {
        if (!widths[c])
            continue;
        int padding = widths[c] - width_of(cells[c].text);
        int before = table->columns[c].align == ALIGN_RIGHT ? padding : 0;
        put_spaces(out, before);
        put_styled(out, cells[c].text, cells[c].style, colour);
        put_spaces(out, padding - before + GAP);
    }
    while (out->length && out->data[out->length - 1] == ' ')
        out->length--;
    text_putc(out, '\n');
}

const int *table_widths(const Table *table)
{
    INVARIANT(table->ncolumns > 0 && table->ncells % table->ncolumns == 0);
    int *widths = ARENA_ARRAY(table->arena, int, table->ncolumns);
    for (int c = 0; c < table->ncolumns; c++) {
        for (int i = c; i < table->ncells; i += table->ncolumns) {
            int width = width_of(table->cells[i].text);
            widths[c] = width > widths[c] ? width : widths[c];
        }
        if (widths[c] && widths[c] < width_of(table->columns[c].title))
            widths[c] = width_of(table->columns[c].title);
    }
    return widths;
}

void table_print(Text *out, const Table *table, int indent, bool colour)
{
    const int *widths = table_widths(table);
    Cell *titles = ARENA_ARRAY(table->arena, Cell, table->ncolumns);
    for (int c = 0; c < table->ncolumns; c++)
        titles[c] = (Cell){table->columns[c].title, STYLE_FAINT};
    print_row(out, table, titles, widths, indent, colour);
    for (int i = 0; i < table->ncells; i += table->ncolumns)
        print_row(out, table, table->cells + i, widths, indent, colour);
}

const char *show_name(Arena *arena, const char *name)
{
    return strlen(name) > LONGEST_NAME ? arena_printf(arena, "%.*s...", LONGEST_NAME, name) : name;
}

static int decimals_of(double value)
{
    return value >= 999.95 ? 0 : value >= 99.995 ? 1 : value >= 9.9995 ? 2 : 3;
}

const char *show_number(Arena *arena, double value)
{
    if (value >= 1e7 || (value > 0 && value < 1))
        return arena_printf(arena, "%#.4g", value);
    return arena_printf(arena, "%.*f", value == 0 ? 0 : decimals_of(value), value);
}

const char *show_count(Arena *arena, double value, const char *unit)
{
    static const char prefixes[] = " kMGTPEZY";
    if (value < 1000)
        return arena_printf(arena, "%.0f  %s", value, unit);
    int step = 0;
    for (; value >= 999.95 && prefixes[step + 1]; step++)
        value /= 1000;
    return arena_printf(arena, "%s %c%s", show_number(arena, value), prefixes[step], unit);
}

const char *show_time(Arena *arena, double ms)
{
    static const char *const units[] = {"ps", "ns", "us", "ms", " s"};
    if (ms == 0)
        return "0   ";
    double value = ms * 1e9;
    int step = 0;
    for (; value >= 999.95 && step + 1 < COUNT_OF(units); step++)
        value /= 1000;
    return arena_printf(arena, "%s %s", show_number(arena, value), units[step]);
}

const char *unpadded(Arena *arena, const char *shown)
{
    char *text = arena_strdup(arena, shown), *end = text;
    for (const char *c = shown; *c; c++)
        if (*c != ' ' || (c[1] != ' ' && c[1]))
            *end++ = *c;
    *end = '\0';
    return text;
}

/* End tags that HTML lets one leave out are left out: a page may have a million cells. */
#include "solar/report/page/html.h"

#include <math.h>
#include <string.h>

void html_text(Text *out, const char *text)
{
    static const char special[] = "&<>\"'";
    static const char *const written[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    while (text && *text) {
        size_t plain = strcspn(text, special);
        text_put_harmless(out, text, plain);
        text += plain;
        if (*text)
            text_puts(out, written[strchr(special, *text++) - special]);
    }
}

void html_element(Text *out, const char *tag, const char *text)
{
    text_printf(out, "<%s>", tag);
    html_text(out, text);
    text_printf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

static void put_cell(Text *out, Arena *arena, const char *tag, Cell cell, Align align)
{
    static const char *const classes[] = {
        [STYLE_PLAIN] = "",   [STYLE_BOLD] = " strong", [STYLE_FAINT] = " faint",
        [STYLE_RED] = " bad", [STYLE_GREEN] = " good",  [STYLE_YELLOW] = " warn"};
    bool right = align == ALIGN_RIGHT;
    if (*cell.text && cell.style != STYLE_PLAIN)
        text_printf(out, "<%s class=\"%s%s\">", tag, right ? "r" : "", classes[cell.style]);
    else
        text_printf(out, "<%s%s>", tag, *cell.text && right ? " class=r" : "");
    html_text(out, right ? unpadded(arena, cell.text) : cell.text);
}

static void put_cells(Text *out, const Table *table, const int *widths, int first, int end)
{
    text_puts(out, "<div class=scroll><table><tr>");
    for (int c = 0; c < table->ncolumns; c++)
        if (widths[c])
            put_cell(out, table->arena, "th", (Cell){table->columns[c].title, STYLE_PLAIN},
                     table->columns[c].align);
    for (int i = first; i < end; i++) {
        int c = i % table->ncolumns;
        text_puts(out, c ? "" : "\n<tr>");
        if (widths[c])
            put_cell(out, table->arena, "td", table->cells[i], table->columns[c].align);
    }
    text_puts(out, "</table></div>\n");
}

void html_table(Text *out, const Table *table)
{
    if (table->ncells)
        put_cells(out, table, table_widths(table), 0, table->ncells);
}

void html_folded_table(Text *out, const Table *table, int shown)
{
    enum { FOLD_ROWS = 500 };
    const int *widths = table_widths(table);
    int columns = table->ncolumns, rows = table->ncells / columns;
    put_cells(out, table, widths, 0, (shown < rows ? shown : rows) * columns);
    for (int first = shown, end; first < rows; first = end) {
        end = (first / FOLD_ROWS + 1) * FOLD_ROWS;
        end = end < rows ? end : rows;
        text_printf(out, "<details class=fold><summary>Rows %d to %d</summary>", first + 1, end);
        put_cells(out, table, widths, first * columns, end * columns);
        text_puts(out, "</details>\n");
    }
}

void html_tile(Text *out, const char *figure, const char *caption)
{
    text_puts(out, "<div class=tile>");
    html_element(out, "b", figure);
    html_element(out, "span", caption);
    text_puts(out, "</div>");
}

void html_bar(Text *out, const char *class, double share)
{
    text_printf(out, "<i class=\"%s\" style=\"width:%.1f%%\"></i>", class,
                100 * fmin(fmax(share, 0), 1));
}

static const char dash[] = "\u2013";

const char *page_time(Arena *arena, double ms)
{
    if (!isfinite(ms))
        return dash;
    const char *text = unpadded(arena, show_time(arena, ms)), *micro = strstr(text, "us");
    return micro ? arena_printf(arena, "%.*s\u00b5s", (int)(micro - text), text) : text;
}

const char *page_count(Arena *arena, double value, const char *unit)
{
    return isfinite(value) ? unpadded(arena, show_count(arena, value, unit)) : dash;
}

const char *page_fixed(Arena *arena, double value, int decimals, const char *unit)
{
    return isfinite(value) ? arena_printf(arena, "%.*f%s", decimals, value, unit) : dash;
}

/* Writing HTML. Whatever came from a user goes through html_text, and so stays text. */
#pragma once

#include "solar/report/table.h"

/* Safe between tags and inside quoted attributes. Line ends and tabs stay; other control
 * characters, and bytes that are not UTF-8, become '?'. NULL writes nothing. */
void html_text(Text *out, const char *text);
/* The tag may carry attributes: "p class=note". */
void html_element(Text *out, const char *tag, const char *text);
/* Leaves out a column whose cells are all empty, and a table without rows. */
void html_table(Text *out, const Table *table);
/* Of a table that has rows. Those after the first so many are folded away. */
void html_folded_table(Text *out, const Table *table, int shown);
/* A large figure with its caption. */
void html_tile(Text *out, const char *figure, const char *caption);
/* A bar of a class that fills this share of its box. */
void html_bar(Text *out, const char *class, double share);

/* As show_time and show_count, for running text; a dash for NAN. */
const char *page_time(Arena *arena, double ms);
const char *page_count(Arena *arena, double value, const char *unit);
const char *page_fixed(Arena *arena, double value, int decimals, const char *unit);

/* The listings of --list-hw. */
#include "solar/report/specs.h"

#include <string.h>

#include "einsum/support/json.h"
#include "solar/report/table.h"

static const Unit listed_units[] = {UNIT_FP64_MATRIX, UNIT_FP32, UNIT_TF32, UNIT_BF16,
                                    UNIT_FP16,        UNIT_FP8,  UNIT_INT8, UNIT_FP4};

static void add_marked(Table *table, const char *text, const Hardware *hardware, const char *name)
{
    const Figure *figure = name ? hardware_figure(hardware, name) : NULL;
    if (figure && figure->doubtful)
        table_styled(table, arena_printf(table->arena, "?%s", text), STYLE_YELLOW);
    else
        table_cell(table, text);
}

static void add_spec(Table *table, const Roof *roof)
{
    Arena *arena = table->arena;
    const Hardware *hardware = roof->hardware;
    table_styled(table, hardware->name, STYLE_BOLD);
    table_cell(table, hardware->title);
    const char *clock = NULL;
    for (int i = 0; i < hardware->nclocks; i++)
        if (hardware->clocks[i].mhz == roof->clock_mhz)
            clock = hardware->clocks[i].name;
    add_marked(table, arena_printf(arena, "%g", roof->clock_mhz), hardware, clock);
    add_marked(table, arena_printf(arena, "%g", hardware->dram_gb_per_s), hardware,
               "dram_gb_per_s");
    for (int i = 0; i < COUNT_OF(listed_units); i++) {
        Unit unit = listed_units[i];
        if (unit == UNIT_FP64_MATRIX && hardware->per_clock[unit] < hardware->per_clock[UNIT_FP64])
            unit = UNIT_FP64;
        double peak = roof_peak(roof, unit) / 1e12;
        add_marked(table, peak > 0 ? arena_printf(arena, "%.1f", peak) : "-", hardware,
                   unit_names[unit]);
    }
}

void specs_print_table(Text *out, const Roof *const *roofs, bool colour)
{
    static const Column columns[] = {{"name", ALIGN_LEFT},
                                     {"GPU", ALIGN_LEFT},
                                     {"MHz", ALIGN_RIGHT},
                                     {"GB/s", ALIGN_RIGHT},
                                     {"fp64", ALIGN_RIGHT}};
    Arena *arena = arena_new();
    Table table = table_with(arena, columns, COUNT_OF(columns));
    for (int i = 1; i < COUNT_OF(listed_units); i++)
        table_column(&table, unit_names[listed_units[i]], ALIGN_RIGHT);
    for (; *roofs; roofs++)
        add_spec(&table, *roofs);
    table_print(out, &table, 0, colour);
    text_puts(out, "\nRates are dense TFLOP/s; ? marks a doubtful figure.\n");
    arena_free(arena);
}

/* Returns the source's number, and adds it to the list if it is new. */
static int cite(Arena *arena, const char ***sources, int *count, const char *source)
{
    for (int i = 0; i < *count; i++)
        if (strcmp((*sources)[i], source) == 0)
            return i + 1;
    ARENA_PUSH(arena, *sources, *count, source);
    return *count;
}

void spec_print_figures(Text *out, const Hardware *hardware, bool colour)
{
    static const Column columns[] = {{"figure", ALIGN_LEFT},
                                     {"value", ALIGN_RIGHT},
                                     {"source", ALIGN_LEFT},
                                     {"note", ALIGN_LEFT}};
    Arena *arena = arena_new();
    Table table = table_with(arena, columns, COUNT_OF(columns));
    const char **sources = NULL;
    int nsources = 0;
    for (int i = 0; i < hardware->nfigures; i++) {
        const Figure *figure = &hardware->figures[i];
        table_cell(&table, figure->section
                               ? arena_printf(arena, "%s.%s", figure->section, figure->name)
                               : figure->name);
        table_cell(&table, arena_printf(arena, "%g", figure->value));
        table_cell(&table, figure->source
                               ? arena_printf(arena, "[%d]",
                                              cite(arena, &sources, &nsources, figure->source))
                               : "");
        if (figure->doubtful)
            table_styled(&table, arena_printf(arena, "doubtful: %s", figure->doubtful),
                         STYLE_YELLOW);
        else
            table_cell(&table, figure->note);
    }
    text_putc(out, '\n');
    table_print(out, &table, 0, colour);
    text_puts(out, nsources ? "\n" : "");
    for (int i = 0; i < nsources; i++) {
        put_styled(out, arena_printf(arena, "[%d] %s", i + 1, sources[i]), STYLE_PLAIN, false);
        text_putc(out, '\n');
    }
    arena_free(arena);
}

void spec_print_json(Text *out, const Roof *roof)
{
    const Hardware *hardware = roof->hardware;
    json_open_object(out, NULL);
    json_put_string(out, "name", hardware->name);
    json_put_string(out, "title", hardware->title);
    json_put_real(out, "clock_mhz", roof->clock_mhz);
    json_put_real(out, "dram_gb_per_s", hardware->dram_gb_per_s);
    json_open_object(out, "peak_tflops");
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        if (hardware->per_clock[unit] > 0)
            json_put_real(out, unit_names[unit], roof_peak(roof, unit) / 1e12);
    json_close_object(out);
    json_open_array(out, "doubtful");
    for (int i = 0; i < hardware->nfigures; i++)
        if (hardware->figures[i].doubtful)
            json_put_string(out, NULL, hardware->figures[i].name);
    json_close_array(out);
    json_close_object(out);
    text_putc(out, '\n');
}

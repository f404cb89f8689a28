/* The listings of --list-hw. */
#include "solar/report/specs.h"

#include <string.h>

#include "einsum/support/json.h"
#include "solar/hardware/attainable.h"
#include "solar/report/table.h"

static const MathUnit listed_units[] = {UNIT_FP64_MATRIX, UNIT_FP32, UNIT_TF32, UNIT_BF16,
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
        MathUnit unit = listed_units[i];
        if (unit == UNIT_FP64_MATRIX && hardware->per_clock[unit] < hardware->per_clock[UNIT_FP64])
            unit = UNIT_FP64;
        double peak = roof_peak(roof, unit) / 1e12;
        add_marked(table, peak > 0 ? arena_printf(arena, "%.1f", peak) : "-", hardware,
                   unit_names[unit]);
    }
}

void specs_print_table(Text *out, const Roof *const *roofs, bool colour)
{
    Arena *arena = arena_new();
    Table table = table_with(arena, TITLES("name", "GPU", ">MHz", ">GB/s", ">fp64"));
    for (int i = 1; i < COUNT_OF(listed_units); i++)
        table_column(&table, unit_names[listed_units[i]], ALIGN_RIGHT);
    for (; *roofs; roofs++)
        add_spec(&table, *roofs);
    table_print(out, &table, 0, colour);
    text_puts(out, "\nRates are dense TFLOP/s; ? marks a doubtful figure.\n");
    arena_free(arena);
}

/* Returns the source's number, and adds it to the list if it is new. */
static int cite(Arena *arena, WordList *sources, const char *source)
{
    for (int i = 0; i < sources->count; i++)
        if (strcmp(sources->items[i], source) == 0)
            return i + 1;
    words_add(arena, sources, source);
    return sources->count;
}

static void print_bandwidths(Text *out, Arena *arena, const Hardware *hardware, bool colour)
{
    const Curve *flows = hardware->attained.flows, *copy = &flows[FLOW_COPY];
    Table table = table_with(arena, TITLES(">bytes moved"));
    for (Flow flow = 0; flow < FLOW_COUNT; flow++) {
        table_column(&table, flow_names[flow], ALIGN_RIGHT);
        table_column(&table, "GB/s", ALIGN_RIGHT);
    }
    for (int i = 0; i < copy->count; i++) {
        double bytes = copy->readings[i].amount;
        table_cell(&table, show_count(arena, bytes, "B"));
        for (Flow flow = 0; flow < FLOW_COUNT; flow++) {
            double us = flows[flow].count ? curve_us(&flows[flow], bytes) : 0;
            table_cell(&table, us ? show_time(arena, us / 1e3) : "");
            table_cell(&table, us ? show_number(arena, bytes / us / 1e3) : "");
        }
    }
    table_print(out, &table, 0, colour);
}

static void add_rate(Table *table, const char *name, double reached, double peak)
{
    if (!(reached > 0))
        return;
    table_cell(table, name);
    table_cell(table, show_number(table->arena, reached));
    table_cell(table, peak > 0 ? show_number(table->arena, peak) : "");
    table_cell(table, peak > 0 ? arena_printf(table->arena, "%.0f%%", 100 * reached / peak) : "");
}

void spec_print_ceilings(Text *out, const Hardware *hardware, bool colour)
{
    const Attained *attained = &hardware->attained;
    if (!attained->flows[FLOW_COPY].count)
        return;
    Arena *arena = arena_new();
    const Roof *roof = roof_new(arena, hardware, attained->clock_mhz, PRECISION_UNSET);
    text_printf(out, "Measured from cold caches; an empty kernel takes %s.\n\n",
                unpadded(arena, show_time(arena, roof_launch_ms(roof))));
    print_bandwidths(out, arena, hardware, colour);
    Table table = table_with(arena, TITLES("work", ">TFLOP/s", ">peak", ">share"));
    for (MathUnit unit = 0; unit < UNIT_SFU; unit++)
        add_rate(&table, arena_printf(arena, "%s products", unit_names[unit]),
                 curve_best_rate(&attained->products[unit]) / 1e12, roof_peak(roof, unit) / 1e12);
    add_rate(&table, "vector", attained->vector_tflops, roof_peak(roof, UNIT_FP32) / 1e12);
    add_rate(&table, "special functions", attained->special_tops, roof_peak(roof, UNIT_SFU) / 1e12);
    text_putc(out, '\n');
    table_print(out, &table, 0, colour);
    arena_free(arena);
}

void spec_print_figures(Text *out, const Hardware *hardware, bool colour)
{
    Arena *arena = arena_new();
    Table table = table_with(arena, TITLES("figure", ">value", "source", "note"));
    WordList sources = {0};
    for (int i = 0; i < hardware->nfigures; i++) {
        const Figure *figure = &hardware->figures[i];
        table_cell(&table, figure->section
                               ? arena_printf(arena, "%s.%s", figure->section, figure->name)
                               : figure->name);
        table_cell(&table, arena_printf(arena, "%g", figure->value));
        table_cell(&table, figure->source
                               ? arena_printf(arena, "[%d]", cite(arena, &sources, figure->source))
                               : "");
        if (figure->doubtful)
            table_styled(&table, arena_printf(arena, "doubtful: %s", figure->doubtful),
                         STYLE_YELLOW);
        else
            table_cell(&table, figure->note);
    }
    text_putc(out, '\n');
    table_print(out, &table, 0, colour);
    text_puts(out, sources.count ? "\n" : "");
    for (int i = 0; i < sources.count; i++)
        put_line(out, arena_printf(arena, "[%d] %s", i + 1, sources.items[i]), STYLE_PLAIN, false);
    text_puts(out, hardware->attained.flows[FLOW_COPY].count ? "\n" : "");
    spec_print_ceilings(out, hardware, colour);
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
    for (MathUnit unit = 0; unit < UNIT_COUNT; unit++)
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

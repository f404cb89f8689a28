/* Writes a spec file, laid out for people to read and edit. Peaks are written in full, since they
 * decide the bound, and measurements to four digits. */
#include <math.h>
#include <stdlib.h>

#include "einsum/support/json.h"
#include "solar/hardware/spec.h"

enum { READINGS_A_LINE = 4 };

typedef struct SpecWriter {
    Text *out;
    int depth;
    bool first; /* Nothing is in the innermost object yet. */
} SpecWriter;

static void put_quoted(Text *out, const char *string)
{
    Text text = {0};
    json_put_string(&text, NULL, string);
    text_puts(out, text_string(&text));
    text_free(&text);
}

static void put_number(Text *out, double value)
{
    if (value == floor(value) && value < 1e15)
        text_printf(out, "%.0f", value);
    else
        text_put_real(out, value);
}

static double rounded(double value)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.4g", value);
    return strtod(digits, NULL);
}

static void start_member(SpecWriter *writer, const char *key)
{
    text_printf(writer->out, "%s\n%*s", writer->first ? "" : ",", 2 * writer->depth, "");
    put_quoted(writer->out, key);
    text_puts(writer->out, ": ");
    writer->first = false;
}

static void open_section(SpecWriter *writer, const char *key)
{
    start_member(writer, key);
    text_putc(writer->out, '{');
    writer->depth++;
    writer->first = true;
}

static void close_section(SpecWriter *writer)
{
    writer->depth--;
    text_printf(writer->out, "\n%*s}", 2 * writer->depth, "");
    writer->first = false;
}

static void put_string(SpecWriter *writer, const char *key, const char *value)
{
    if (!value)
        return;
    start_member(writer, key);
    put_quoted(writer->out, value);
}

/* An unknown figure is left out. A doubtful one stays so. */
static void put_figure(SpecWriter *writer, const Hardware *hardware, const char *key, double value)
{
    if (!(value > 0))
        return;
    const Figure *figure = hardware_figure(hardware, key);
    bool doubtful = figure && figure->doubtful && figure->value == value;
    start_member(writer, key);
    text_puts(writer->out, doubtful ? "{\"value\": " : "");
    put_number(writer->out, value);
    if (doubtful) {
        text_puts(writer->out, ", \"doubtful\": ");
        put_quoted(writer->out, figure->doubtful);
        text_putc(writer->out, '}');
    }
}

static void put_curves(SpecWriter *writer, const char *key, const char *const *names,
                       const Curve *curves, int count, double per_us)
{
    open_section(writer, key);
    for (int i = 0; i < count; i++) {
        if (!curves[i].count)
            continue;
        start_member(writer, names[i]);
        text_putc(writer->out, '[');
        for (int j = 0; j < curves[i].count; j++) {
            const Reading *reading = &curves[i].readings[j];
            text_puts(writer->out, j ? "," : "");
            if (j % READINGS_A_LINE == 0)
                text_printf(writer->out, "\n%*s", 2 * writer->depth + 1, "");
            text_puts(writer->out, " [");
            put_number(writer->out, reading->amount);
            text_puts(writer->out, ", ");
            put_number(writer->out, rounded(reading->amount / (reading->us * per_us)));
            text_putc(writer->out, ']');
        }
        text_putc(writer->out, ']');
    }
    close_section(writer);
}

static void put_attained(SpecWriter *writer, const Hardware *hardware)
{
    const Attained *attained = &hardware->attained;
    open_section(writer, "attained");
    put_figure(writer, hardware, "at_mhz", attained->clock_mhz);
    put_figure(writer, hardware, "launch_us", rounded(attained->launch_us));
    put_figure(writer, hardware, "gather_us", rounded(attained->gather_us));
    put_figure(writer, hardware, "reduction_us", rounded(attained->reduction_us));
    put_figure(writer, hardware, "exchange_us", rounded(attained->exchange_us));
    put_figure(writer, hardware, "dram_share", rounded(attained->dram_share));
    put_figure(writer, hardware, "compute_share", rounded(attained->compute_share));
    put_figure(writer, hardware, "vector_tflops", rounded(attained->vector_tflops));
    put_figure(writer, hardware, "special_tops", rounded(attained->special_tops));
    put_curves(writer, "gb_per_s", flow_names, attained->flows, FLOW_COUNT, 1e3);
    put_curves(writer, "tflops", unit_names, attained->products, UNIT_COUNT, 1e6);
    close_section(writer);
}

static void put_identity(SpecWriter *writer, const Hardware *hardware, const char *note)
{
    put_string(writer, "name", hardware->name);
    put_string(writer, "title", hardware->title);
    put_string(writer, "note", note);
    start_member(writer, "device_names");
    text_putc(writer->out, '[');
    for (int i = 0; i < hardware->device_names.count; i++) {
        text_puts(writer->out, i ? ", " : "");
        put_quoted(writer->out, hardware->device_names.items[i]);
    }
    text_putc(writer->out, ']');
    put_string(writer, "compute_capability", hardware->compute_capability);
    start_member(writer, "estimate");
    text_puts(writer->out, hardware->estimate ? "true" : "false");
}

static void put_clocks(SpecWriter *writer, const Hardware *hardware)
{
    const char *chosen = NULL;
    open_section(writer, "clocks_mhz");
    for (int i = 0; i < hardware->nclocks; i++) {
        put_figure(writer, hardware, hardware->clocks[i].name, hardware->clocks[i].mhz);
        if (hardware->clocks[i].mhz == hardware->clock_mhz)
            chosen = hardware->clocks[i].name;
    }
    if (!chosen)
        put_figure(writer, hardware, chosen = "device", hardware->clock_mhz);
    close_section(writer);
    put_string(writer, "default_clock", chosen);
}

void hardware_write(Text *out, const Hardware *hardware, const char *note)
{
    SpecWriter writer = {out, 1, true};
    text_putc(out, '{');
    put_identity(&writer, hardware, note);
    put_figure(&writer, hardware, "sms", (double)hardware->sms);
    open_section(&writer, "flops_per_sm_clock");
    for (MathUnit unit = 0; unit < UNIT_COUNT; unit++)
        put_figure(&writer, hardware, unit_names[unit], hardware->per_clock[unit]);
    close_section(&writer);
    open_section(&writer, "memory");
    put_figure(&writer, hardware, "dram_gb_per_s", hardware->dram_gb_per_s);
    put_figure(&writer, hardware, "l2_mib", (double)hardware->l2_bytes / (1 << 20));
    close_section(&writer);
    put_clocks(&writer, hardware);
    put_attained(&writer, hardware);
    close_section(&writer);
    text_putc(out, '\n');
}

#include "solar/model/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "solar/report/modules.h"
#include "solar/report/page/page.h"

#define NOTABLE_L2_SHARE 0.1

static double bytes_of(const Ceiling *ceiling)
{
    return mpz_get_d(ceiling->cost->read) + mpz_get_d(ceiling->cost->written);
}

static const char *bound_by(const Ceiling *ceiling)
{
    return ceiling->bound.compute_bound ? "compute" : "memory";
}

static const char *show_bytes(Arena *arena, double bytes)
{
    return unpadded(arena, show_count(arena, bytes, "B"));
}

/* Nothing for NAN. */
static const char *show_whole(Arena *arena, double value)
{
    return isnan(value) ? "" : arena_printf(arena, "%.0f", value);
}

const char *show_rate(Arena *arena, double rate)
{
    return rate < 1000 ? show_number(arena, rate) : show_whole(arena, rate);
}

static double length_or_nan(int64_t length)
{
    return length ? (double)length : NAN;
}

static double source_of(const Model *model, Step step)
{
    return model->fixed_input ? NAN : length_or_nan(step.source);
}

static const char *hardware_title(const ModelReport *report)
{
    Arena *arena = report->model->arena;
    const Roof *roof = report->cluster.roof;
    const Hardware *hardware = roof->hardware;
    int gpus = report->cluster.gpus;
    return arena_printf(arena, "%s%s%s at %g MHz",
                        gpus > 1 ? arena_printf(arena, "%d x ", gpus) : "",
                        hardware->title ? hardware->title : hardware->name,
                        hardware->estimate ? ", an estimate," : "", roof->clock_mhz);
}

static const char *rates(const ModelReport *report)
{
    Arena *arena = report->model->arena;
    const Roof *roof = report->cluster.roof;
    bool used[UNIT_COUNT] = {0};
    for (int i = 0; i < report->ceilings.count; i++) {
        const Ceiling *ceiling = &report->ceilings.items[i];
        for (FormatId format = 0; format < FMT_COUNT; format++)
            if (ceiling->cost->work.by_format[format])
                used[roof_unit(roof, format, ceiling->bound.precision)] = true;
    }
    Text text = {0};
    for (MathUnit unit = 0; unit < UNIT_COUNT; unit++)
        if (used[unit])
            text_printf(&text, "%s %s %s, ", unit_names[unit],
                        show_number(arena, roof_peak(roof, unit) / 1e12),
                        unit == UNIT_INT8 ? "TOP/s" : "TFLOP/s");
    text_printf(&text, "DRAM %g GB/s", roof->hardware->dram_gb_per_s);
    return text_finish(&text, arena);
}

static const char *model_summary(const ModelReport *report)
{
    const Model *model = report->model;
    Arena *arena = model->arena;
    Text text = {0};
    text_printf(&text, "%s in %s", model->class_name, model->dtype);
    if (model->generates)
        text_printf(&text, ", its cache in %s", model->kv_dtype);
    text_printf(&text, "; weights take %s", show_bytes(arena, mpz_get_d(model->weights)));
    if (!isnan(report->cluster.capacity))
        text_printf(&text, " of %s", show_bytes(arena, report->cluster.capacity));
    return text_finish(&text, arena);
}

static void print_heading(Text *out, const ModelReport *report, bool colour)
{
    put_styled(out, report->model->options.name, STYLE_BOLD, colour);
    put_line(
        out,
        arena_printf(report->model->arena, " on %s: %s", hardware_title(report), rates(report)),
        STYLE_PLAIN, false);
    put_line(out, model_summary(report), STYLE_PLAIN, false);
}

static const char *phase_title(const Model *model, Step step)
{
    if (step.phase == PHASE_DECODE)
        return "Decode: T_SOL is the time per token, or per step of several";
    if (step.phase == PHASE_TRAIN)
        return "Train: T_SOL is a forward and a backward pass";
    if (!model->generates)
        return step.all_logits ? "Prefill, with every token's last state: T_SOL is a forward pass"
                               : "Prefill: T_SOL is a forward pass";
    return step.all_logits
               ? "Prefill, with all logits: T_SOL is the time to first token"
               : "Prefill, with the last token's logits: T_SOL is the time to first token";
}

static void add_row(Table *table, const ModelReport *report, const Ceiling *ceiling)
{
    Arena *arena = table->arena;
    Step step = ceiling->step;
    bool per_sample = !step.tokens || (report->model->fixed_input && step.phase != PHASE_DECODE);
    const char *cells[] = {
        show_whole(arena, (double)step.batch),
        show_whole(arena, source_of(report->model, step)),
        show_whole(arena, length_or_nan(step.context)),
        show_whole(arena, length_or_nan(step.tokens)),
        show_count(arena, mpz_get_d(ceiling->cost->work.contraction), ""),
        show_count(arena, bytes_of(ceiling), "B"),
        show_time(arena, ceiling->bound.sol_ms),
        bound_by(ceiling),
        per_sample ? "" : show_rate(arena, ceiling->tokens_per_s),
        per_sample ? show_rate(arena, ceiling->samples_per_s) : "",
        isnan(ceiling->uniform_ms) ? "" : show_time(arena, ceiling->uniform_ms),
        ceiling->cache > 0 ? show_count(arena, ceiling->cache, "B") : "",
        ceiling->gradients > 0 ? show_count(arena, ceiling->gradients, "B") : "",
    };
    for (int i = 0; i < COUNT_OF(cells); i++)
        table_cell(table, cells[i]);
    if (ceiling->fits)
        table_cell(table, isnan(report->cluster.capacity) ? "" : "yes");
    else
        table_styled(table, "no", STYLE_RED);
    bool decodes = step.phase == PHASE_DECODE, never = isnan(ceiling->compute_bound_batch);
    table_cell(table, decodes ? show_whole(arena, ceiling->largest_batch) : "");
    table_cell(table, decodes && never ? "never" : show_whole(arena, ceiling->compute_bound_batch));
}

/* Of the phase whose ceilings begin at *next, which it moves past them. */
static Table phase_table(const ModelReport *report, int *next)
{
    Table table =
        table_with(report->model->arena,
                   TITLES(">batch", ">source", ">context", ">tokens", ">FLOPs", ">bytes", ">T_SOL",
                          "bound by", ">tokens/s", ">samples/s", ">uniform", ">cache", ">gradients",
                          "fits", ">largest batch", ">compute-bound from"));
    const Ceiling *all = report->ceilings.items;
    for (Phase phase = all[*next].step.phase;
         *next < report->ceilings.count && all[*next].step.phase == phase; ++*next)
        add_row(&table, report, &all[*next]);
    return table;
}

static void add_note(Arena *arena, WordList *notes, const char *note)
{
    if (!words_have(*notes, note))
        words_add(arena, notes, note);
}

static WordList notes_of(const ModelReport *report)
{
    Arena *arena = report->model->arena;
    double l2_bytes = (double)report->cluster.roof->hardware->l2_bytes;
    WordList notes = {0};
    for (int i = 0; i < report->ceilings.count; i++) {
        const Ceiling *ceiling = &report->ceilings.items[i];
        const Cost *cost = ceiling->cost;
        for (int n = 0; n < cost->nnotes; n++)
            add_note(arena, &notes,
                     arena_printf(arena, "%s: %s", basis_names[cost->notes[n].basis],
                                  cost->notes[n].text));
        if (!isnan(ceiling->uniform_ms))
            add_note(arena, &notes,
                     "uniform: T_SOL if each token picked its experts at random; it is no bound");
        if (!ceiling->bound.compute_bound && l2_bytes > NOTABLE_L2_SHARE * bytes_of(ceiling))
            add_note(arena, &notes,
                     arena_printf(arena, "Each step starts with a cold L2, which could hold %s.",
                                  show_bytes(arena, l2_bytes)));
    }
    return notes;
}

/* For the reports by module. */
static Result result_of(const ModelReport *report, const Ceiling *ceiling)
{
    const Model *model = report->model;
    Arena *arena = model->arena;
    Step step = ceiling->step;
    const Cost *cost = ceiling->counts->by_module;
    const Binding axes[] = {{.name = "batch", .value = step.batch},
                            {.name = "context", .value = step.context},
                            {.name = "tokens", .value = step.tokens},
                            {.name = "source", .value = step.source}};
    Workload *workload = ARENA_NEW(arena, Workload);
    *workload = (Workload){.uuid = phase_names[step.phase],
                           .naxes = COUNT_OF(axes) - (isnan(source_of(model, step)) ? 1 : 0),
                           .axes = arena_copy(arena, axes, COUNT_OF(axes), sizeof *axes)};
    return (Result){model->options.name,
                    workload,
                    cost,
                    report->cluster.roof,
                    roof_bound(arena, report->cluster.roof, cost),
                    report->depth};
}

static void print_modules(Text *out, const ModelReport *report, const Ceiling *ceiling, bool colour)
{
    Arena *arena = report->model->arena;
    Result result = result_of(report, ceiling);
    text_putc(out, '\n');
    put_line(out,
             arena_printf(arena, "%s: %s", phase_names[ceiling->step.phase],
                          step_axes(arena, report->model, ceiling->step)),
             STYLE_BOLD, colour);
    modules_print(out, &result, colour);
}

void model_print_text(Text *out, const ModelReport *report, bool colour)
{
    print_heading(out, report, colour);
    for (int next = 0; next < report->ceilings.count;) {
        text_putc(out, '\n');
        put_line(out, phase_title(report->model, report->ceilings.items[next].step), STYLE_BOLD,
                 colour);
        Table table = phase_table(report, &next);
        table_print(out, &table, 0, colour);
    }
    for (int i = 0; report->model->options.modules && i < report->ceilings.count; i++)
        print_modules(out, report, &report->ceilings.items[i], colour);
    WordList notes = notes_of(report);
    text_puts(out, notes.count ? "\n" : "");
    for (int i = 0; i < notes.count; i++)
        put_line(out, notes.items[i], STYLE_FAINT, colour);
}

void model_put_setting(Record *record, const ModelReport *report)
{
    const Model *model = report->model;
    record_text(record, "model", model->options.name);
    record_text(record, "class", model->class_name);
    record_text(record, "dtype", model->dtype);
    record_text(record, "kv_dtype", model->generates ? model->kv_dtype : NULL);
    record_text(record, "hardware", report->cluster.roof->hardware->name);
    record_whole(record, "gpus", report->cluster.gpus);
    record_real(record, "clock_mhz", report->cluster.roof->clock_mhz);
}

static void put_counts(Record *record, const Cost *cost)
{
    record_text(record, "basis", basis_names[cost->basis]);
    record_open_group(record, "flops", "_flops");
    record_count(record, "contraction", cost->work.contraction);
    record_close_group(record);
    record_open_group(record, "bytes", "_bytes");
    record_count(record, "read", cost->read);
    record_count(record, "written", cost->written);
    record_close_group(record);
}

static void put_times(Record *record, const Model *model, const Ceiling *ceiling)
{
    Step step = ceiling->step;
    double ms = ceiling->bound.sol_ms;
    record_real(record, "t_compute_ms", ceiling->bound.compute_ms);
    record_real(record, "t_memory_ms", ceiling->bound.memory_ms);
    record_real(record, "t_sol_ms", ms);
    record_text(record, "bound_by", bound_by(ceiling));
    record_real(record, "time_to_first_token_ms",
                step.phase == PHASE_PREFILL && model->generates ? ms : NAN);
    record_real(record, "time_per_token_ms",
                step.phase == PHASE_DECODE ? ms / (double)step.tokens : NAN);
    record_real(record, "tokens_per_s", ceiling->tokens_per_s);
    record_real(record, "samples_per_s", step.phase == PHASE_DECODE ? NAN : ceiling->samples_per_s);
    record_real(record, "t_uniform_ms", ceiling->uniform_ms);
    record_whole(record, "compute_bound_batch", ceiling->compute_bound_batch);
}

static void put_memory(Record *record, const ModelReport *report, const Ceiling *ceiling)
{
    double capacity = report->cluster.capacity;
    record_open_group(record, "memory", "_bytes");
    record_count(record, "weights", report->model->weights);
    record_whole(record, "cache", ceiling->cache);
    record_whole(record, "gradients", ceiling->gradients);
    record_whole(record, "capacity", capacity);
    record_close_group(record);
    record_word(record, "fits", isnan(capacity) ? NULL : ceiling->fits ? "true" : "false");
    record_whole(record, "largest_batch", ceiling->largest_batch);
}

static void put_ceiling(Text *out, RecordForm form, const ModelReport *report,
                        const Ceiling *ceiling)
{
    Step step = ceiling->step;
    Result modules = ceiling->counts->by_module ? result_of(report, ceiling) : (Result){0};
    if (modules.cost && form == RECORD_CSV_HEADER)
        result_print_csv_header(out, &(Workload){0}, CSV_MODULES);
    if (modules.cost && form == RECORD_CSV)
        result_print_csv(out, &modules, &(Workload){0}, CSV_MODULES);
    if (modules.cost && form != RECORD_JSON)
        return;
    Record record = record_open(out, form, "step");
    model_put_setting(&record, report);
    record_text(&record, "phase", phase_names[step.phase]);
    record_whole(&record, "batch", (double)step.batch);
    record_whole(&record, "source", source_of(report->model, step));
    record_whole(&record, "context", (double)step.context);
    record_whole(&record, "tokens", length_or_nan(step.tokens));
    record_text(&record, "logits", step.all_logits ? "all" : "last");
    put_counts(&record, ceiling->cost);
    put_times(&record, report->model, ceiling);
    put_memory(&record, report, ceiling);
    if (form == RECORD_JSON) {
        formats_put_json(out, &ceiling->cost->work);
        notes_put_json(out, ceiling->cost);
    }
    if (modules.cost)
        modules_put_json(out, &modules);
    record_close(&record);
}

void model_print_records(Text *out, const ModelReport *report, RecordForm form)
{
    for (int i = 0; i < (form == RECORD_CSV_HEADER ? 1 : report->ceilings.count); i++)
        put_ceiling(out, form, report, &report->ceilings.items[i]);
}

void model_warn_of_memory(const ModelReport *report, Diag *diag)
{
    const Ceiling *worst = NULL;
    for (int i = 0; i < report->ceilings.count; i++) {
        const Ceiling *ceiling = &report->ceilings.items[i];
        if (!ceiling->fits && (!worst || ceiling->needed > worst->needed))
            worst = ceiling;
    }
    Arena *arena = report->model->arena;
    Cluster cluster = report->cluster;
    if (worst)
        diag_warning(diag, NOWHERE, "%s at %s needs %s of %s; it takes at least --gpus %.0f",
                     phase_names[worst->step.phase], step_axes(arena, report->model, worst->step),
                     show_bytes(arena, worst->needed), show_bytes(arena, cluster.capacity),
                     ceil(worst->needed / cluster.capacity * cluster.gpus));
}

static PageRow page_row(const ModelReport *report, const Ceiling *ceiling)
{
    Arena *arena = report->model->arena;
    PageRow row = unknown_row;
    row.axes = step_axes(arena, report->model, ceiling->step);
    row.status = basis_names[ceiling->cost->basis];
    row.passed = true;
    row.bound_by = bound_by(ceiling);
    row.flops = mpz_get_d(ceiling->cost->work.contraction);
    row.bytes = bytes_of(ceiling);
    row.sol_ms = ceiling->bound.sol_ms;
    row.compute_ms = ceiling->bound.compute_ms;
    row.memory_ms = ceiling->bound.memory_ms;
    ModelReport alone = *report;
    alone.ceilings = (CeilingList){1, (Ceiling *)ceiling};
    Text details = {0};
    Table table = phase_table(&alone, &(int){0});
    html_table(&details, &table);
    if (ceiling->counts->by_module) {
        Result result = result_of(report, ceiling);
        page_put_modules(&details, &result);
    }
    row.details = text_finish(&details, arena);
    return row;
}

bool model_write_page(const ModelReport *report, const char *lead, const char *path, Diag *diag)
{
    const Model *model = report->model;
    Arena *arena = model->arena;
    Page page = {.arena = arena, .roof = report->cluster.roof};
    Text top = {0};
    text_printf(&top, "%s<section class=card>", lead ? lead : "");
    for (int first = 0, next = 0; first < report->ceilings.count; first = next) {
        Step step = report->ceilings.items[first].step;
        Table table = phase_table(report, &next);
        text_puts(&top, first ? "</section><section class=card>" : "");
        html_element(&top, "h2", phase_title(model, step));
        html_table(&top, &table);
        page_add_problem(&page, phase_names[step.phase]);
        PageGroup *group = &page.groups[page.ngroups - 1];
        for (int i = first; i < next; i++)
            ARENA_PUSH(arena, group->rows, group->nrows,
                       page_row(report, &report->ceilings.items[i]));
    }
    WordList notes = notes_of(report);
    for (int i = 0; i < notes.count; i++)
        html_element(&top, "p class=note", notes.items[i]);
    text_puts(&top, "</section>\n");
    page_summarise_bounds(&page);
    page.title = arena_printf(arena, "Speed of light of %s", model->options.name);
    page.subtitle = arena_printf(arena, "%s. %s", hardware_title(report), model_summary(report));
    page.lead = text_finish(&top, arena);
    return page_write(&page, path, diag);
}

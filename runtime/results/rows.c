/* The keys here are public: docs/suites.md lists them. */
#include "runtime/results/print.h"

#include "solar/report/csv.h"

typedef enum Notation { NOTATION_JSON, NOTATION_CSV, NOTATION_CSV_HEADER } Notation;

/* One row, put field by field. The same calls give a header, so the two cannot drift apart. */
typedef struct Record {
    Text *out;
    Notation notation;
} Record;

/* JSON names its format and the kind of row; CSV has only one kind. */
static Record record_start(Text *out, Notation notation, const char *kind)
{
    if (notation == NOTATION_JSON) {
        json_open_object(out, NULL);
        json_put_integer(out, "format", 1);
        json_put_string(out, "kind", kind);
    }
    return (Record){out, notation};
}

/* NULL and NAN are null, or an empty field. */
static void record_text(Record record, const char *key, const char *value)
{
    if (record.notation == NOTATION_JSON)
        json_put_string(record.out, key, value);
    else
        csv_put_text(record.out, record.notation == NOTATION_CSV ? value : key);
}

static void record_real(Record record, const char *key, double value)
{
    if (record.notation == NOTATION_JSON)
        json_put_known(record.out, key, value);
    else if (record.notation == NOTATION_CSV)
        csv_put_real(record.out, value);
    else
        csv_put_text(record.out, key);
}

static void record_count(Record record, const char *key, int value)
{
    if (record.notation == NOTATION_JSON)
        json_put_integer(record.out, key, value);
    else if (record.notation == NOTATION_CSV)
        text_printf(record.out, "%d,", value);
    else
        csv_put_text(record.out, key);
}

/* An array, or names with spaces between. */
static void record_flags(Record record, const char *key, FlagSet flags)
{
    if (record.notation == NOTATION_JSON) {
        json_put_flags(record.out, key, flags);
        return;
    }
    Arena *arena = arena_new();
    record_text(record, key, flags ? flag_names(arena, flags, " ", true) : NULL);
    arena_free(arena);
}

static void record_end(Record record)
{
    if (record.notation != NOTATION_JSON) {
        csv_end_row(record.out);
        return;
    }
    json_close_object(record.out);
    text_putc(record.out, '\n');
}

static const Trace no_trace = {
    .latency_ms = NAN, .t_sol_ms = NAN, .t_baseline_ms = NAN, .speedup = NAN};

static const Trace *trace_of(const Entry *entry)
{
    return entry->trace ? entry->trace : &no_trace;
}

static void put_workload(Arena *arena, Text *out, Notation notation, const Task *task,
                         const Entry *entry)
{
    const Trace *trace = trace_of(entry);
    Record row = record_start(out, notation, "workload");
    record_text(row, "problem", task->name);
    record_text(row, "solution", task->solution);
    record_text(row, "uuid", entry->uuid);
    record_text(row, "axes", entry->axes);
    record_text(row, "status", entry_status(entry));
    record_real(row, "latency_ms", trace->latency_ms);
    record_real(row, "t_baseline_ms", trace->t_baseline_ms);
    record_real(row, "t_sol_ms", trace->t_sol_ms);
    record_real(row, "speedup", trace->speedup);
    record_real(row, "score", entry_score(entry));
    record_text(row, "reason", entry_reason(arena, task, entry));
    record_text(row, "flag", trace_below_bound(trace) ? "below_bound" : NULL);
    record_text(row, "device", trace->device);
    record_text(row, "baseline", trace->baseline);
    record_flags(row, "flags", trace_flags(entry_record(entry)));
    record_end(row);
}

static void put_workload_figures(Record row, const Summary *summary)
{
    record_real(row, "score", summary->score);
    record_real(row, "speedup", summary->speedup);
    record_count(row, "workloads", summary->workloads);
    record_count(row, "passed", summary->passed);
    record_count(row, "failed", summary->failed);
    record_count(row, "missing", summary->missing);
    record_count(row, "unscored", summary->unscored);
    record_count(row, "below_bound", summary->below_bound);
}

static void put_problem(Arena *arena, Text *out, const Task *task)
{
    Summary summary = task_summary(task);
    Record row = record_start(out, NOTATION_JSON, "problem");
    record_text(row, "problem", task->name);
    record_text(row, "definition", task->definition);
    record_text(row, "solution", task->solution);
    record_text(row, "status", task_status(task));
    record_text(row, "reason", summary.missing ? task_reason(arena, task) : task->absent);
    record_real(row, "latency_ms", summary.latency_ms);
    put_workload_figures(row, &summary);
    record_flags(row, "flags", summary.flags);
    record_end(row);
}

static void put_summary(Record row, const Results *results, const Summary *summary)
{
    record_text(row, "name", results->name);
    record_text(row, "cohort", results->declared ? "declared" : "seen");
    record_count(row, "problems", summary->problems);
    record_count(row, "built", summary->built);
    record_count(row, "ran", summary->ran);
    record_count(row, "correct", summary->correct);
    record_count(row, "untried", summary->untried);
    put_workload_figures(row, summary);
    for (int i = 0; i < FAST_LEVELS; i++) {
        char key[32];
        snprintf(key, sizeof key, "fast_%g", fast_levels[i]);
        record_real(row, key, summary->fast[i]);
    }
}

/* The figures of other benchmarks. CSV, whose columns are fixed, has only pass@1. */
static void put_benchmark_figures(Record row, const Summary *summary, const PassAtK *pass)
{
    record_real(row, "latency_ms", summary->latency_ms);
    record_count(row, "samples", pass->samples);
    for (int i = 0; i < (row.notation == NOTATION_JSON ? pass->count : 1); i++) {
        char key[32];
        snprintf(key, sizeof key, "pass@%d", pass->k[i]);
        record_real(row, key, pass->share[i]);
    }
    if (summary->tested || row.notation != NOTATION_JSON) {
        record_real(row, "call_accuracy", summary_accuracy(summary, summary->called));
        record_real(row, "execution_accuracy", summary_accuracy(summary, summary->executed));
    }
}

void results_print_rows(Text *out, const Results *results, bool csv)
{
    Arena *arena = arena_new();
    const Entry blank = {0};
    if (csv)
        put_workload(arena, out, NOTATION_CSV_HEADER, &(Task){0}, &blank);
    for (int t = 0; t < results->ntasks; t++) {
        const Task *task = &results->tasks[t];
        for (int e = 0; e < task->nentries; e++)
            put_workload(arena, out, csv ? NOTATION_CSV : NOTATION_JSON, task, &task->entries[e]);
        if (!csv)
            put_problem(arena, out, task);
        else if (task->nentries == 0)
            put_workload(arena, out, NOTATION_CSV, task, &blank);
        arena_reset(arena);
    }
    arena_free(arena);
    if (csv)
        return;
    Summary summary = results_summary(results);
    Record row = record_start(out, NOTATION_JSON, "summary");
    put_summary(row, results, &summary);
    record_flags(row, "flags", summary.flags);
    PassAtK pass = results_pass_at_k(results);
    put_benchmark_figures(row, &summary, &pass);
    record_end(row);
}

static void put_standing(Text *out, Notation notation, const Conditions *conditions,
                         const Standing *standing)
{
    Record row = record_start(out, notation, "standing");
    record_count(row, "rank", standing->rank);
    put_summary(row, standing->results, &standing->summary);
    record_text(row, "device", conditions->device);
    record_text(row, "protocol", conditions->protocol);
    record_text(row, "anchors", conditions->anchors);
    record_flags(row, "flags", standing->summary.flags);
    put_benchmark_figures(row, &standing->summary, &standing->pass);
    record_end(row);
}

void leaderboard_print_rows(Text *out, const Leaderboard *board, bool csv)
{
    if (csv && board->count)
        put_standing(out, NOTATION_CSV_HEADER, &board->conditions, board->rows);
    for (int i = 0; i < board->count; i++)
        put_standing(out, csv ? NOTATION_CSV : NOTATION_JSON, &board->conditions, &board->rows[i]);
}

static void put_difference(Text *out, Notation notation, const Difference *difference)
{
    Record row = record_start(out, notation, "difference");
    record_text(row, "problem", difference->task->name);
    record_text(row, "uuid", difference->after->uuid);
    record_text(row, "axes", difference->after->axes);
    record_text(row, "change", change_names[difference->change]);
    record_text(row, "status_a", entry_status(difference->before));
    record_text(row, "status_b", entry_status(difference->after));
    record_real(row, "latency_a_ms", trace_of(difference->before)->latency_ms);
    record_real(row, "latency_b_ms", trace_of(difference->after)->latency_ms);
    record_real(row, "ratio", difference->ratio);
    record_real(row, "ratio_low", difference->low);
    record_real(row, "ratio_high", difference->high);
    record_flags(row, "flags_a", trace_flags(entry_record(difference->before)));
    record_flags(row, "flags_b", trace_flags(entry_record(difference->after)));
    record_end(row);
}

void differences_print_rows(Text *out, const Differences *differences, bool csv)
{
    if (csv && differences->count)
        put_difference(out, NOTATION_CSV_HEADER, differences->items);
    for (int i = 0; i < differences->count; i++)
        put_difference(out, csv ? NOTATION_CSV : NOTATION_JSON, &differences->items[i]);
    if (csv)
        return;
    Record row = record_start(out, NOTATION_JSON, "summary");
    record_real(row, "ratio", differences->ratio);
    record_real(row, "confidence", differences->criteria.confidence);
    record_real(row, "threshold", differences->criteria.threshold);
    for (Change change = 0; change < CHANGE_COUNT; change++)
        record_count(row, change_names[change], differences->counts[change]);
    record_end(row);
}

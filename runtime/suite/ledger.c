/* traces.jsonl holds the results of the present cohort, and superseded.jsonl all others. Files are
 * replaced whole or appended to, and a trace is in its new place before it leaves the old one. */
#include "runtime/suite/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "einsum/support/dependency.h"
#include "runtime/host/journal.h"
#include "runtime/judge/settings.h"
#include "runtime/results/summary.h"

struct Ledger {
    Arena *arena;
    const char *folder, *traces_path;
    Results *results;
    int lock;
    Journal *traces;
};

static void close_files(void *object)
{
    const Ledger *ledger = object;
    if (ledger->lock >= 0)
        close(ledger->lock);
    journal_close(ledger->traces, NULL);
}

static bool lock_folder(Ledger *ledger, Diag *diag)
{
    const char *path = path_join(ledger->arena, ledger->folder, ".lock");
    ledger->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (ledger->lock < 0)
        return file_error(diag, "write", path, errno);
    return journal_lock(ledger->lock) ||
           diag_fail(diag, NOWHERE, "another solrun is writing to '%s'", ledger->folder);
}

/* Frees the text. */
static bool store(const Ledger *ledger, const char *name, Text *text, Diag *diag)
{
    bool ok = destination_write(path_join(ledger->arena, ledger->folder, name), text_string(text),
                                text->length, diag);
    text_free(text);
    return ok;
}

static void put_trace(Text *out, const Trace *trace)
{
    if (memchr(trace->text.text, '\n', trace->text.length))
        trace_amend(out, trace, "suite", "{}");
    else
        text_append(out, trace->text.text, trace->text.length);
    text_putc(out, '\n');
}

static bool store_results(const Ledger *ledger, Diag *diag)
{
    TraceList counted = results_counted(ledger->arena, ledger->results);
    Text text = {0};
    for (int i = 0; i < counted.count; i++)
        put_trace(&text, counted.items[i]);
    if (!store(ledger, TRACES_FILE, &text, diag))
        return false;
    cohort_print(&text, ledger->results);
    return store(ledger, COHORT_FILE, &text, diag);
}

static Trace *amended(Arena *arena, const Trace *trace, const char *changes)
{
    Text text = {0};
    trace_amend(&text, trace, "suite", changes);
    size_t length = text.length;
    Trace *changed = trace_parse(arena, (Slice){text_finish(&text, arena), length});
    INVARIANT(changed);
    return changed;
}

/* It may change with what is installed or named in a setting, which no digest covers. */
static bool is_provisional(const Trace *trace)
{
    static const char *const signs[] = {"SOL_CONFINE_READ", "No module named"};
    if (trace_passed(trace))
        return trace->flags & FLAG_BIT(FLAG_BASELINE_FAILED);
    bool found = false;
    for (int i = 0; i < COUNT_OF(signs); i++)
        found |= memmem(trace->text.text, trace->text.length, signs[i], strlen(signs[i])) != NULL;
    return found;
}

static bool is_wanted_again(const Trace *trace, Reuse reuse)
{
    return reuse == REUSE_NONE || reuse == (trace_passed(trace) ? REUSE_FAILED : REUSE_PASSED) ||
           (reuse != REUSE_ALL && is_provisional(trace));
}

/* Whether it was made from what is there now. A merge cannot tell, and so prefers its shards.
 * Release 0.1.0 recorded no setup. */
static bool is_current(Arena *arena, HashTable *checked, const Entry *entry, const Trace *trace)
{
    if (!trace->setup)
        return true;
    if (!entry->setup)
        return !entry->trace;
    Arena *scratch = arena_new();
    const Json *read = json_get(json_get(trace_json(scratch, trace), "sol"), "dependencies");
    bool current =
        strcmp(entry->setup, trace->setup) == 0 && dependencies_hold(arena, read, checked);
    arena_free(scratch);
    return current;
}

/* Returns the stored results that apply. One that is to be made again loses its digest, so that
 * nothing takes it up again. */
static TraceList sift(Arena *arena, const Results *results, Reuse reuse, TraceList stored)
{
    HashTable tasks = {0}, checked = {0};
    for (int i = 0; i < results->ntasks; i++)
        if (results->tasks[i].digest)
            *table_slot(arena, &tasks, results->tasks[i].digest) = &results->tasks[i];
    TraceList kept = {0};
    for (int i = 0; i < stored.count; i++) {
        Trace *trace = stored.items[i];
        const Task *task = trace->digest ? table_get(&tasks, trace->digest) : NULL;
        if (!task || !(trace->number >= 1 && trace->number <= task->nentries))
            continue;
        if (shard_has(results, (int)(task - results->tasks)) && is_wanted_again(trace, reuse))
            stored.items[i] = amended(arena, trace, "{\"digest\": null}");
        else if (is_current(arena, &checked, &task->entries[(int)trace->number - 1], trace))
            ARENA_PUSH(arena, kept.items, kept.count, trace);
    }
    return kept;
}

/* Returns whether the trace's text is new to the table, which then has it. */
static bool note_text(Arena *arena, HashTable *texts, const Trace *trace)
{
    void **slot =
        table_slot(arena, texts, arena_strndup(arena, trace->text.text, trace->text.length));
    bool fresh = !*slot;
    *slot = texts;
    return fresh;
}

/* The first nold of stored were superseded already, and stay so. */
static bool set_aside(const Ledger *ledger, TraceList stored, int nold, Diag *diag)
{
    Arena *scratch = arena_new();
    HashTable placed = {0};
    Text text = {0};
    TraceList counted = results_counted(scratch, ledger->results);
    for (int i = 0; i < nold; i++)
        if (note_text(scratch, &placed, stored.items[i]))
            put_trace(&text, stored.items[i]);
    for (int i = 0; i < counted.count; i++)
        note_text(scratch, &placed, counted.items[i]);
    int moved = 0, by_benchmark = 0;
    for (int i = nold; i < stored.count; i++) {
        if (note_text(scratch, &placed, stored.items[i])) {
            put_trace(&text, stored.items[i]);
            moved++;
            const char *protocol = stored.items[i]->protocol;
            by_benchmark += protocol && !protocol_switches(scratch, protocol).sound;
        }
    }
    arena_free(scratch);
    if (moved)
        diag_note(diag, NOWHERE,
                  "%d earlier results do not apply now, and are kept in %s/" SUPERSEDED_FILE, moved,
                  ledger->folder);
    if (by_benchmark)
        diag_note(diag, NOWHERE,
                  "%d of them were judged by --rule benchmark, and count only under it",
                  by_benchmark);
    return !text.length || store(ledger, SUPERSEDED_FILE, &text, diag);
}

static bool take_up(Ledger *ledger, Reuse reuse, Diag *diag)
{
    Arena *arena = ledger->arena;
    Results *results = ledger->results;
    const char *superseded = path_join(arena, ledger->folder, SUPERSEDED_FILE);
    TraceList stored = {0};
    if (path_is_file(superseded) && !traces_read(arena, superseded, &stored, diag))
        return false;
    int nold = stored.count;
    if (path_is_file(ledger->traces_path) &&
        !traces_read(arena, ledger->traces_path, &stored, diag))
        return false;
    TraceList given = results->traces;
    results_attach(results);
    results->traces = sift(arena, results, reuse, stored);
    results_attach(results);
    results->traces = given;
    results_attach(results);
    return set_aside(ledger, stored, nold, diag);
}

bool ledger_may_replace(Arena *arena, const char *folder, const char *name, Diag *diag)
{
    static const FileKind cohort_kind = {"a suite's cohort", "^[^\n]*\"format\"[^\n]*\"problems\""};
    const char *cohort = path_join(arena, folder, COHORT_FILE);
    if (path_is_file(cohort))
        return destination_check(cohort, cohort_kind, diag);
    return destination_check(path_join(arena, folder, name),
                             (FileKind){"of a suite: its folder has no " COHORT_FILE, NULL}, diag);
}

void ledger_remove_summary(Arena *arena, const char *folder)
{
    unlink(path_absolute(arena, path_join(arena, folder, SUMMARY_FILE)));
}

Ledger *ledger_open(Arena *arena, const char *folder, Results *results, Reuse reuse, Diag *diag)
{
    Ledger *ledger = ARENA_NEW(arena, Ledger);
    *ledger = (Ledger){arena, folder, path_join(arena, folder, TRACES_FILE), results, -1, NULL};
    arena_defer(arena, close_files, ledger);
    if (!ledger_may_replace(arena, folder, SUMMARY_FILE, diag) || !folder_make(folder, diag) ||
        !lock_folder(ledger, diag) || !take_up(ledger, reuse, diag) || !store_results(ledger, diag))
        return NULL;
    ledger_remove_summary(arena, folder);
    ledger->traces = journal_open(ledger->traces_path, JOURNAL_CONTINUE, diag);
    return ledger->traces ? ledger : NULL;
}

bool ledger_add(Ledger *ledger, Task *task, int index, const Trace *trace, Diag *diag)
{
    Text text = {0};
    json_open_object(&text, NULL);
    json_put_integer(&text, "format", 1);
    json_put_string(&text, "problem", task->name);
    json_put_integer(&text, "workload", index + 1);
    json_put_string(&text, "digest", task->digest);
    json_put_string(&text, "setup", task->entries[index].setup);
    json_close_object(&text);
    Trace *stamped = amended(ledger->arena, trace, text_string(&text));
    text_clear(&text);
    put_trace(&text, stamped);
    bool ok = journal_add(ledger->traces, text.data, diag);
    text_free(&text);
    if (ok)
        entry_give(&task->entries[index], stamped);
    return ok;
}

/* A row of the summary.json that SOL-ExecBench's runner writes. */
static void put_summary_row(Arena *arena, Text *out, const Task *task)
{
    Summary summary = task_summary(task);
    json_open_object(out, NULL);
    json_put_string(out, "problem", task->name);
    json_put_integer(out, "total", summary.workloads);
    json_put_integer(out, "passed", summary.passed);
    json_put_integer(out, "failed", summary.workloads - summary.passed);
    json_open_array(out, "latencies_ms");
    for (int i = 0; i < task->nentries; i++)
        if (task->entries[i].trace && !isnan(task->entries[i].trace->latency_ms))
            json_put_real(out, NULL, task->entries[i].trace->latency_ms);
    json_close_array(out);
    json_open_array(out, "failure_reasons");
    const char *reason = summary.missing ? task_reason(arena, task) : task->absent;
    if (reason)
        json_put_string(out, NULL, reason);
    for (int i = 0; i < task->nentries; i++)
        if (!trace_passed(task->entries[i].trace))
            json_put_string(out, NULL, entry_status(&task->entries[i]));
    json_close_array(out);
    json_put_flags(out, "flags", summary.flags);
    json_close_object(out);
}

bool ledger_finish(Ledger *ledger, Diag *diag)
{
    if (!store_results(ledger, diag))
        return false;
    Text text = {0};
    json_open_array(&text, NULL);
    for (int i = 0; i < ledger->results->ntasks; i++)
        put_summary_row(ledger->arena, &text, &ledger->results->tasks[i]);
    json_close_array(&text);
    text_putc(&text, '\n');
    return store(ledger, SUMMARY_FILE, &text, diag);
}

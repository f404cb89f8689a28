/* The other JSON files. The first line names the file, which chooses its reader. */
#include <string.h>

#include "einsum/support/files.h"
#include "runtime/results/anchors.h"
#include "runtime/results/leaderboard.h"
#include "runtime/solution/config.h"
#include "runtime/solution/solution.h"
#include "solar/report/specs.h"
#include "tests/fuzz/harness.h"

/* What is read can be written, and reads back the same. */
static void read_any(Fuzz *fuzz, const char *path)
{
    const Json *json = json_read(fuzz->arena, path, &fuzz->diag);
    if (!fuzz_accepted(fuzz, json))
        return;
    json_put_json(&fuzz->out, NULL, json);
    Text again = {0};
    const Source *source = source_from_text(fuzz->arena, "again", fuzz->out.data, fuzz->out.length);
    INVARIANT((json = json_parse(fuzz->arena, source, &fuzz->diag)));
    json_put_json(&again, NULL, json);
    INVARIANT(strcmp(again.data, fuzz->out.data) == 0);
    text_free(&again);
}

static void read_spec(Fuzz *fuzz, const char *path)
{
    const Hardware *hardware = hardware_load(fuzz->arena, path, &fuzz->diag);
    if (!fuzz_accepted(fuzz, hardware))
        return;
    const Roof *roofs[] = {roof_new(fuzz->arena, hardware, 0, PRECISION_UNSET), NULL};
    spec_print_json(&fuzz->out, roofs[0]);
    specs_print_table(&fuzz->out, roofs, false);
    spec_print_figures(&fuzz->out, hardware, false);
}

static void read_solution(Fuzz *fuzz, const char *path)
{
    fuzz_accepted(fuzz, solution_load(fuzz->arena, path, &fuzz->diag));
}

static void read_config(Fuzz *fuzz, const char *path)
{
    fuzz_accepted(fuzz, config_read(fuzz->arena, path, &(Config){0}, &fuzz->diag));
}

static void read_anchors(Fuzz *fuzz, const char *path)
{
    const Anchors *anchors = anchors_read(fuzz->arena, path, &fuzz->diag);
    for (int i = 0; fuzz_accepted(fuzz, anchors) && i < anchors->count; i++)
        INVARIANT(anchors_find(anchors, anchors->items[i].definition, anchors->items[i].uuid));
}

static void read_results(Fuzz *fuzz, const char *path)
{
    Results *results = results_read(fuzz->arena, path, &fuzz->diag);
    if (!fuzz_accepted(fuzz, results))
        return;
    for (int i = 0, count; i < results->traces.count; i++) {
        const Trace *trace = results->traces.items[i];
        trace_samples(fuzz->arena, trace, &count);
        trace_json(fuzz->arena, trace);
        Text amended = {0};
        trace_amend(&amended, trace, "sol", "{\"score\": 0.5}");
        INVARIANT(trace_parse(fuzz->arena, (Slice){amended.data, amended.length}));
        text_free(&amended);
    }
    results_summary(results);
    fuzz_accepted(fuzz, leaderboard_make(fuzz->arena, &results, 1, &fuzz->diag));
}

static void read_suite(Fuzz *fuzz, const char *path)
{
    read_results(fuzz, path_folder(fuzz->arena, path));
}

static const struct {
    const char *name, *beside; /* The second file, if any, is what follows a line of "%%". */
    void (*read)(Fuzz *fuzz, const char *path);
} readers[] = {
    {"any.json", NULL, read_any},           {"spec.json", NULL, read_spec},
    {"solution.json", NULL, read_solution}, {"config.json", NULL, read_config},
    {"anchors.jsonl", NULL, read_anchors},  {"metadata.json", "workload.jsonl", read_anchors},
    {"traces.json", NULL, read_results},    {COHORT_FILE, TRACES_FILE, read_suite},
};

void fuzz_one(Fuzz *fuzz)
{
    for (int i = 0; i < COUNT_OF(readers); i++) {
        size_t length = strlen(readers[i].name);
        if (strncmp(fuzz->bytes, readers[i].name, length) != 0 || fuzz->bytes[length] != '\n')
            continue;
        fuzz->bytes += length + 1;
        fuzz->length -= length + 1;
        const char *bytes = fuzz->bytes;
        length = fuzz->length;
        if (readers[i].beside) {
            length = fuzz_part(fuzz, readers[i].name)->length;
            fuzz_file(fuzz, readers[i].beside, fuzz->bytes, fuzz->length);
        }
        readers[i].read(fuzz, fuzz_file(fuzz, readers[i].name, bytes, length));
        return;
    }
}

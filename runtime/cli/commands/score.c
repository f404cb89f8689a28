/* solrun score: scores traces that exist, without a GPU. */
#include <limits.h>
#include <sys/stat.h>

#include "runtime/cli/output.h"
#include "runtime/results/anchors.h"
#include "runtime/results/cohort.h"
#include "runtime/results/summary.h"
#include "runtime/suite/scoring.h"

/* Several operands are parts of one submission. */
static Results *read_parts(Arena *arena, WordList operands, Diag *diag)
{
    Results **parts = operands_read(arena, operands, diag);
    if (!parts || operands.count == 1)
        return parts ? parts[0] : NULL;
    TraceList all = {0};
    for (int i = 0; i < operands.count; i++) {
        if (parts[i]->declared) {
            diag_error(diag, NOWHERE, "'%s' is a suite, which is scored alone", operands.items[i]);
            diag_note(diag, NOWHERE,
                      "solrun merge joins shards, and solrun rank sets suites side by side");
            return NULL;
        }
        for (int k = 0; k < parts[i]->traces.count; k++)
            ARENA_PUSH(arena, all.items, all.count, parts[i]->traces.items[k]);
    }
    return results_from_traces(arena, operands.items[0], all);
}

/* Scoring a file in place is no loss if every record that it has is written again. */
static bool rescores_in_place(const char *path, WordList operands, int nread, TraceList saved)
{
    struct stat in, out;
    return path && operands.count == 1 && saved.count == nread &&
           stat(operands.items[0], &in) == 0 && stat(path, &out) == 0 && S_ISREG(in.st_mode) &&
           in.st_dev == out.st_dev && in.st_ino == out.st_ino;
}

/* Line by line, since there may be many. */
static bool save_traces(const char *path, TraceList traces, Diag *diag)
{
    FileDraft draft;
    if (!destination_open(&draft, path, diag))
        return false;
    Text line = {0};
    for (int i = 0; !draft.error && i < traces.count; i++) {
        text_clear(&line);
        scored_trace_print(&line, traces.items[i]);
        traces_release(&traces, i);
        draft_add(&draft, line.data, line.length);
    }
    text_free(&line);
    return draft_close(&draft, diag);
}

/* Of a problem's solutions, the first that has both figures gives them. */
static bool save_anchors(const char *path, const Results *results, Diag *diag)
{
    Text text = {0};
    for (int first = 0, end = 0; first < results->ntasks; first = end) {
        while (end < results->ntasks && same_problem(&results->tasks[first], &results->tasks[end]))
            end++;
        for (int e = 0; e < results->tasks[first].nentries; e++) {
            for (int t = first; t < end; t++) {
                const Trace *trace =
                    e < results->tasks[t].nentries ? results->tasks[t].entries[e].trace : NULL;
                if (!trace || !trace->device || isnan(trace->t_sol_ms + trace->t_baseline_ms))
                    continue;
                Anchor anchor = trace_as_anchor(trace);
                anchor_print(&text, &anchor, trace->device);
                break;
            }
        }
    }
    if (!text.length)
        return diag_fail(diag, NOWHERE,
                         "no trace has both a T_SOL and a T_b, so there are no anchors to save");
    /* Checked again, since -o may just have written it. */
    bool ok = destination_check(path, anchors_kind, diag) &&
              destination_write(path, text.data, text.length, diag);
    text_free(&text);
    return ok;
}

static int score_main(Arena *arena, int argc, char **argv, Diag *diag)
{
    ScoringOptions scoring = {0};
    Output output = {0};
    const char *traces_path = NULL, *anchors_path = NULL;
    const FlagSpec flags[] = {
        SCORING_FLAGS(&scoring),
        {"output", 'o', TAKES_TEXT, &traces_path, "FILE", "save the traces with their scores"},
        {"save-anchors", 0, TAKES_TEXT, &anchors_path, "FILE",
         "save their T_SOL and T_b as anchors"},
        RESULTS_FLAGS(&output),
    };
    Usage usage = {
        "usage: solrun score TRACES... [options]\n\n"
        "Scores traces of solrun, SOL-ExecBench or FlashInfer-Bench, without a GPU. TRACES is a\n"
        "file, a tree of files or a suite's folder.\n",
        "Exits with 0 if every workload that passed has a score, 2 for wrong usage, else 1.\n",
        flags, COUNT_OF(flags)};
    WordList operands;
    int status =
        output_flags_read(arena, &usage, argc, argv, &output, "traces", INT_MAX, &operands, diag);
    if (status != FLAGS_READ || !scoring_check(&scoring, diag))
        return status == FLAGS_READ ? EXIT_USAGE : status;
    Results *results = read_parts(arena, operands, diag);
    int nread = results ? results->traces.count : 0;
    if (!results || !scoring_apply(arena, &scoring, &results, 1, diag) ||
        !conditions_find(&results, 1, SAME_DEVICE | SAME_ANCHORS, NULL, diag))
        return EXIT_FAILED;
    TraceList counted = results_counted(arena, results);
    bool ok = (rescores_in_place(traces_path, operands, nread, counted) ||
               destination_check(traces_path, traces_kind, diag)) &&
              destination_check(anchors_path, anchors_kind, diag) &&
              output_results(&output, results, diag) &&
              (!traces_path || save_traces(traces_path, counted, diag)) &&
              (!anchors_path || save_anchors(anchors_path, results, diag));
    return ok && results_summary(results).unscored == 0 ? EXIT_PASSED : EXIT_FAILED;
}

const Subcommand score_command = {"score", "score existing traces, without a GPU", score_main};

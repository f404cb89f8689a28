/* The readers of traces and of anchors. */
#include "einsum/support/files.h"
#include "runtime/results/anchors.h"
#include "runtime/results/summary.h"
#include "tests/suite/fixture.h"

typedef struct Reading {
    bool ok;
    TraceList traces;
    const char *log;
} Reading;

static Reading read_text(const Scratch *scratch, const char *text)
{
    Diag diag = {0};
    Reading reading = {0};
    reading.ok = traces_read(scratch->arena, scratch_write(scratch, "t.jsonl", text),
                             &reading.traces, &diag);
    reading.log = text_finish(&diag.log, scratch->arena);
    return reading;
}

static const char indented[] =
    "[\r\n {\r\n  'definition': 'g\\u00e9mm \\'x\\'',\r\n  'solution': 's',\r\n"
    "  'workload': {'uuid': 'a',\r\n   'axes': {'M': 16, 'N': 4096}},\r\n"
    "  'evaluation': {'status': 'PASSED', 'correctness': {'max_absolute_error': 'NaN', 'x': "
    "-Infinity},\r\n"
    "   'log': 'Clocks locked: yes\\n{[', 'environment': {'hardware': 'NVIDIA B200'},\r\n"
    "   'performance': {'latency_ms': 2.5e-1, 'reference_latency_ms': 1}}\r\n },\r\n"
    " {'definition': 'g', 'workload': {'uuid': 'b'}, 'solution': null, 'evaluation': "
    "null}\r\n]\r\n";

static void arrays_escapes_and_untried_workloads_are_read(void **state)
{
    const Scratch *scratch = *state;
    for (int marked = 0; marked < 2; marked++) {
        Reading r =
            read_text(scratch, arena_printf(scratch->arena, "%s%s", marked ? "\xEF\xBB\xBF" : "",
                                            quoted(scratch, indented)));
        assert_true(r.ok && r.traces.count == 2);
        const Trace *first = r.traces.items[0];
        assert_string_equal(first->definition, "g\xC3\xA9mm \"x\"");
        assert_string_equal(first->axes, "M=16 N=4096");
        assert_string_equal(first->device, "NVIDIA B200");
        assert_true(first->latency_ms == 0.25 && first->speedup == 4 && first->clocks_locked);
        assert_true(isnan(first->score) && isnan(first->t_sol_ms));
        assert_null(r.traces.items[1]->status);
    }
}

static void an_amended_trace_is_one_line_and_keeps_the_rest(void **state)
{
    const Scratch *scratch = *state;
    Reading r = read_text(scratch, quoted(scratch, indented));
    const Trace *trace = r.traces.items[0];
    static const char *const changes[] = {"{\"score\": 0.25, \"timer\": \"t\"}",
                                          "{\"score\": 0.5}"};
    for (int i = 0; i < COUNT_OF(changes); i++) {
        Text text = {0};
        trace_amend(&text, trace, "sol", changes[i]);
        const char *line = text_finish(&text, scratch->arena);
        assert_true(!strpbrk(line, "\r\n") && count_of(line, "score") == 1);
        trace = trace_parse(scratch->arena, (Slice){line, strlen(line)});
    }
    assert_true(trace->score == 0.5 && trace->latency_ms == 0.25);
    assert_string_equal(trace->timer, "t");
    assert_string_equal(
        json_get_string(json_get(trace_json(scratch->arena, trace), "evaluation"), "log", ""),
        "Clocks locked: yes\n{[");
}

static void a_file_cut_anywhere_loses_only_its_last_record(void **state)
{
    const Scratch *scratch = *state;
    const char *line =
        made_line(scratch, (Made){.ms = 1.5e-7, .log = "a\\\\b", .sol = "'x': [null, true, -1]"});
    for (int length = 1; length < (int)strlen(line) - 1; length++) {
        Reading r = read_text(scratch, arena_printf(scratch->arena, "%s%.*s", line, length, line));
        if (!r.ok || r.traces.count != 1)
            fail_msg("cut at %d: %s", length, r.log);
        assert_contains(r.log, "t.jsonl:2: the last record is cut off");
    }
}

static void a_fault_before_the_end_is_an_error(void **state)
{
    const Scratch *scratch = *state;
    const char *line = made_line(scratch, (Made){.ms = 1});
    static const char *const faults[][2] = {
        {"{'definition': 'p', 'wor", "t.jsonl:2: invalid JSON"},
        {"{'a': [1 2]}\n", "t.jsonl:2: invalid JSON"},
        {"{'a': 1,}\n", "t.jsonl:2:9: error: invalid JSON: no comma"},
        {"{'a': nul}\n", "t.jsonl:2: invalid JSON"},
        {"{'uuid': 'a', 'axes': {}}\n", "t.jsonl:2: this is no trace"},
        {"7\n", "t.jsonl:2: this is no trace"},
    };
    for (int i = 0; i < COUNT_OF(faults); i++) {
        Reading r = read_text(scratch, arena_printf(scratch->arena, "%s%s%s", line,
                                                    quoted(scratch, faults[i][0]), line));
        assert_false(r.ok);
        assert_contains(r.log, faults[i][1]);
    }
    char *deep = memset(ARENA_ARRAY(scratch->arena, char, 100001), '[', 100000);
    assert_false(read_text(scratch, deep).ok);
}

static void a_tree_gives_each_solution_all_workloads_seen(void **state)
{
    const Scratch *scratch = *state;
    TRACES(scratch, "set/traces/me/a.jsonl", {.uuid = "1", .status = "TIMEOUT"},
           {.uuid = "1", .ms = 1}, {.uuid = "2", .solution = "t", .ms = 2});
    write_quoted(scratch, "set/workloads/a.jsonl",
                 "{'definition': 'p', 'workload': {'uuid': '3'}, 'evaluation': null}");
    Diag diag = diag_to_stderr();
    const Results *results = results_read(scratch->arena, scratch_path(scratch, "set"), &diag);
    assert_true(results && results->ntasks == 2 && !results->declared);
    assert_string_equal(verdicts(scratch, "set"),
                        "p: PASSED MISSING MISSING\np: MISSING PASSED MISSING\n");
}

static const char metadata[] =
    "{'name': 'p', 'sol': {'baseline_latency_ms': 9, 'per_workload': ["
    "{'axes': {'N': 1, 'K': 8}, 'sol_ms': 0.5, 'baseline_latency_ms': 2},"
    "{'axes': {'N': 2, 'K': 8}, 'sol_ms': 1, 'baseline_latency_ms': 3}]}}";

static void anchors_of_any_form_have_one_digest(void **state)
{
    const Scratch *scratch = *state;
    Diag diag = diag_to_stderr();
    write_quoted(scratch, "set/L1/p/workload.jsonl",
                 "{'uuid': 'b', 'axes': {'N': 1}}\n{'uuid': 'a', 'axes': {'N': 2}}");
    const Anchors *file = anchors_read(
        scratch->arena, write_quoted(scratch, "set/L1/p/metadata.json", metadata), &diag);
    const Anchors *tree = anchors_read(scratch->arena, scratch_path(scratch, "set"), &diag);
    assert_true(file && tree);
    const Anchor *b = anchors_find(tree, "p", "b");
    assert_true(b && b->t_sol_ms == 0.5 && b->t_baseline_ms == 2);
    assert_null(anchors_find(tree, "q", "b"));
    assert_null(anchors_refuse(scratch->arena, tree, "NVIDIA B200"));
    assert_contains(anchors_refuse(scratch->arena, tree, "NVIDIA H200"), "are for 'NVIDIA B200'");
    assert_string_equal(file->digest, tree->digest);

    for (int changed = 0; changed < 2; changed++) {
        Text text = {0};
        anchor_print(&text, b, "NVIDIA B200");
        anchor_print(&text, &(Anchor){"p", "a", 1, .t_baseline_ms = 3 + changed}, "NVIDIA B200");
        const Anchors *own =
            anchors_read(scratch->arena,
                         scratch_write(scratch, "own", text_finish(&text, scratch->arena)), &diag);
        assert_int_equal(strcmp(own->digest, tree->digest) != 0, changed);
    }
}

static void wrong_anchors_are_refused(void **state)
{
#define ANCHOR(device, ms)                                                                         \
    "{'definition': 'p', 'uuid': 'a', 'device': '" device "', 't_sol_ms': " ms                     \
    ", 't_baseline_ms': 2}\n"
    const Scratch *scratch = *state;
    static const char *const faults[][2] = {
        {"", "there are no anchors"},
        {ANCHOR("A", "-1"), "must be a time"},
        {ANCHOR("A", "NaN"), "must be a time"},
        {ANCHOR("A", "1") ANCHOR("B", "1"), "for one device"},
        {ANCHOR("A", "1") ANCHOR("A", "1.5"), "two different anchors"},
        {"{'definition': 'p', 'uuid': 'a'}", "'device' is missing"},
        {metadata, "other axes than row 1"},
    };
    write_quoted(scratch, "workload.jsonl", "{'uuid': 'a', 'axes': {'N': 2}}");
    for (int i = 0; i < COUNT_OF(faults); i++) {
        Diag diag = {0};
        assert_null(
            anchors_read(scratch->arena, write_quoted(scratch, "anchors", faults[i][0]), &diag));
        assert_contains(text_finish(&diag.log, scratch->arena), faults[i][1]);
    }
}

static void spellings_of_numbers_and_statuses_are_read(void **state)
{
    const Scratch *scratch = *state;
    Reading r = read_text(
        scratch,
        quoted(scratch,
               "{'definition': 'd', 'workload': {'uuid': 'a', 'axes': {'M': 16.0, 'N': '8'}}, "
               "'evaluation':"
               " {'status': 'passed', 'performance': {'latency_ms': '2.5', 'reference_latency_ms': "
               "'5,0'}}}\n"
               "{'definition': 'd', 'workload': {'uuid': 'b'}, 'evaluation': {'status': 'OK'}}"));
    assert_true(r.ok && trace_passed(r.traces.items[0]) && !trace_passed(r.traces.items[1]));
    assert_string_equal(r.traces.items[0]->axes, "M=16 N=8");
    assert_true(r.traces.items[0]->latency_ms == 2.5 && isnan(r.traces.items[0]->reference_ms));
    assert_contains(r.log, "t.jsonl:2: the status 'OK' is unknown");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(arrays_escapes_and_untried_workloads_are_read),
        SCRATCH_TEST(an_amended_trace_is_one_line_and_keeps_the_rest),
        SCRATCH_TEST(a_file_cut_anywhere_loses_only_its_last_record),
        SCRATCH_TEST(spellings_of_numbers_and_statuses_are_read),
        SCRATCH_TEST(a_fault_before_the_end_is_an_error),
        SCRATCH_TEST(a_tree_gives_each_solution_all_workloads_seen),
        SCRATCH_TEST(anchors_of_any_form_have_one_digest),
        SCRATCH_TEST(wrong_anchors_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

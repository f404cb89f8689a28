/* What users stored with release 0.1.0 opens with the same figures. That release wrote all of data/
 * and printed all of expected/, so never make them anew: add files for a later release. The suite
 * was killed after three of its six workloads. */
#include <math.h>

#include "einsum/support/files.h"
#include "tests/report/pages.h"

#define DATA "tests/stored/data/"
#define EXPECTED "tests/stored/expected/"

/* Members may have been added since, and a reason is prose. */
static void assert_includes(const Json *now, const Json *then)
{
    if (then->kind == JSON_NULL || (then->key && strcmp(then->key, "reason") == 0))
        return;
    bool same =
        now && (json_is(then, JSON_REAL) ? json_is(now, JSON_REAL) : now->kind == then->kind);
    if (same && then->kind == JSON_STRING)
        same = strcmp(now->string, then->string) == 0;
    else if (same && then->kind == JSON_ARRAY)
        same = now->count == then->count;
    else if (same && then->kind != JSON_OBJECT)
        same = fabs(now->real - then->real) <= 1e-12 * fabs(then->real);
    if (!same) {
        fail_msg("%s:%d:%d has changed", then->span.source->path, span_line(then->span),
                 span_column(then->span));
        return;
    }
    JSON_EACH (item, then)
        assert_includes(item->key ? json_get(now, item->key) : &now->items[item - then->items],
                        item);
}

static void assert_prints(const Scratch *s, const char *output, const char *expected)
{
    Diag diag = diag_to_stderr();
    JsonStream now = {.source = source_from_text(s->arena, "output", output, strlen(output))};
    JsonStream then = {.source = source_read(s->arena, expected, &diag)};
    for (const Json *record; (record = json_next(s->arena, &then, &diag));)
        assert_includes(json_next(s->arena, &now, &diag), record);
    assert_null(json_next(s->arena, &now, &diag));
    assert_int_equal(diag_failures(&diag), 0);
}

static void assert_run(const Scratch *s, Run run, int code, const char *expected)
{
    if (run.code != code)
        fail_msg("exit %d, not %d:\n%s", run.code, code, run.errors);
    assert_prints(s, run.output, expected);
}

static const char right[] = DATA "solutions.jsonl", others[] = DATA "others.jsonl",
                  anchors[] = DATA "anchors.jsonl", spec[] = DATA "cpu.json",
                  problems[] = DATA "problems", solutions[] = DATA "solutions",
                  suite[] = DATA "suite";

static void traces_and_anchors_give_the_same_scores(void **state)
{
    const Scratch *s = *state;
    assert_run(s, SOLRUN(s, "score", others, "--json"), 0, EXPECTED "score.jsonl");
    assert_run(s, SOLRUN(s, "score", others, "--anchors", anchors, "--json"), 0,
               EXPECTED "anchored.jsonl");
    assert_run(s, SOLRUN(s, "score", right, "--problems", problems, "--hw", spec, "--json"), 0,
               EXPECTED "derived.jsonl");
    assert_run(s, SOLRUN(s, "score", suite, "--json"), 0, EXPECTED "suite.jsonl");
    assert_run(s, SOLRUN(s, "rank", right, others, "--anchors", anchors, "--json"), 0,
               EXPECTED "rank.jsonl");
    assert_run(s, SOLRUN(s, "compare", right, others, "--json"), 1, EXPECTED "compare.jsonl");
}

static void a_page_shows_the_same_figures(void **state)
{
    const Scratch *s = *state;
    const char *page = scratch_path(s, "page.html");
    assert_int_equal(SOLRUN(s, "report", right, others, "--hw", spec, "-o", page).code, 0);
    const char *html = read_text(s, page);
    char *figures = arena_strdup(s->arena, read_text(s, EXPECTED "page.txt"));
    while (*figures)
        assert_contains(html, arena_printf(s->arena, ">%s<", strsep(&figures, "\n")));
}

static void a_calibrated_spec_gives_the_same_bounds(void **state)
{
    assert_prints(*state, SOLARC(*state, problems, "--hw", spec, "--json", "--no-ops").output,
                  EXPECTED "bounds.jsonl");
}

/* The flag may be NULL. */
static ProcessResult resume_suite(const Scratch *s, const char *flag)
{
    const char *library = "tests/stored/preload/cpu_name.c";
    const char *compile[] = {
        "cc", "-shared", "-fPIC", library, "-ldl", "-o", scratch_path(s, "cpu_name.so"), NULL};
    assert_true(process_run(s->arena, &(Command){.argv = compile}).ok);
    scratch_write(s, "suite/traces.jsonl", read_text(s, DATA "suite/traces.jsonl"));
    scratch_write(s, "suite/cohort.jsonl", read_text(s, DATA "suite/cohort.jsonl"));

    /* LD_PRELOAD cannot name a path with a space. */
    const char *environment[] = {arena_printf(s->arena, "LD_LIBRARY_PATH=%s", s->folder),
                                 "LD_PRELOAD=cpu_name.so", "ASAN_OPTIONS=verify_asan_link_order=0",
                                 NULL};
    const char *program = SOL_BIN "/solrun";
    const char *argv[] = {program,
                          "suite",
                          problems,
                          "--solutions",
                          solutions,
                          "--device=cpu",
                          "--iterations=12",
                          "--warmup=1",
                          "-o",
                          scratch_path(s, "suite"),
                          flag,
                          NULL};
    ProcessResult run = process_run(s->arena, &(Command){.argv = argv, .environment = environment});
    if (!run.ok)
        fail_msg("%s%s", run.output, run.errors);
    assert_contains(run.output, "6 passed, 0 failed, 0 missing");
    return run;
}

static void a_suite_is_run_again_under_the_sound_rule_and_loses_nothing(void **state)
{
    const Scratch *s = *state;
    ProcessResult run = resume_suite(s, NULL);
    assert_contains(run.errors, "3 of them were judged by --rule benchmark");
    assert_string_equal(read_text(s, scratch_path(s, "suite/superseded.jsonl")),
                        read_text(s, DATA "suite/traces.jsonl"));
    assert_int_equal(occurrences(read_text(s, scratch_path(s, "suite/traces.jsonl")), "sound rule"),
                     6);
}

static void a_suite_resumes_where_it_was_killed(void **state)
{
    const Scratch *s = *state;
    resume_suite(s, "--rule=benchmark");
    const char *before = read_text(s, DATA "suite/traces.jsonl");
    const char *after = read_text(s, scratch_path(s, "suite/traces.jsonl"));
    assert_int_equal(occurrences(after, "\n"), 6);
    assert_int_equal(strncmp(after, before, strlen(before)), 0);
    assert_false(path_is_file(scratch_path(s, "suite/superseded.jsonl")));
    assert_false(path_is_file(scratch_path(s, "suite/logs/add.log")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(traces_and_anchors_give_the_same_scores),
        SCRATCH_TEST(a_page_shows_the_same_figures),
        SCRATCH_TEST(a_calibrated_spec_gives_the_same_bounds),
        SCRATCH_TEST(a_suite_resumes_where_it_was_killed),
        SCRATCH_TEST(a_suite_is_run_again_under_the_sound_rule_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

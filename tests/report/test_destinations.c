/* Each option that writes a file: what it refuses to replace, and what it keeps. */
#include <sys/stat.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "tests/report/pages.h"

#define QUICK "--device=cpu", "--iterations=2", "--warmup=1"

static const char input[] = "it is an input", other_kind[] = "it is not ";

static const char *write_problem(const Scratch *s)
{
    scratch_write(s, "tree/p/workload.jsonl", "{\"axes\": {\"N\": 8}}\n");
    scratch_write(s, "tree/p/problem.ein",
                  "kernel p { dim N; input X: f32[N]; output Y: f32[N]; Y[i] = X[i]; }");
    return scratch_path(s, "tree/p");
}

static const char *write_traces(const Scratch *s, const char *name)
{
    return write_made_up(s, name, (MadeUp){.slowness = 2}, 2);
}

/* Makes the run, which must fail for that cause and leave the file as it was. */
#define REFUSED(s, path, cause, run)                                                               \
    do {                                                                                           \
        const char *before = read_text(s, path);                                                   \
        __typeof__(run) result = (run);                                                            \
        assert_contains(result.errors, cause);                                                     \
        assert_int_equal(result.code, 1);                                                          \
        assert_string_equal(result.output, "");                                                    \
        assert_string_equal(read_text(s, path), before);                                           \
    } while (0)

/* Makes the run twice, through a link whose target is at first not there, and then private. */
#define KEEPS_LINK_AND_MODE(s, path, run)                                                          \
    do {                                                                                           \
        struct stat status;                                                                        \
        assert_int_equal(symlink(arena_printf((s)->arena, "%s.target", path), path), 0);           \
        assert_int_equal((run).code, 0);                                                           \
        assert_int_equal(chmod(path, 0600), 0);                                                    \
        assert_int_equal((run).code, 0);                                                           \
        assert_true(lstat(path, &status) == 0 && S_ISLNK(status.st_mode));                         \
        assert_true(stat(path, &status) == 0 && status.st_size > 0);                               \
        assert_int_equal(status.st_mode & 0777, 0600);                                             \
    } while (0)

static void solarc_replaces_only_its_pages_and_graphs(void **state)
{
    const Scratch *s = *state;
    const char *problem = write_problem(s), *ein = scratch_path(s, "tree/p/problem.ein");
    REFUSED(s, ein, other_kind, SOLARC(s, "--html", ein, "problems/gemm"));
    const char *site = scratch_write(s, "index.html", "<!DOCTYPE html>\n<body>mine");
    REFUSED(s, site, other_kind, SOLARC(s, problem, "--html", site));
    const char *const pictures[] = {"a.dot", "a.svg", "a.png", "a.pdf"};
    for (int i = 0; i < COUNT_OF(pictures); i++) {
        const char *mine = scratch_write(s, pictures[i], "digraph { a -> b }");
        REFUSED(s, mine, other_kind, SOLARC(s, problem, "--dot", "-o", mine));
    }
    const char *page = scratch_path(s, "page.html"), *graph = scratch_path(s, "graph.dot");
    KEEPS_LINK_AND_MODE(s, page, SOLARC(s, problem, "--html", page));
    KEEPS_LINK_AND_MODE(s, graph, SOLARC(s, problem, "--dot", "-o", graph));
    assert_contains(SOLARC(s, problem, "--html", "/dev/stdout").output, "</html>");
}

static void a_run_replaces_only_traces_that_it_does_not_read(void **state)
{
    const Scratch *s = *state;
    const char *problem = write_problem(s), *traces = scratch_path(s, "traces");
    const char *solution = scratch_write(s, "k.c",
                                         "#include \"k.h\"\nvoid run(float *x, float *y, long n)"
                                         "{ while (n--) y[n] = x[n]; }");
    const char *header = scratch_write(s, "k.h", "/* Included. */\n");
    const char *alias = scratch_path(s, "alias");
    assert_int_equal(link(solution, alias), 0);
    const char *const kept[] = {
        solution,
        alias,
        header,
        scratch_path(s, "tree/p/workload.jsonl"),
        scratch_path(s, "tree/p/problem.ein"),
        scratch_write(s, "other.jsonl",
                      "{\"definition\": \"p\", \"workload\": {}, \"evaluation\": null}\n")};
    for (int i = 0; i < COUNT_OF(kept); i++)
        REFUSED(s, kept[i], "will not replace",
                SOLRUN(s, problem, "--solution", solution, QUICK, "-o", kept[i]));
    KEEPS_LINK_AND_MODE(s, traces, SOLRUN(s, problem, "--solution", solution, QUICK, "-o", traces));
    REFUSED(s, traces, input,
            SOLRUN(s, problem, "--solution", solution, QUICK, "--workload", traces, "-o", traces));
}

static void report_and_score_keep_the_traces(void **state)
{
    const Scratch *s = *state;
    const char *traces = write_traces(s, "traces"), *other = write_traces(s, "other");
    REFUSED(s, traces, input, SOLRUN(s, "report", traces, "-o", traces));
    REFUSED(s, other, other_kind, SOLRUN(s, "report", traces, "-o", other));
    REFUSED(s, traces, input, SOLRUN(s, "score", traces, "--save-anchors", traces));
    REFUSED(s, other, other_kind, SOLRUN(s, "score", traces, "--save-anchors", other));
    REFUSED(s, other, input, SOLRUN(s, "score", traces, "--baseline", other, "-o", other));

    const char *page = scratch_path(s, "page"), *scored = scratch_path(s, "scored");
    const char *anchors = scratch_path(s, "anchors"), *both = scratch_path(s, "both");
    KEEPS_LINK_AND_MODE(s, page, SOLRUN(s, "report", traces, "-o", page));
    KEEPS_LINK_AND_MODE(s, scored, SOLRUN(s, "score", traces, "-o", scored));
    KEEPS_LINK_AND_MODE(s, anchors, SOLRUN(s, "score", traces, "--save-anchors", anchors));
    REFUSED(s, anchors, other_kind, SOLRUN(s, "score", traces, "-o", anchors));
    REFUSED(s, anchors, input,
            SOLRUN(s, "score", traces, "--anchors", anchors, "--save-anchors", anchors));
    assert_int_equal(SOLRUN(s, "score", traces, "-o", both, "--save-anchors", both).code, 1);
    assert_string_equal(read_text(s, both), read_text(s, scored));
}

static void scoring_in_place_must_save_every_record(void **state)
{
    const Scratch *s = *state;
    Text text = {0};
    put_made_up(&text, (MadeUp){.device = "A", .m = 1, .slowness = 2});
    put_made_up(&text, (MadeUp){.device = "B", .m = 2, .slowness = 2});
    const char *mixed = scratch_write(s, "mixed", text_finish(&text, s->arena));
    REFUSED(s, mixed, input, SOLRUN(s, "score", mixed, "--only-device=A", "-o", mixed));
    const char *once = write_traces(s, "once");
    const char *twice = scratch_write(
        s, "twice", arena_printf(s->arena, "%s%s", read_text(s, once), read_text(s, once)));
    REFUSED(s, twice, input, SOLRUN(s, "score", twice, "-o", twice));
    assert_int_equal(SOLRUN(s, "score", once, "-o", once).code, 0);
    assert_int_equal(occurrences(read_text(s, once), "\n"), 2);
}

static void calibrate_keeps_its_spec_and_other_files(void **state)
{
    const Scratch *s = *state;
    const char *traces = write_traces(s, "traces"), *spec = scratch_path(s, "spec.json");
    REFUSED(s, traces, other_kind, SOLRUN(s, "calibrate", "--device=cpu", "-o", traces));
    KEEPS_LINK_AND_MODE(s, spec, SOLRUN(s, "calibrate", "--device=cpu", "-o", spec));
    REFUSED(s, spec, input, SOLRUN(s, "calibrate", "--device=cpu", "--hw", spec, "-o", spec));
}

static void a_suite_keeps_the_files_of_other_tools(void **state)
{
    const Scratch *s = *state;
    write_problem(s);
    const char *tree = scratch_path(s, "tree"), *ours = scratch_path(s, "ours");
    const char *theirs = scratch_path(s, "theirs");
    assert_int_equal(SOLRUN(s, "suite", tree, QUICK, "-o", ours).code, 0);
    const char *const names[] = {"summary.json", "cohort.jsonl", "logs/p.log", "slurm/shard.sh"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const char *file = scratch_write(s, path_join(s->arena, "theirs", names[i]), "[1]\n");
        if (i != 3)
            REFUSED(s, file, other_kind, SOLRUN(s, "suite", tree, QUICK, "-o", theirs));
        if (i != 2)
            REFUSED(s, file, other_kind,
                    SOLRUN(s, "suite", tree, "--slurm=2", "--dry-run", "-o", theirs));
        if (i < 2)
            REFUSED(s, file, other_kind, SOLRUN(s, "merge", ours, "-o", theirs));
        unlink(file);
    }
    const char *cohort = scratch_path(s, "ours/cohort.jsonl");
    REFUSED(s, cohort, input, SOLRUN(s, "merge", ours, "-o", ours));
    const char *traces = scratch_path(s, "theirs/traces.jsonl");
    KEEPS_LINK_AND_MODE(s, traces, SOLRUN(s, "merge", ours, "-o", theirs));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(solarc_replaces_only_its_pages_and_graphs),
        SCRATCH_TEST(a_run_replaces_only_traces_that_it_does_not_read),
        SCRATCH_TEST(report_and_score_keep_the_traces),
        SCRATCH_TEST(scoring_in_place_must_save_every_record),
        SCRATCH_TEST(calibrate_keeps_its_spec_and_other_files),
        SCRATCH_TEST(a_suite_keeps_the_files_of_other_tools),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* solrun score, rank and compare, on traces made to order. */
#include "runtime/results/compare.h"
#include "runtime/results/score.h"
#include "tests/suite/fixture.h"

/* Each problem has the one workload "w", with T_SOL = 1 and T_b = 3. */
static const char *write_anchors(const Scratch *scratch)
{
    Text text = {0};
    for (const char *name = "abcd"; *name; name++)
        text_printf(&text,
                    "{'definition': '%c', 'uuid': 'w', 'device': 'NVIDIA B200', 't_sol_ms': 1, "
                    "'t_baseline_ms': 3}\n",
                    *name);
    return write_quoted(scratch, "anchors.jsonl", text_finish(&text, scratch->arena));
}

/* Each moves 8 MB. */
static const char *write_problems(const Scratch *scratch)
{
    Arena *arena = scratch->arena;
    for (const char *name = "abcd"; *name; name++) {
        scratch_write(scratch, arena_printf(arena, "problems/%c/problem.ein", *name),
                      arena_printf(arena,
                                   "kernel %c { dim N; input X: f32[N * 1000000]; output Y: f32[N "
                                   "* 1000000]; Y[i] = 2 * X[i]; }",
                                   *name));
        write_quoted(scratch, arena_printf(arena, "problems/%c/workload.jsonl", *name),
                     "{'uuid': 'w', 'axes': {'N': 1}}");
    }
    return scratch_path(scratch, "problems");
}

static void faster_equal_wrong_and_missing_give_a_quarter(void **state)
{
    const char *traces = TRACES(*state, "t", {"a", .ms = 2}, {"b", .ms = 3},
                                {"c", .status = "INCORRECT_NUMERICAL"}, {"extra", .ms = 1});
    Run run = SOLRUN(*state, "score", traces, "--anchors", write_anchors(*state), "--problems",
                     write_problems(*state), "--json");
    assert_exit(&run, 0, "are for no workload of the cohort");
    static const struct {
        const char *key;
        double value;
    } expected[] = {{"fast_1", 0.25},
                    {"fast_0", 0.5},
                    {"fast_0.8", 0.5},
                    {"fast_1.5", 0},
                    {"score", (2 / 3.0 + 0.5) / 4},
                    {"problems", 4},
                    {"built", 3},
                    {"ran", 3},
                    {"correct", 2},
                    {"untried", 1},
                    {"failed", 1},
                    {"missing", 1}};
    for (int i = 0; i < COUNT_OF(expected); i++)
        assert_close(summary_real(&run, expected[i].key), expected[i].value);
    assert_string_equal(trace_string(&run, 6, "status"), "MISSING");
}

static void a_problem_weighs_the_same_however_many_workloads_it_has(void **state)
{
    const char *traces = TRACES(
        *state, "t", {"a", "1", .ms = 1, .sol = "'score': 1"}, {"a", "2", .status = "TIMEOUT"},
        {"a", "3", .ms = 1, .sol = "'score': null, 'no_score': 'no bound'"},
        {"b", .ms = 1, .sol = "'score': 0.5"}, {"c", .status = "COMPILE_ERROR"});
    Run run = SOLRUN(*state, "score", traces, "--json");
    assert_int_equal(run.code, 1);
    assert_close(summary_real(&run, "score"), (1 / 3.0 + 0.5) / 3);
    assert_true(summary_real(&run, "unscored") == 1 && summary_real(&run, "built") == 2 &&
                summary_real(&run, "ran") == 1);
    assert_null(trace_get(&run, 2, "score"));
    assert_string_equal(trace_string(&run, 2, "reason"), "no bound");
}

static void anchors_hold_for_their_device_and_widen_the_cohort(void **state)
{
    const char *anchors = write_anchors(*state);
    Run run = SOLRUN(*state, "score", TRACES(*state, "t", {"a", .ms = 2, .device = "NVIDIA H200"}),
                     "--anchors", anchors, "--json");
    assert_true(run.code == 1 && isnan(summary_real(&run, "score")));
    assert_contains(trace_string(&run, 0, "reason"),
                    "the anchors are for 'NVIDIA B200', but the time is from 'NVIDIA H200'");

    run = SOLRUN(*state, "score", TRACES(*state, "t", {"a", "other", .ms = 2}, {"b", .ms = 0.5}),
                 "--anchors", anchors, "--json");
    assert_string_equal(trace_string(&run, 0, "reason"), "the anchors lack this workload");
    assert_string_equal(trace_string(&run, 1, "status"), "MISSING");
    assert_true(trace_real(&run, 3, "score") == 1 && summary_real(&run, "below_bound") == 1);
}

/* The reason, or "" for a score, or the flag of a score whose clock is unknown. */
static const char *anchored(const Scratch *scratch, const char *anchors, Made made)
{
    made.ms = 2;
    const char *scored = scratch_path(scratch, "scored");
    Run run = SOLRUN(scratch, "score", write_made(scratch, "t", &made, 1), "--anchors", anchors,
                     "-o", scored, "--json");
    if (!trace_get(&run, 0, "score"))
        return trace_string(&run, 0, "reason");
    assert_close(trace_real(&run, 0, "score"), 2 / 3.0);
    SOLRUN(scratch, "score", scored, "-o", scored);
    return strstr(SOLRUN(scratch, "score", scored).output, "anchor_clock_unknown") ? "unknown" : "";
}

static void queued_and_eager_times_give_no_common_score(void **state)
{
    const char *traces = TRACES(*state, "t", {"a", .ms = 1, .sol = "'protocol': 'cupti'"},
                                {"b", .ms = 1, .sol = "'protocol': 'cupti, queued'"});
    Run run = SOLRUN(*state, "score", traces);
    assert_exit(&run, 1, "timings cannot be mixed");
}

static void anchors_hold_for_their_axes_clock_and_timing(void **state)
{
    write_quoted(*state, "set/workload.jsonl", "{'uuid': 'w', 'axes': {'N': 1}}");
    const char *published = write_quoted(
        *state, "set/metadata.json",
        "{'name': 'p', 'sol': {'per_workload': [{'axes': {'K': 64, 'N': 1}, 'sol_ms': 1, "
        "'baseline_latency_ms': 3}]}}");
    static const struct {
        Made made;
        const char *result;
    } cases[] = {
        {{.log = "Clocks locked: yes"}, ""},
        {{.sol = "'clock_mhz': 1965, 'clocks': {'sm_mhz': 1490, 'sm_max_mhz': 1500}"}, ""},
        {{.sol = "'clocks': {'sm_max_mhz': 1300, 'locked_mhz': 1500}"}, ""},
        {{.sol = "'clocks': {'sm_max_mhz': 1965, 'locked_mhz': null}"},
         "the anchors are for 1500 MHz, but the time is from 1965 MHz"},
        {{.solution = "unlocked"}, "unknown"},
        {{.axes = "'N': 1, 'K': 64", .log = "Clocks locked: yes"}, ""},
        {{.axes = "'N': 11"}, "the anchor is not for N=11"},
        {{.axes = "'N': 1, 'K': 6"}, "the anchor is not for K=6"},
        {{.sol = "'protocol': 'cupti, queued'"},
         "the anchors are for eager timing, but the time is queued"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(anchored(*state, published, cases[i].made), cases[i].result);

    Made made = {.axes = "'N': 1, 'K': 8",
                 .ms = 2,
                 .sol = "'t_sol_ms': 1, 't_baseline_ms': 3, 'protocol': 'cupti, queued', 'clocks': "
                        "{'sm_max_mhz': 1965}"};
    const char *saved = scratch_path(*state, "saved");
    SOLRUN(*state, "score", write_made(*state, "first", &made, 1), "--save-anchors", saved);
    assert_string_equal(anchored(*state, saved, made), "");
    made.axes = "'N': 1";
    assert_string_equal(anchored(*state, saved, made), "the anchor is for K=8");
    made.sol = "'protocol': 'cupti, queued', 'clocks': {'locked_mhz': 1500}";
    assert_contains(anchored(*state, saved, made), "are for 1965 MHz");
    made.sol = NULL;
    assert_contains(anchored(*state, saved, made), "are for queued timing");
}

static void bounds_are_derived_for_the_device_of_the_trace(void **state)
{
    const char *problems = write_problems(*state);
    const char *traces = TRACES(
        *state, "t", {"a", .device = "NVIDIA H100 80GB HBM3", .ms = 0.01, .reference_ms = 0.01});
    Run run = SOLRUN(*state, "score", traces, "--problems", problems, "--only-solved", "--json");
    assert_close(trace_real(&run, 0, "t_sol_ms"), 8 / 3350.0);
    assert_true(summary_real(&run, "score") == 0.5);
    assert_string_equal(trace_string(&run, 0, "baseline"), "reference");

    run = SOLRUN(*state, "score", traces, "--problems", problems, "--hw=b200", "--json");
    assert_contains(trace_string(&run, 0, "reason"), "the spec 'b200' is not for 'NVIDIA H100");

    static const char *const cases[][2] = {{"NVIDIA H100 80GB HBM3", NULL},
                                           {"NVIDIA B200", "another device"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *baseline = TRACES(*state, "b", {"a", .device = cases[i][0], .ms = 0.04},
                                      {"a", .solution = "t", .device = cases[i][0], .ms = 0.02});
        run = SOLRUN(*state, "score", traces, "--problems", problems, "--baseline", baseline,
                     "--json");
        if (cases[i][1])
            assert_contains(trace_string(&run, 0, "reason"), cases[i][1]);
        else
            assert_true(trace_real(&run, 0, "t_baseline_ms") == 0.02);
    }
}

static void a_clock_that_was_not_locked_counts_as_the_highest(void **state)
{
    const char *problem = scratch_write(
        *state, "mm/problem.ein",
        "kernel p { dim N; input A: bf16[4096, 4096]; input B: bf16[4096, 4096]; "
        "output C: bf16[4096, 4096]; C[m, n] = sum(A[m, k] * B[k, n] for k in 4096); }");
    write_quoted(*state, "mm/workload.jsonl", "{'uuid': 'w', 'axes': {'N': 1}}");
    Run locked =
        SOLRUN(*state, "score", TRACES(*state, "t", {.ms = 1, .log = "Clocks locked: yes"}),
               "--problems", problem, "--json");
    Run loose =
        SOLRUN(*state, "score", TRACES(*state, "t", {.ms = 1}), "--problems", problem, "--json");
    assert_float_equal(trace_real(&locked, 0, "t_sol_ms"), 0.075573, 1e-6);
    assert_true(trace_real(&loose, 0, "t_sol_ms") < 0.9 * 0.075573);
    assert_contains(trace_string(&loose, 0, "reason"), "give --baseline");
}

static void writes_may_stay_in_l2_after_a_clean_flush(void **state)
{
    const char *traces = TRACES(*state, "t",
                                {"a", .device = "NVIDIA H100 80GB HBM3", .ms = 1,
                                 .sol = "'protocol': 'cupti, clean flush'"});
    Run run = SOLRUN(*state, "score", traces, "--problems", write_problems(*state), "--json");
    assert_close(trace_real(&run, 0, "t_sol_ms"), 4 / 3350.0);
}

static void traces_of_two_devices_are_scored_one_at_a_time(void **state)
{
    const char *traces = TRACES(*state, "t", {"a", .ms = 3},
                                {"a", .ms = 1, .device = "NVIDIA H200"}, {"b", .ms = 3});
    const char *anchors = write_anchors(*state);
    Run run = SOLRUN(*state, "score", traces, "--anchors", anchors);
    assert_exit(&run, 1, "devices cannot be mixed");
    run = SOLRUN(*state, "score", traces, "--anchors", anchors, "--only-device=NVIDIA B200",
                 "--json");
    assert_true(run.code == 0 && summary_real(&run, "score") == 0.5);
    run = SOLRUN(*state, "score", traces, "--only-device=B200");
    assert_exit(&run, 1, "is from 'B200'");
}

static void saved_traces_and_anchors_give_the_same_scores(void **state)
{
    const char *traces = TRACES(*state, "t", {"a", .ms = 0.001, .reference_ms = 0.02},
                                {"b", .ms = 0.01, .reference_ms = 0.02});
    const char *anchors = scratch_path(*state, "saved");
    Run first = SOLRUN(*state, "score", traces, "--problems", write_problems(*state),
                       "--only-solved", "-o", traces, "--save-anchors", anchors, "--json");
    Run again = SOLRUN(*state, "score", traces, "--json");
    Run anchored = SOLRUN(*state, "score", traces, "--anchors", anchors, "--json");
    assert_true(summary_real(&first, "score") > 0.8);
    assert_true(summary_real(&again, "score") == summary_real(&first, "score"));
    assert_true(summary_real(&anchored, "score") == summary_real(&first, "score"));
    assert_int_equal(count_of(scratch_read(*state, "t"), "below_bound"), 1);
}

static void names_stay_text_in_csv_and_on_the_terminal(void **state)
{
    const char *traces = TRACES(*state, "t", {"=cmd(),\\'x", .solution = "\\u001b[2J", .ms = 1});
    assert_contains(SOLRUN(*state, "score", traces, "--csv").output,
                    "\n\"'=cmd(),\"\"x\",?[2J,w,N=1,PASSED,1.0,");
    assert_null(strchr(SOLRUN(*state, "score", traces, "--each").output, '\033'));
    assert_null(strchr(SOLRUN(*state, "rank", traces, "--by-solution").output, '\033'));
}

static void leaving_out_a_problem_does_not_help_a_rank(void **state)
{
    const char *few = TRACES(*state, "few", {"a", .ms = 1});
    const char *all =
        TRACES(*state, "all", {"b", .ms = 2}, {"a", .ms = 2}, {"a", .solution = "worse", .ms = 9});
    const char *same = TRACES(*state, "same", {"b", .ms = 1});
    Run run = SOLRUN(*state, "rank", few, all, same, "--anchors", write_anchors(*state), "--json");
    assert_string_equal(trace_string(&run, 0, "name"), all);
    assert_close(trace_real(&run, 0, "score"), 2 / 3.0);
    assert_true(trace_real(&run, 1, "score") == 0.5 && trace_real(&run, 1, "missing") == 1);
    assert_true(trace_real(&run, 1, "rank") == 2 && trace_real(&run, 2, "rank") == 2);

    run = SOLRUN(*state, "rank", all, "--by-solution", "--anchors", write_anchors(*state), "--csv");
    assert_contains(run.output, "rank,name,cohort,problems,");
    assert_contains(run.output, "\n2,worse,seen,2,");
}

static void rank_refuses_to_mix(void **state)
{
#define SCORED "'score': 0.5, 'hardware': 'b200', "
    const char *first = TRACES(
        *state, "a",
        {.ms = 1, .sol = SCORED "'protocol': 'x', 't_sol_ms': 0.5, 'baseline': 'reference'"});
    static const struct {
        Made made;
        const char *message;
    } others[] = {
        {{.ms = 1, .device = "NVIDIA H200", .sol = "'protocol': 'x'"}, "devices cannot be mixed"},
        {{.ms = 1, .sol = "'protocol': 'y'"}, "protocols cannot be mixed"},
        {{.ms = 1}, "protocols cannot be mixed"},
        {{.ms = 1, .sol = "'protocol': 'x', 'anchors': '12ab'"}, "anchors cannot be mixed"},
        {{.ms = 1, .sol = SCORED "'protocol': 'x', 'baseline': 'compile'"},
         "baselines cannot be mixed"},
        {{.ms = 1, .sol = SCORED "'protocol': 'x', 't_sol_ms': 0.9"}, "bounds cannot be mixed"},
    };
    for (int i = 0; i < COUNT_OF(others); i++) {
        Run run = SOLRUN(*state, "rank", first, write_made(*state, "b", &others[i].made, 1));
        assert_exit(&run, 1, others[i].message);
        assert_string_equal(run.output, "");
    }
}

/* The ranks of the sign test's tables. */
static void the_interval_of_a_median_follows_the_binomial(void **state)
{
    (void)state;
    static const int cases[][3] = {{5, 0, 0},    {6, 1, 6},     {10, 2, 9},
                                   {50, 18, 33}, {100, 40, 61}, {2000, 956, 1045}};
    static double samples[2000];
    for (int c = 0; c < COUNT_OF(cases); c++) {
        double low = 0, high = 0;
        for (int i = 0; i < cases[c][0]; i++)
            samples[i] = cases[c][0] - i;
        assert_int_equal(median_interval(samples, cases[c][0], 0.95, &low, &high),
                         cases[c][1] != 0);
        assert_int_equal(low, cases[c][1]);
        assert_int_equal(high, cases[c][2]);
    }
}

/* Eleven samples, evenly within a share of ms either way. */
static Made sampled(const Scratch *scratch, const char *uuid, double ms, double spread)
{
    Text text = {0};
    for (int i = -5; i <= 5; i++)
        text_printf(&text, "%s%g", i == -5 ? "'samples_ms': [" : ", ", ms * (1 + spread * i / 5));
    text_putc(&text, ']');
    return (Made){.uuid = uuid, .ms = ms, .sol = text_finish(&text, scratch->arena)};
}

static void compare_tells_change_from_noise(void **state)
{
    const Scratch *s = *state;
    const char *a = TRACES(s, "a", sampled(s, "faster", 1, 0.01), sampled(s, "noisy", 1, 0.2),
                           sampled(s, "slight", 1, 0), {.uuid = "fixed", .status = "TIMEOUT"},
                           {.uuid = "bare", .ms = 1});
    const char *b = TRACES(s, "b", sampled(s, "faster", 0.9, 0.01), sampled(s, "noisy", 1.1, 0.2),
                           sampled(s, "slight", 1.01, 0), {.uuid = "fixed", .ms = 1},
                           {.uuid = "bare", .ms = 0.5}, {.uuid = "new", .ms = 1});
    Run forth = SOLRUN(s, "compare", a, b, "--json"), back = SOLRUN(s, "compare", b, a, "--json");
    static const char *const changes[][2] = {{"faster", "slower"},
                                             {"within noise", "within noise"},
                                             {"within noise", "within noise"},
                                             {"fixed", "broken"},
                                             {"faster", "slower"},
                                             {"new", "broken"}};
    for (int i = 0; i < COUNT_OF(changes); i++) {
        assert_string_equal(trace_string(&forth, i, "change"), changes[i][0]);
        assert_string_equal(trace_string(&back, i, "change"), changes[i][1]);
    }
    assert_true(forth.code == 0 && back.code == 1);
    assert_close(trace_real(&forth, 1, "ratio_low"), 1.1 * 0.84 / 1.16);
    assert_null(trace_get(&forth, 4, "ratio_low"));
    assert_int_equal(SOLRUN(s, "compare", a, b, "--threshold=0.5%").code, 1);

    Run run = SOLRUN(s, "compare", a, TRACES(s, "c", {.ms = 1, .device = "other"}));
    assert_exit(&run, 1, "devices cannot be mixed");
    run = SOLRUN(s, "compare", a, b, "--confidence=100");
    assert_exit(&run, 2, "a percentage");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(faster_equal_wrong_and_missing_give_a_quarter),
        SCRATCH_TEST(a_problem_weighs_the_same_however_many_workloads_it_has),
        SCRATCH_TEST(anchors_hold_for_their_device_and_widen_the_cohort),
        SCRATCH_TEST(anchors_hold_for_their_axes_clock_and_timing),
        SCRATCH_TEST(queued_and_eager_times_give_no_common_score),
        SCRATCH_TEST(bounds_are_derived_for_the_device_of_the_trace),
        SCRATCH_TEST(a_clock_that_was_not_locked_counts_as_the_highest),
        SCRATCH_TEST(writes_may_stay_in_l2_after_a_clean_flush),
        SCRATCH_TEST(traces_of_two_devices_are_scored_one_at_a_time),
        SCRATCH_TEST(saved_traces_and_anchors_give_the_same_scores),
        SCRATCH_TEST(names_stay_text_in_csv_and_on_the_terminal),
        SCRATCH_TEST(leaving_out_a_problem_does_not_help_a_rank),
        SCRATCH_TEST(rank_refuses_to_mix),
        cmocka_unit_test(the_interval_of_a_median_follows_the_binomial),
        SCRATCH_TEST(compare_tells_change_from_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

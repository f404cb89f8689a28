/* solarc as a user runs it, from a folder far from the sources. */
#include <stdlib.h>
#include <string.h>

#include "einsum/support/json.h"
#include "einsum/support/process.h"
#include "tests/solar/fixture.h"

static const char gemm[] = "kernel gemm {\n dim M, N, K;\n"
                           " input A: bf16[M, K]; input B: bf16[N, K]; output C: bf16[M, N];\n"
                           " C[m, n] = sum(A[m, k] * B[n, k] for k in K);\n}\n";
static const char embedding[] =
    "kernel embedding { dim T, V; input id: i64[T] in V; input E: bf16[V, 64];"
    " output Y: bf16[T, 64]; Y[t, d] = E[id[t], d]; }";

/* Takes arguments parted by spaces. */
static ProcessResult solarc(Fixture *f, int status, const char *arguments)
{
    const char **argv = NULL;
    int argc = 0;
    ARENA_PUSH(f->arena, argv, argc, SOL_BIN "/solarc");
    char *rest = *arguments ? arena_strdup(f->arena, arguments) : NULL;
    for (const char *word; (word = strsep(&rest, " "));)
        ARENA_PUSH(f->arena, argv, argc, word);
    ARENA_PUSH(f->arena, argv, argc, NULL);
    write_quoted(f, "gemm.ein", gemm);
    write_quoted(f, "embedding.ein", embedding);
    ProcessResult result = process_run(f->arena, &(Command){.argv = argv, .folder = f->folder});
    if (result.end != PROCESS_EXITED || result.code != status)
        fail_msg("solarc %s %s:\n%s", arguments, result.summary, result.errors);
    return result;
}

static const Json *bound(Fixture *f, const char *arguments)
{
    const char *line = solarc(f, 0, arena_printf(f->arena, "--json %s", arguments)).output;
    return MUST(
        json_parse(f->arena, source_from_text(f->arena, "stdout", line, strlen(line)), &f->diag));
}

static int64_t bytes_read(const Json *result)
{
    return json_get_integer(json_get(result, "bytes"), "read", -1);
}

static int count_lines(const char *text)
{
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

static void test_json_contract(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "w", "{'uuid': 'a', 'axes': {'M': 4096, 'N': 4096, 'K': 4096}}");
    assert_contains(
        solarc(f, 0, "gemm.ein --workload w --json").output,
        quoted(f, "{'format': 1, 'problem': 'gemm', 'workload': {'uuid': 'a', 'axes': {'M': 4096, "
                  "'N': 4096, 'K': 4096}}, 'hardware': 'b200', 'basis': 'exact', "
                  "'flops': {'contraction': 137438953472, 'vector': 0, 'special': 0}, 'bytes': "
                  "{'read': 67108864, 'written': 33554432, 'unfused': 100663296}, "));
    const Json *result = bound(f, "gemm.ein --workload w");
    assert_near(json_get_real(result, "t_compute_ms", 0), 0.075573, 1e-5);
    assert_near(json_get_real(result, "t_memory_ms", 0), 0.013121, 2e-5);
    assert_near(json_get_real(result, "t_sol_ms", 0), 0.075573, 1e-5);
    assert_string_equal(json_get_string(result, "bound_by", ""), "compute");
    assert_int_equal(json_get_integer(json_begin(json_get(result, "ops")), "line", 0), 4);
    assert_int_equal(MUST(json_get(result, "tensors"))->count, 3);
    assert_null(json_get(bound(f, "gemm.ein --workload w --no-ops"), "ops"));
}

static void test_counts_do_not_overflow(void **state)
{
    assert_contains(solarc(*state, 0, "gemm.ein -DM=2048 -DN=2048 -DK=2048 --json").output,
                    "\"contraction\": 17179869184,");
    assert_contains(solarc(*state, 0, "gemm.ein -DM=4194304 -DN=4194304 -DK=4194304 --json").output,
                    "\"contraction\": 147573952589676412928,");
    assert_contains(solarc(*state, 0, "gemm.ein -DM=4194304 -DN=4194304 -DK=4194304 --csv").output,
                    ",147573952589676412928,");
}

static void test_tiny_bound_is_positive_and_marked(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "add.ein",
                 "kernel add { input A, B: f32[4]; output C: f32[4]; C[i] = A[i] + B[i]; }");
    const Json *result = bound(f, "add.ein");
    assert_true(json_get_real(result, "t_sol_ms", 0) == 48 / 7672e6);
    assert_true(json_get_bool(result, "below_launch", false));
    const char *report = solarc(f, 0, "add.ein --ops").output;
    assert_contains(report, "6.257 ps  memory *");
    assert_contains(report, "* Below the 0.64 us that launching an empty kernel takes");
    assert_contains(report, "The written bytes fit in L2");
}

static void test_variant_clock_and_source_are_shown(void **state)
{
    Fixture *f = *state;
    assert_contains(solarc(f, 0, "gemm.ein -DM=2 -DN=2 -DK=2 --hw h100").output,
                    "gemm on NVIDIA H100 SXM at 1830 MHz: bf16 989.4 TFLOP/s, DRAM 3350 GB/s");
    assert_contains(solarc(f, 0, "--list-hw --hw h100").output, "jax-ml/scaling-book");
    assert_int_equal(count_lines(solarc(f, 0, "--list-hw --json").output), 29);
    assert_contains(solarc(f, 1, "gemm.ein --hw h100-none").errors, "h100-pcie, h100-sxm");
    const Json *slow = bound(f, "gemm.ein -DM=4096 -DN=4096 -DK=4096 --clock 750");
    assert_near(json_get_real(slow, "t_compute_ms", 0), 2 * 0.075573, 1e-5);
    assert_near(json_get_real(slow, "t_memory_ms", 0), 0.013121, 2e-5);
}

static void test_basis_follows_the_values(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "w", "{'axes': {'T': 3, 'V': 9}, 'inputs': {'id': [5, 5, 8]}}");
    const Json *result = bound(f, "embedding.ein --workload w");
    assert_string_equal(json_get_string(result, "basis", ""), "exact");
    assert_int_equal(bytes_read(result), 3 * 8 + 2 * 128);
    result = bound(f, "embedding.ein -DT=1000 -DV=4");
    assert_string_equal(json_get_string(result, "basis", ""), "sampled");
    assert_int_equal(bytes_read(result), 1000 * 8 + 4 * 128);
    result = bound(f, "embedding.ein -DT=1000000000 -DV=4");
    assert_string_equal(json_get_string(result, "basis", ""), "least");
    assert_int_equal(bytes_read(result), 8000000000 + 128);
    assert_contains(solarc(f, 0, "embedding.ein -DT=1000 -DV=4").output, "\nsampled: ");
    write_quoted(f, "w", "{'axes': {'T': 1, 'V': 9}, 'inputs': {'ids': [5]}}");
    assert_contains(solarc(f, 0, "embedding.ein --workload w").errors, "did you mean 'id'?");
}

static void test_workload_gives_routing(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "moe.ein",
                 "kernel moe { input L: f32[2, 8]; input W: f32[8, 100]; output Y: f32[2, 100];"
                 " for t in 2 { let l[e in 8] = L[t, e]; let (top, pick) = topk(l, 2); Y[t, d] = "
                 "sum(W[pick[j], d] for j in 2); } }");
    assert_int_equal(bytes_read(bound(f, "moe.ein")), 64 + 2 * 400);
    write_quoted(f, "w", "{'axes': {}, 'inputs': {'pick': [[0, 1], [1, 7]]}}");
    assert_int_equal(bytes_read(bound(f, "moe.ein --workload w")), 64 + 3 * 400);
    write_quoted(f, "w", "{'axes': {}, 'inputs': {'pick': [[0, 1], [1, 8]]}}");
    assert_contains(solarc(f, 1, "moe.ein --workload w").errors, "outside its range 0..8");
    write_quoted(f, "w", "{'axes': {}, 'inputs': {'pick': [[0, 1], [1, 1]]}}");
    assert_contains(solarc(f, 1, "moe.ein --workload w").errors, "distinct in each row");
}

static void test_text_stays_text(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "w", "{'uuid': '=1+\\'a,\\u001b[2J', 'axes': {'M': 1, 'N': 2, 'K': 3}}");
    const char *csv = solarc(f, 0, "gemm.ein --workload w --csv").output;
    assert_contains(csv, "t_attainable_ms,M,N,K\ngemm,\"'=1+\"\"a,?[2J\",M=1 N=2 K=3,b200,exact,");
    assert_contains(csv, ",1,2,3\n");
    assert_contains(solarc(f, 0, "gemm.ein --workload w --csv --ops").output, ",1.0,C,");
    assert_null(strchr(solarc(f, 0, "gemm.ein --workload w --ops").output, '\033'));
}

static void test_a_failure_stops_nothing_else(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "bad.ein", "kernel bad {");
    write_quoted(f, "w",
                 "{'axes': {'M': -1}}\n{'axes': {'M': 1}}\n{'axes': {'M': 1, 'N': 2, 'K': 3}}");
    ProcessResult result = solarc(f, 1, "bad.ein missing.ein gemm.ein --workload w --json");
    assert_int_equal(count_lines(result.output), 1);
    assert_contains(result.errors, "bad.ein:1:");
    assert_contains(result.errors, "cannot read 'missing.ein'");
    assert_contains(result.errors, "w:2:1: note: in workload '2'");
    assert_contains(solarc(f, 1, "gemm.ein -DM=1,2,3,4,5,6,7").errors,
                    "2 more workloads of 'gemm' failed");
    assert_contains(solarc(f, 1, "gemm.ein -DQ=1").errors, "has no dim 'Q'");
    assert_contains(solarc(f, 3, "gemm.ein --backward").errors, "unsupported: ");
    assert_contains(solarc(f, 1, "gemm.ein bad.ein --backward").errors, "unsupported: ");
}

static void test_long_sweep_is_printed_whole(void **state)
{
    const char *arguments =
        "gemm.ein -DM=1,2,3,4,5,6,7,8,9 -DN=1,2,3,4,5,6,7,8,9 -DK=1,2,3,4,5,6,7,8,9";
    int rows = 0;
    for (const char *c = solarc(*state, 0, arguments).output; (c = strstr(c, " exact\n")); c++)
        rows++;
    assert_int_equal(rows, 729);
}

static void test_only_the_text_report_folds_repeats(void **state)
{
    write_quoted(
        *state, "w",
        "{'axes': {'M': 1, 'N': 2}}\n{'axes': {'M': 5, 'N': 2}}\n{'axes': {'M': 1, 'N': 3}}");
    assert_contains(solarc(*state, 0, "gemm.ein --workload w -DM=1,2 -DK=9").output,
                    "left out (2)");
    assert_int_equal(
        count_lines(solarc(*state, 0, "gemm.ein --workload w -DM=1,2 -DK=9 --json").output), 6);
}

static void test_wrong_usage(void **state)
{
    static const char *const cases[][2] = {
        {"", "no problem given"},
        {"gemm.ein --jsno", "did you mean '--json'?"},
        {"gemm.ein -x", "unknown option '-x'"},
        {"gemm.ein --json=1", "--json takes no value"},
        {"gemm.ein --hw", "--hw needs a value"},
        {"gemm.ein --json --csv", "only one of"},
        {"gemm.ein -D M", "-D takes DIM=N"},
        {"gemm.ein --precision fp8", "unknown precision 'fp8'"},
        {"gemm.ein --clock turbo", "'turbo' is no clock of b200"},
        {"gemm.ein --emit ptx", "cannot emit 'ptx'"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ProcessResult result = solarc(*state, 2, cases[i][0]);
        assert_contains(result.errors, cases[i][1]);
        assert_string_equal(result.output, "");
    }
    assert_contains(solarc(*state, 0, "--help").output, "usage: solarc");
    assert_string_equal(solarc(*state, 0, "--version").output, "solarc " SOL_VERSION "\n");
}

static void test_spellings_of_flags(void **state)
{
    const char *expected = solarc(*state, 0, "gemm.ein -D M=3 -D N=5 -D K=7 --hw h200").output;
    setenv("POSIXLY_CORRECT", "1", 1);
    assert_string_equal(solarc(*state, 0, "-DM=3 gemm.ein -DN=5 --hw=h200 -DK=7").output, expected);
    unsetenv("POSIXLY_CORRECT");
    assert_string_equal(solarc(*state, 0, "-DM=3 -DN=5 -DK=7 --hw h200 -- gemm.ein").output,
                        expected);
    assert_contains(solarc(*state, 1, "-- --json").errors, "'--json'");
    assert_contains(solarc(*state, 1, "--json verify").errors, "'verify'");
}

static void test_emitted_text_has_the_same_bound(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "again.ein", solarc(f, 0, "gemm.ein --emit ein").output);
    assert_string_equal(solarc(f, 0, "again.ein -DM=3 -DN=5 -DK=7").output,
                        solarc(f, 0, "gemm.ein -DM=3 -DN=5 -DK=7").output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_json_contract),
        FIXTURE_TEST(test_counts_do_not_overflow),
        FIXTURE_TEST(test_tiny_bound_is_positive_and_marked),
        FIXTURE_TEST(test_variant_clock_and_source_are_shown),
        FIXTURE_TEST(test_basis_follows_the_values),
        FIXTURE_TEST(test_workload_gives_routing),
        FIXTURE_TEST(test_text_stays_text),
        FIXTURE_TEST(test_a_failure_stops_nothing_else),
        FIXTURE_TEST(test_long_sweep_is_printed_whole),
        FIXTURE_TEST(test_only_the_text_report_folds_repeats),
        FIXTURE_TEST(test_wrong_usage),
        FIXTURE_TEST(test_spellings_of_flags),
        FIXTURE_TEST(test_emitted_text_has_the_same_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

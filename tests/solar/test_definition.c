/* definition.json: axis expressions, spellings, refusals and sizes. */
#include <string.h>

#include "einsum/support/files.h"
#include "solar/problem/axis_expression.h"
#include "solar/problem/formats.h"
#include "solar/problem/problem.h"
#include "tests/solar/fixture.h"

static const HashTable *scope_of_n(Fixture *f)
{
    static int64_t n = 7;
    HashTable *scope = ARENA_NEW(f->arena, HashTable);
    *table_slot(f->arena, scope, "n") = &n;
    return scope;
}

static void test_expressions_follow_python(void **state)
{
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {
        {"-n//2", -4},
        {"-n%3", 2},
        {"n%-3", -2},
        {"-2**2", -4},
        {"2**3**2", 512},
        {"n/2*2", 7},
        {"0x10+0o7+0b1", 24},
        {"1_0", 10},
        {"1e2", 100},
        {"True+n", 8},
        {"(n+1)*(n-1)", 48},
        {"7.5//2", 3},
        {"-7.5%2*2", 1},
        {"4*2**-1", 2},
        {"2**100//2**90", 1024},
        {"(-1)**(2**99+1)", -1},
        {" n - 1 - 1 ", 5},
        {"25e-1*2", 5},
        {"00", 0},
        {"0xe+1", 15},
    };
    Fixture *f = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int64_t value = 0;
        assert_null(axis_expression_check(f->arena, cases[i].text));
        assert_null(axis_expression_value(f->arena, cases[i].text, scope_of_n(f), &value));
        assert_int_equal(value, cases[i].value);
    }
}

static void test_wrong_expressions(void **state)
{
    static const char *const cases[][2] = {
        {"n/2", "3.5, is no whole number"},
        {"2**-1", "no whole number"},
        {"010", "'010' is no number"},
        {"1__0", "no number"},
        {"2n", "'2n' is no number"},
        {"max(n, 1)", "may not call 'max'"},
        {"n > 1", "not '> 1'"},
        {"n//(n-7)", "divides by zero"},
        {"0**-1", "divides by zero"},
        {"m", "'m' has no value"},
        {"9**9**9", "too large"},
        {"2**61", "beyond 2^60"},
        {"1e999", "too large"},
        {"(n", "')', not the end"},
        {"(-n)**0.5", "root of a negative"},
        {"n*", "a number or an axis"},
    };
    Fixture *f = *state;
    int64_t value;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(MUST(axis_expression_value(f->arena, cases[i][0], scope_of_n(f), &value)),
                        cases[i][1]);
    char *deep = ARENA_ARRAY(f->arena, char, 1001);
    memset(deep, '(', 1000);
    assert_contains(MUST(axis_expression_check(f->arena, deep)), "nested too deeply");
}

static const char *text_of(Fixture *f, const char *axes, const char *x, const char *reference)
{
    return arena_printf(f->arena,
                        "{'name': 'd', 'hf_id': '', 'op_type': 'gemm', 'axes': {'B': {}, %s},\n"
                        "'inputs': {'x': %s, 'eps': {'shape': null, 'dtype': 'float32'}},\n"
                        "'outputs': {'y': {'shape': ['B'], 'dtype': 'int32'}}, 'reference': '%s'}",
                        axes ? axes : "'H': {'value': 8}",
                        x ? x : "{'shape': ['B', 'H'], 'dtype': 'float16'}",
                        reference ? reference : "def run(x, eps): return x");
}

static Definition *parse(Fixture *f, const char *axes, const char *x, const char *reference)
{
    return definition_parse(f->arena, quoted_source(f, text_of(f, axes, x, reference)), &f->diag);
}

static void test_spellings_of_one_definition(void **state)
{
    Fixture *f = *state;
    Text clean = {0}, other = {0};
    definition_put_json(&clean, NULL,
                        MUST(parse(f, "'H': {'type': 'const', 'value': 4096}",
                                   "{'shape': ['H', '2'], 'dtype': 'bfloat16'}", NULL)));
    const char *spellings[][2] = {
        {"'H': {'value': 4096.0}", "{'shape': ['H', 2], 'dtype': 'bf16'}"},
        {"'H': {'type': 'Const', 'value': '4096'}",
         "{'shape': ['H', 2.0], 'dtype': 'torch.bfloat16'}"},
        {"'H': {'value': 4.096e3}", "{'shape': ['H', '2'], 'dtype': 'BF16', 'description': null}"}};
    for (int i = 0; i < COUNT_OF(spellings); i++, text_clear(&other)) {
        definition_put_json(&other, NULL, MUST(parse(f, spellings[i][0], spellings[i][1], NULL)));
        assert_string_equal(other.data, clean.data);
    }
    text_free(&clean);
    text_free(&other);
}

static void test_wrong_definitions(void **state)
{
    static const char *const cases[][4] = {
        {"'H': {'value': 1.5}", NULL, NULL, "axis 'H' must be a whole number"},
        {"'H': {'type': 'konst'}", NULL, NULL, "unknown axis type 'konst'"},
        {"'H': {'type': 'const'}", NULL, NULL, "'value' is missing"},
        {"'H': {'expression': 'B +'}", NULL, NULL, "in the expression of axis 'H'"},
        {"'H': {}, 'x': {}", NULL, NULL, "'x' is both an input and an axis"},
        {NULL, "{'shape': ['h'], 'dtype': 'f16'}", NULL, "2:28: error: the shape of 'x' uses 'h'"},
        {NULL, "{'shape': ['2*H'], 'dtype': 'f16'}", NULL, "a formula belongs in an axis"},
        {NULL, "{'shape': [-1], 'dtype': 'f16'}", NULL, "whole numbers from 0"},
        {NULL, "{'shapes': ['H'], 'dtype': 'f16'}", NULL, "is 'shapes' meant to be 'shape'?"},
        {NULL, "{'shape': [], 'dtype': 'bflaot16'}", NULL, "did you mean 'bfloat16'?"},
        {NULL, "{'shape': [1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1], 'dtype': 'f16'}", NULL,
         "more than 16 axes"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_null(parse(*state, cases[i][0], cases[i][1], cases[i][2]));
        assert_reported(*state, cases[i][3]);
    }
}

static void test_resolving(void **state)
{
    Fixture *f = *state;
    const Definition *definition =
        MUST(parse(f, "'H': {'value': 8}, 'E': {'expression': 'H * k - B'}",
                   "{'shape': ['B', 'E', '2'], 'dtype': 'float4_e2m1'}", NULL));
    Binding axes[] = {{"B", 3}, {"k", 2}, {"H", 4}, {"E", 99}};
    Workload workload = {.uuid = "w", .axes = axes, .naxes = 4};
    assert_true(definition_check_sizes(f->arena, definition, &workload, &f->diag));
    axes[0].value = 8;
    assert_true(definition_check_sizes(f->arena, definition, &workload, &f->diag));

    axes[0].value = 9;
    assert_false(definition_check_sizes(f->arena, definition, &workload, &f->diag));
    assert_reported(f, "axis 'E' of 'x' is negative: -1");
    axes[1].value = INT64_C(1) << 57;
    assert_false(definition_check_sizes(f->arena, definition, &workload, &f->diag));
    assert_reported(f, "'x' has more than 2^60 bytes");
    workload.naxes = 0;
    assert_false(definition_check_sizes(f->arena, definition, &workload, &f->diag));
    assert_reported(f, "axis 'B' of 'd' has no value");
}

static const Problem *load(Fixture *f, const char *name)
{
    ProblemList problems;
    const char *path = write_quoted(f, name, text_of(f, NULL, NULL, NULL));
    assert_true(problems_load(f->arena, path, &problems, &f->diag));
    return problems.items[0];
}

static void test_trace_sets(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "set/workloads/gemm/d.jsonl", "{'workload': {'axes': {'B': 1}}}");
    const Problem *problem = load(f, "set/definitions/other/file.json");
    assert_string_equal(problem->format->name, "FlashInfer-Bench");
    assert_contains(problem->workloads, "set/workloads/gemm/d.jsonl");
    assert_string_equal(path_name(f->arena, problem->folder), "set");
    assert_string_equal(load(f, "alone/definition.json")->format->name, "SOL-ExecBench");
    assert_non_null(load(f, "alone/COPY.JSON")->definition);
}

static bool read_tolerance(Fixture *f, const char *tolerance, WorkloadList *list)
{
    const char *line = arena_printf(f->arena, "{'axes': {'B': 1}, 'tolerance': {%s}}", tolerance);
    return problem_workloads(f->arena, load(f, "definition.json"), write_quoted(f, "w.jsonl", line),
                             NULL, 0, list, &f->diag);
}

static void test_tolerances(void **state)
{
    Fixture *f = *state;
    WorkloadList list;
    assert_true(read_tolerance(f, "'max_rtol': 0, 'selects': {'y': 'x'}", &list));
    assert_int_equal(list.items[0].tolerance.given, GIVEN_RTOL);
    assert_string_equal(list.items[0].tolerance.selects[0].input, "x");
    assert_true(read_tolerance(f, "'required_match_ratio': 0.98", &list));
    assert_int_equal(list.items[0].tolerance.given, 0);
    workloads_warn_of_tolerance(&list, &f->diag);
    assert_contains(text_string(&f->diag.log), "did you mean 'required_matched_ratio'?");
    assert_false(read_tolerance(f, "'selects': {'x': 'y'}", &list));
    assert_reported(f, "no output 'x' that is a tensor of indices");
    assert_false(read_tolerance(f, "'selects': {'y': 'eps'}", &list));
    assert_reported(f, "no input 'eps' with an axis");
    assert_false(read_tolerance(f, "'required_matched_ratio': 99", &list));
    assert_reported(f, "a share from 0 to 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_expressions_follow_python),
        FIXTURE_TEST(test_wrong_expressions),
        FIXTURE_TEST(test_spellings_of_one_definition),
        FIXTURE_TEST(test_wrong_definitions),
        FIXTURE_TEST(test_resolving),
        FIXTURE_TEST(test_trace_sets),
        FIXTURE_TEST(test_tolerances),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

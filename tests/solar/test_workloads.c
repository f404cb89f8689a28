/* Workload files, sweeps and trees of problems. */
#include <inttypes.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "solar/problem/problem.h"
#include "tests/solar/fixture.h"

static const char copy_kernel[] = "kernel copy { dim M, N, Both = M * N; input X: f32[M, N]; "
                                  "output Y: f32[M, N]; Y[m, n] = X[m, n]; }";

static bool read_text(Fixture *f, const char *text, WorkloadList *list)
{
    return problem_workloads(f->arena, &(Problem){0}, write_quoted(f, "w.jsonl", text), NULL, 0,
                             list, &f->diag);
}

static void test_lenient_forms(void **state)
{
    WorkloadList list;
    assert_true(read_text(
        *state,
        "{'uuid': 'a', 'axes': {'K': 4.0, 'k': '5', 't': true}, 'other': 1, 'inputs': {"
        "'i': {'value': 1}, 'r': {'type': 'scalar', 'value': 1.0}, 'x': {}, 'v': [[1, 2]],"
        "'s': {'path': 'p', 'tensor_key': 'k'}}, 'tolerance': {'max_atol': '1e-3',"
        "'required_match_ratio': 0.98, 'max_error_cap': 2}}\n\n"
        "{'definition': 'd', 'workload': {'axes': {'K': 0}}, 'solution': null}",
        &list));
    assert_int_equal(list.count, 2);
    const Workload *w = &list.items[0];
    assert_int_equal(MUST(workload_axis(w, "K"))->value, 4);
    assert_int_equal(MUST(workload_axis(w, "k"))->value, 5);
    assert_int_equal(MUST(workload_axis(w, "t"))->value, 1);
    assert_int_equal(MUST(workload_input(w, "i"))->value.type, FMT_I64);
    assert_int_equal(MUST(workload_input(w, "r"))->value.type, FMT_F64);
    assert_int_equal(MUST(workload_input(w, "x"))->kind, INPUT_RANDOM);
    assert_int_equal(MUST(workload_input(w, "v"))->nvalues, 2);
    assert_int_equal(MUST(workload_input(w, "s"))->kind, INPUT_SAFETENSORS);
    assert_true(w->tolerance.max_atol == 1e-3 && w->tolerance.max_rtol == 0.01);
    assert_true(w->tolerance.required_matched_ratio == 0.99 && w->tolerance.has_error_cap);
    assert_string_equal(list.items[1].uuid, "2");
}

static void test_wrong_workloads(void **state)
{
    static const char *const cases[][2] = {
        {"", "holds no workload"},
        {"{'axis': {}}", "is 'axis' meant to be 'axes'?"},
        {"3", "expected an object, not an integer"},
        {"{'axes': {'M': 4.5}}", "1:16: error: axis 'M' must be a whole number"},
        {"{'axes': {'M': -1}}", "axis 'M' must be a whole number"},
        {"{'axes': {'M': 99999999999999999999}}", "axis 'M' must be a whole number"},
        {"{'axes': {'M': '4,096'}}", "'M' must be a number, not \"4,096\""},
        {"{'axes': {'M': null}}", "'M' must be a number, not null"},
        {"{'axes': {}, 'inputs': {'x': {'type': 'scaler'}}}", "unknown input type 'scaler'"},
        {"{'axes': {}, 'inputs': {'x': {'type': 'scalar'}}}", "'value' is missing"},
        {"{'axes': {}, 'inputs': {'x': [[1], [2, 3]]}}", "the rows of 'x' differ"},
        {"{'axes': {}, 'inputs': {'x': [1, [2]]}}", "the rows of 'x' differ"},
        {"{'axes': {}, 'tolerance': {'max_atol': NaN}}", "'max_atol' must be 0 or more"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        WorkloadList list;
        assert_false(read_text(*state, cases[i][0], &list));
        assert_reported(*state, cases[i][1]);
    }
}

/* Returns "uuid M N; " for each workload of the problem at path. */
static const char *sweep(Fixture *f, const char *path, const char *first, const char *second)
{
    ProblemList problems;
    assert_true(problems_load(f->arena, path, &problems, &f->diag));
    Define defines[2];
    assert_true(define_parse(f->arena, first, &defines[0], &f->diag));
    assert_true(define_parse(f->arena, second, &defines[1], &f->diag));
    WorkloadList list;
    problem_workloads(f->arena, problems.items[0], NULL, defines, 2, &list, &f->diag);
    Text text = {0};
    for (const Workload *w = list.items; w != list.items + list.count; w++)
        text_printf(&text, "%s %" PRId64 " %" PRId64 "; ", w->uuid,
                    MUST(workload_axis(w, "M"))->value, MUST(workload_axis(w, "N"))->value);
    return text_finish(&text, f->arena);
}

static void test_sweeps(void **state)
{
    Fixture *f = *state;
    const char *path = write_quoted(f, "problem.ein", copy_kernel);
    assert_string_equal(sweep(f, path, "M=1,2", "N=3,4"),
                        "M=1,N=3 1 3; M=1,N=4 1 4; M=2,N=3 2 3; M=2,N=4 2 4; ");
    write_quoted(
        f, "workload.jsonl",
        "{'uuid': 'a', 'axes': {'M': 7, 'N': 8, 'surplus': 1}}\n{'uuid': 'b', 'axes': {'M': 9}}");
    assert_string_equal(sweep(f, f->folder, "N=1,2", "N=5"), "a 7 5; b 9 5; ");
    assert_string_equal(sweep(f, path, "M=0", "N=1,2"),
                        "a,N=1 0 1; a,N=2 0 2; b,N=1 0 1; b,N=2 0 2; ");
    assert_string_equal(sweep(f, path, "m=1", "N=1"), "");
    assert_reported(f, "'copy' has no dim 'm'; it has M, N\nnote: did you mean 'M'?");
    assert_string_equal(sweep(f, path, "Both=1", "N=1"), "");
    assert_reported(f, "-D cannot set 'Both', which is derived");
}

static void test_wrong_defines(void **state)
{
    static const char *const cases[] = {
        "M", "=1", "M=", "M=1,", "M=-1", "M=1.5", "M=4k", "M=4,096", "M=99999999999999999999"};
    Fixture *f = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Define define;
        assert_false(define_parse(f->arena, cases[i], &define, &f->diag));
        assert_reported(f, cases[i]);
    }
}

static void test_trees(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "empty/notes.txt", "");
    write_quoted(f, "set/10/problem.ein", copy_kernel);
    write_quoted(f, "set/10/solutions/draft.ein", "not einsum");
    write_quoted(
        f, "set/9.ein",
        arena_printf(f->arena, "kernel zero { output Y: f32[1]; Y[i] = 0; }\n%s", copy_kernel));
    assert_int_equal(symlink("..", path_join(f->arena, f->folder, "set/loop")), 0);
    ProblemList problems;
    assert_true(problems_load(f->arena, f->folder, &problems, &f->diag));
    assert_int_equal(problems.count, 3);
    assert_string_equal(problems.items[0]->name, "zero");
    assert_contains(problems.items[2]->folder, "set/10");
    assert_false(
        problems_load(f->arena, path_join(f->arena, f->folder, "empty"), &problems, &f->diag));
    assert_reported(f, "there is no problem in");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_lenient_forms), FIXTURE_TEST(test_wrong_workloads),
        FIXTURE_TEST(test_sweeps),        FIXTURE_TEST(test_wrong_defines),
        FIXTURE_TEST(test_trees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The values of inputs: given, stored and generated, and how far a run may vary them. */
#include <stdlib.h>
#include <string.h>

#include "solar/problem/inputs.h"
#include "tests/solar/fixture.h"

/* A kernel whose input x is under test. */
typedef struct Case {
    const Problem *problem;
    const Workload *workload;
    const Sizes *sizes;
    const Tensor *x;
} Case;

static Case load(Fixture *f, const char *body, const char *given)
{
    ProblemList problems;
    WorkloadList workloads;
    const char *kernel = write_quoted(f, "k.ein", arena_printf(f->arena, "kernel k { %s }", body));
    const char *workload = write_quoted(
        f, "w.jsonl", arena_printf(f->arena, "{'axes': {}, 'inputs': {'x': %s}}", given));
    assert_true(problems_load(f->arena, kernel, &problems, &f->diag));
    assert_true(
        problem_workloads(f->arena, &(Problem){0}, workload, NULL, 0, &workloads, &f->diag));
    Case c = {problems.items[0], workloads.items, NULL, problems.items[0]->kernel->tensors[0]};
    c.sizes = MUST(problem_sizes(f->arena, c.problem, c.workload, &f->diag));
    return c;
}

static Case declare(Fixture *f, const char *type, const char *given)
{
    return load(f, arena_printf(f->arena, "input x: %s; output Y: f32[1]; Y[i] = 0;", type), given);
}

static const Values *integers(Fixture *f, const char *type, const char *given)
{
    Case c = declare(f, type, given);
    return input_integers(f->arena, c.problem, c.workload, c.sizes, c.x, &f->diag);
}

static const void *fixed_data(Fixture *f, const char *type, const char *given)
{
    Case c = declare(f, type, given);
    return input_fixed_data(f->arena, c.problem, c.workload, c.sizes, c.x, &f->diag);
}

static void test_fixed_values_spare_work(void **state)
{
    static const struct {
        const char *x, *value, *given;
        long flops, read;
    } cases[] = {
        {"f32 = 0.0", "x * A[m, 0]", "{'type': 'random'}", 0, 0},
        {"f32 = 0.0", "x * A[m, 0]", "{'type': 'scalar', 'value': 2}", 0, 16},
        {"f32", "(1 - x) * sum(A[m, k] * A[k, 0] for k in 4)", "{'type': 'scalar', 'value': 1}", 0,
         0},
        {"f32", "x > 0 ? A[m, 0] : A[m, 1]", "{'type': 'scalar', 'value': 1}", 0, 16},
        {"i32[4] in 4", "sum(A[x[m], k] * A[k, 0] for k in 4)",
         "{'type': 'values', 'values': [1, 1, 2, 1]}", 16, 56},
    };
    Fixture *f = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Case c = load(f,
                      arena_printf(f->arena,
                                   "input x: %s; input A: f32[4, 4]; output Y: f32[4]; Y[m] = %s;",
                                   cases[i].x, cases[i].value),
                      cases[i].given);
        const Cost *cost = MUST(problem_cost(f->arena, c.problem, c.workload, false, &f->diag));
        assert_int_equal(mpz_get_si(cost->work.contraction), cases[i].flops);
        assert_int_equal(mpz_get_si(cost->read), cases[i].read);
    }
}

static void test_given_values(void **state)
{
    Fixture *f = *state;
    const Values *values = MUST(integers(f, "i64[2, 2]", "[[1, 9007199254740993], [3.0, true]]"));
    assert_memory_equal(values->data, ((int64_t[]){1, 9007199254740993, 3, 1}), 32);
    assert_int_equal(values->basis, BASIS_EXACT);
    assert_memory_equal(fixed_data(f, "i16[2, 2]", "[1, 2, 3, -4]"), ((int16_t[]){1, 2, 3, -4}), 8);
    assert_memory_equal(fixed_data(f, "f32[5] = 0.5", "{}"), ((float[]){.5F, .5F, .5F, .5F, .5F}),
                        20);
    assert_memory_equal(fixed_data(f, "f32 = 0.5", "2"), (float[]){2}, 4);
    assert_memory_equal(fixed_data(f, "e2m1[6]", "{'value': 6}"), "\x77\x77\x77", 3);
}

static void test_wrong_values(void **state)
{
    static const char *const cases[][3] = {
        {"i32[3]", "[1, 2]", "'x' has shape [3], but its values have shape [2]"},
        {"i32[2, 1]", "[[1, 2]]", "'x' has shape [2, 1], but its values have shape [1, 2]"},
        {"i32[2]", "[1, 2.5]", "'x' holds integers, but element 1 is 2.5"},
        {"i8[1]", "[128]", "element 0 of 'x' is 128, outside its range -128..128"},
        {"i32[2] in 5", "[0, 5]", "element 1 of 'x' is 5, outside its range 0..5"},
        {"i32[2, 2] in 5 distinct", "[0, 1, 2, 1]", "must be distinct, but 1 is repeated"},
        {"i32[2] in 5 distinct", "3", "must be distinct, but 3 is repeated"},
        {"i32[6] in 5 distinct", "{}", "cannot draw 6 distinct values for 'x' from 0..5"},
        {"i32[3] in 5 ~ offsets(5)", "{}", "offsets from 0 to 5 break the declaration"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_null(integers(*state, cases[i][0], cases[i][1]));
        assert_reported(*state, cases[i][2]);
    }
}

static const char *store(Fixture *f, const char *entry, const void *data, size_t length)
{
    const char *header =
        quoted(f, arena_printf(f->arena, "{'__metadata__': {}, 'key': {%s}} ", entry));
    uint64_t size = strlen(header);
    Text file = {0};
    text_append(&file, (const char *)&size, sizeof size);
    text_puts(&file, header);
    text_append(&file, data, length);
    write_bytes(f, "blob/t.safetensors", file.data, file.length);
    text_free(&file);
    return "{'path': 'blob/t.safetensors', 'tensor_key': 'key'}";
}

static void test_safetensors(void **state)
{
    Fixture *f = *state;
    const int32_t data[] = {9, 7, -1};
    const char *given = store(f, "'dtype': 'I32', 'shape': [2], 'data_offsets': [4, 12]", data, 12);
    assert_memory_equal(MUST(integers(f, "i64[2]", given))->data, ((int64_t[]){7, -1}), 16);
    assert_memory_equal(fixed_data(f, "i32[2]", given), data + 1, 8);
    assert_null(fixed_data(f, "f32[2]", given));
    assert_reported(f, "'x' is f32, but the file holds i32");
    assert_null(integers(f, "i32[2] in 8", given));
    assert_reported(f, "outside its range");
    assert_null(integers(f, "i32[2]", "{'path': 'blob/t.safetensors', 'tensor_key': 'kay'}"));
    assert_reported(f, "did you mean 'key'?");
    const char *elsewhere = "{'path': 'data/set/blob/t.safetensors', 'tensor_key': 'key'}";
    assert_int_equal(MUST(integers(f, "i32[2]", elsewhere))->data[0], 7);
    const char *bare = "{'path': 'data\\\\t.safetensors', 'tensor_key': 'key'}";
    assert_null(integers(f, "i32[2]", bare));
    assert_reported(f, "cannot find 'data\\t.safetensors'");
    setenv("FLASHINFER_TRACE_DIR", arena_printf(f->arena, "%s/blob", f->folder), 1);
    assert_int_equal(MUST(integers(f, "i32[2]", bare))->data[0], 7);
    store(f, "'dtype': 'U8', 'shape': [2], 'data_offsets': [0, 2]", "\x12\x34", 2);
    assert_memory_equal(fixed_data(f, "e2m1[4]", given), "\x12\x34", 2);
}

static void test_broken_safetensors(void **state)
{
    static const char *const entries[] = {
        "'dtype': 'I32', 'shape': [2], 'data_offsets': [4, 12]",
        "'dtype': 'I32', 'shape': [2], 'data_offsets': [0, 4]",
        "'dtype': 'I32', 'shape': [2], 'data_offsets': [-4, 4]",
        "'dtype': 'I32', 'shape': [2], 'data_offsets': [0]",
        "'dtype': 'I32', 'shape': [4611686018427387906], 'data_offsets': [0, 8]",
    };
    Fixture *f = *state;
    const char *given = NULL;
    for (int i = 0; i < COUNT_OF(entries); i++) {
        given = store(f, entries[i], "12345678", 8);
        assert_null(integers(f, "i32[2]", given));
        assert_reported(f, "the offsets of 'key' do not fit");
    }
    write_quoted(f, "blob/t.safetensors", "");
    assert_null(integers(f, "i32[2]", given));
    assert_reported(f, "not a safetensors file");
    write_quoted(f, "blob/t.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    assert_null(integers(f, "i32[2]", given));
    assert_reported(f, "a Git LFS pointer");
}

/* Of values in [lo, hi), which all must be. */
static int64_t count_different(Fixture *f, const Values *values, int64_t lo, int64_t hi)
{
    bool *seen = ARENA_ARRAY(f->arena, bool, hi - lo);
    int64_t different = 0;
    for (int64_t i = 0; i < values->count; i++) {
        assert_true(values->data[i] >= lo && values->data[i] < hi);
        different += !seen[values->data[i] - lo];
        seen[values->data[i] - lo] = true;
    }
    return different;
}

static void test_draws(void **state)
{
    Fixture *f = *state;
    const Values *uniform = MUST(integers(f, "i32[50000] in 5..50005", "{}"));
    assert_int_equal(uniform->basis, BASIS_SAMPLED);
    assert_near((double)count_different(f, uniform, 5, 50005), 50000 * 0.6321, 0.01);
    assert_memory_equal(MUST(integers(f, "i32[50000] in 5..50005", "{}"))->data, uniform->data,
                        400000);
    assert_int_equal(count_different(f, MUST(integers(f, "i8[999] ~ uniform(-3, 4)", "{}")), -3, 4),
                     7);
    assert_int_equal(count_different(f, MUST(integers(f, "bool[99]", "{}")), 0, 2), 2);
    for (int n = 1; n < 70; n++) {
        const char *type = arena_printf(f->arena, "i32[%d] in %d distinct", n, n);
        assert_int_equal(count_different(f, MUST(integers(f, type, "{}")), 0, n), n);
    }
    const Values *sparse = MUST(integers(f, "i64[4000] in 1000000000000000 distinct", "{}"));
    double sum = 0;
    for (int i = 0; i < 4000; i++)
        sum += (double)sparse->data[i];
    assert_near(sum / 4000, 5e14, 0.05);
}

static void test_offsets(void **state)
{
    Fixture *f = *state;
    for (int total = 0; total < 40; total++) {
        const char *type = arena_printf(f->arena, "i32[9] in 40 ~ offsets(%d)", total);
        const int64_t *starts = MUST(integers(f, type, "{}"))->data;
        assert_int_equal(starts[0], 0);
        assert_int_equal(starts[8], total);
        for (int row = 0; row < 8; row++)
            assert_true(starts[row + 1] - starts[row] >= (total >= 8));
    }
}

static void test_freedom(void **state)
{
    static const struct {
        const char *statements;
        Freedom freedom;
    } cases[] = {
        {"Y[t] = x[t] * E[t];", FREEDOM_ANY},
        {"Y[t] = x[t] > 2 ? E[t] : 0;", FREEDOM_ANY},
        {"Y[t] = E[x[t]];", FREEDOM_RELABEL},
        {"Y[t] = P[x[t] // 2, x[t] % 2];", FREEDOM_RELABEL},
        {"Y[t] = 0; for t in 8 { Y[x[t]] += E[t]; }", FREEDOM_RELABEL},
        {"Y[t] = E[x[t]] + E[0];", FREEDOM_NONE},
        {"Y[t] = E[0] + E[x[t]];", FREEDOM_NONE},
        {"Y[t] = E[x[t]] + E[z[t]];", FREEDOM_NONE},
        {"Y[t] = E[x[t] // 2];", FREEDOM_NONE},
        {"Y[t] = E[z[x[t]]];", FREEDOM_NONE},
        {"Y[t] = sum(E[k] for k in x[t]);", FREEDOM_NONE},
        {"Y[t] = sum(E[x[k]] for k in 8 if x[k] > 1);", FREEDOM_NONE},
        {"let c[t in 8] = sum(E[k] for k in t); Y[t] = c[x[t]];", FREEDOM_NONE},
        {"for t in 8 { let n = x[t]; Y[t] = sum(E[k] for k in n); }", FREEDOM_NONE},
    };
    Fixture *f = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *body = arena_printf(
            f->arena,
            "input x, z: i32[8] in 8; input E: f32[8]; input P: f32[4, 2]; output Y: f32[8]; %s",
            cases[i].statements);
        Case c = load(f, body, "{}");
        if (input_freedom(c.problem->kernel, c.x) != cases[i].freedom)
            fail_msg("wrong freedom for %s", cases[i].statements);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_fixed_values_spare_work),
        FIXTURE_TEST(test_given_values),
        FIXTURE_TEST(test_wrong_values),
        FIXTURE_TEST(test_safetensors),
        FIXTURE_TEST(test_broken_safetensors),
        FIXTURE_TEST(test_draws),
        FIXTURE_TEST(test_offsets),
        FIXTURE_TEST(test_freedom),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* References that go wrong, a Python that is missing, and a cache that cannot be trusted. */
#include <string.h>

#include "einsum/support/files.h"
#include "tests/torch/fixture.h"

#define VECTOR "x:float32[4]"

typedef struct Fault {
    Sketch sketch;
    const char *message;
} Fault;

static const Fault faults[] = {
    {{"raises", VECTOR, .body = "x = x + 1\nraise ValueError('no \\033[2J good')"},
     "raises/definition.json(reference):5:1: error: the reference raised ValueError: no ?[2J good"},
    {{"misshapen", VECTOR, .body = "return x.view(2, 2) @ x.view(4, 1)"},
     "misshapen/definition.json(reference):4:1: error: the reference raised RuntimeError"},
    {{"hangs", VECTOR, .body = "while True: pass"},
     "hangs/definition.json(reference): the reference did not finish in time"},
    {{"greedy", VECTOR, .body = "return bytearray(1 << 33)"},
     "greedy/definition.json(reference):4:1: error: the reference ran out of memory"},
    {{"crashes", VECTOR, .body = "import os\nos.abort()"},
     "crashes/definition.json(reference): the reference crashed: Aborted"},
    {{"exits", VECTOR, .body = "import sys\nsys.exit(0)"},
     "exits/definition.json(reference):5:1: error: the reference raised SystemExit"},
    {{"garbled", VECTOR, .body = "return (x"},
     "garbled/definition.json(reference):4:1: error: the reference does not parse"},
    {{"too_few", VECTOR, "return x", .outputs = 2}, "run returns 1 of the 2 declared outputs"},
    {{"no_dtype", "x:float33[4]", .body = "return x"}, "'x' has the unknown dtype 'float33'"},
    {{"no_value", "x:float32[N]", .body = "return x"}, "axis 'N' of 'no_value' has no value"},
};

static void each_fault_is_named_and_fails_its_problem_alone(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT_OF(faults); i++)
        write_problem("tree", &faults[i].sketch);
    write_problem("tree", &(Sketch){"sound", VECTOR, .body = "print('chatter')\nreturn x + 1"});
    ProcessResult run = SOLARC_WITH("SOL_TRACE_TIMEOUT=3", "tree", "--json");
    assert_status(&run, 1);
    for (int i = 0; i < COUNT_OF(faults); i++)
        assert_contains(run.errors, faults[i].message);
    assert_int_equal(read_of(result_of(&run, "sound")), 16);
    assert_null(strstr(run.output, "chatter"));
}

static void what_cannot_be_counted_is_refused_by_name(void **state)
{
    (void)state;
    write_problem("refused",
                  &(Sketch){"unknown", "x:float32[4,4]",
                            .body = "x = x + 1\nreturn torch.linalg.matrix_exp(x.cfloat())"});
    write_problem("refused", &(Sketch){"endless", VECTOR,
                                       .body = "while True:\n    try: x.detach()\n"
                                               "    except Exception: pass"});
    ProcessResult run = SOLARC("refused");
    assert_status(&run, 3);
    assert_contains(run.errors, "unknown/definition.json(reference):5:1: unsupported:");
    assert_contains(run.errors, "linalg_matrix_exp");
    assert_contains(run.errors, "more than 500000 operator calls");
}

static void verify_fails_a_difference_and_says_what_it_cannot_run(void **state)
{
    (void)state;
    write_problem(".", &(Sketch){"two_faced", VECTOR,
                                 .body = "return x + (1 if type(x + 1) is torch.Tensor else 2)"});
    write_problem(".", &(Sketch){"noisy", VECTOR, .body = "return x + torch.randn(4)"});
    ProcessResult run = SOLARC("verify", "two_faced", "noisy");
    assert_status(&run, 1);
    assert_contains(run.errors, "'out0' differs from PyTorch in 4 of 4 elements");
    assert_contains(run.errors, "it draws random numbers at line 4");
    assert_contains(run.output, "0 passed, 1 failed, 1 not run");
}

static void a_missing_python_says_how_to_get_one(void **state)
{
    (void)state;
    write_problem(".", &(Sketch){"plain", VECTOR, .body = "return x + 2"});
    ProcessResult run = SOLARC_WITH("SOL_PYTHON=./nowhere", "plain");
    assert_status(&run, 1);
    assert_contains(run.errors, "SOL_PYTHON is './nowhere', which is no program");
    assert_contains(run.errors, "pip install torch");

    write_file("broken/torch.py", "raise ImportError('half installed')\n");
    run = SOLARC_WITH("PYTHONPATH=broken", "plain");
    assert_status(&run, 1);
    assert_contains(run.errors, "ImportError: half installed");
}

static void wrong_definitions_and_defines_need_no_python(void **state)
{
    (void)state;
    write_file("bad/definition.json", "{\"name\": \"bad\", \"axes\": []}");
    write_problem(".", &(Sketch){"sized", "x:float32[rows]", .body = "return x"});
    ProcessResult run = SOLARC_WITH("SOL_PYTHON=./nowhere", "bad", "sized", "-D", "row=1");
    assert_status(&run, 1);
    assert_contains(run.errors, "bad/definition.json:1:");
    assert_contains(run.errors, "did you mean 'rows'?");
}

static const char *cached_entry(const char *cache)
{
    Diag diag = diag_to_stderr();
    const char *folder = path_join(arena, cache, "counts");
    return path_join(arena, folder, folder_list(arena, folder, &diag)[0]);
}

/* The reference adds a character to a file at each trace, and takes its size from another. */
static void assert_traces_and_bytes(size_t traces, int64_t bytes, const char *hardware)
{
    ProcessResult run = SOLARC_WITH("SOL_CACHE_DIR=own", "kept", "--json", "--hw", hardware);
    assert_int_equal(read_of(result_of(&run, "kept")), bytes);
    Diag diag = diag_to_stderr();
    assert_int_equal(source_read(arena, "traces", &diag)->length, traces);
}

static void the_cache_is_used_unless_stale_or_damaged(void **state)
{
    (void)state;
    write_file("size", "3");
    write_problem(".", &(Sketch){"kept", VECTOR,
                                 .body = "with open('traces', 'a') as log: log.write('.')\n"
                                         "return x[:int(open('size').read())] + 1"});
    assert_traces_and_bytes(1, 12, "b200");
    assert_traces_and_bytes(1, 12, "h200");

    Diag diag = diag_to_stderr();
    char *entry = arena_strdup(arena, source_read(arena, cached_entry("own"), &diag)->text);
    strstr(entry, " 12,")[1] = '9';
    write_file(cached_entry("own"), entry);
    assert_traces_and_bytes(2, 12, "b200");

    write_file("size", "2");
    assert_traces_and_bytes(3, 8, "b200");
    write_problem(".", &(Sketch){"kept", VECTOR, .body = "return x[:1] + 1"});
    assert_traces_and_bytes(3, 4, "b200");
}

int main(void)
{
    if (!fixture_begin())
        return SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_named_and_fails_its_problem_alone),
        cmocka_unit_test(what_cannot_be_counted_is_refused_by_name),
        cmocka_unit_test(verify_fails_a_difference_and_says_what_it_cannot_run),
        cmocka_unit_test(a_missing_python_says_how_to_get_one),
        cmocka_unit_test(wrong_definitions_and_defines_need_no_python),
        cmocka_unit_test(the_cache_is_used_unless_stale_or_damaged),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    fixture_end();
    return failed;
}

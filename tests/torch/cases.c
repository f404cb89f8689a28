#include "tests/torch/cases.h"

static ProcessResult traced, printed;
static int ncases;

void assert_counts(const Json *result, const Case *right)
{
    assert_int_equal(flops_of(result), right->flops);
    assert_int_equal(read_of(result), right->read);
    assert_int_equal(written_of(result), right->written);
    if (right->format)
        assert_int_equal(
            json_get_integer(json_get(result, "contraction_by_format"), right->format, 0),
            right->flops);
}

static void has_its_counts(void **state)
{
    const Case *right = *state;
    const Json *result = result_of(&traced, right->sketch.name);
    assert_counts(result, right);
    assert_string_equal(json_get_string(result, "basis", ""), "exact");
    assert_true(json_get_real(result, "t_sol_ms", 0) > 0);
    assert_counts(result_of(&printed, right->sketch.name), right);
}

void all_give_pytorchs_numbers(void **state)
{
    (void)state;
    ProcessResult run = SOLARC("verify", "cases");
    assert_status(&run, 0);
    assert_contains(run.output, arena_printf(arena, "%d passed", ncases));
}

int run_cases(const Case *table, int count, const struct CMUnitTest *others, int nothers)
{
    if (!fixture_begin())
        return SKIPPED;
    ncases = count;
    struct CMUnitTest *tests = ARENA_ARRAY(arena, struct CMUnitTest, count + nothers);
    for (int i = 0; i < count; i++) {
        write_problem("cases", &table[i].sketch);
        tests[i] = (struct CMUnitTest){.name = table[i].sketch.name,
                                       .test_func = has_its_counts,
                                       .initial_state = (void *)&table[i]};
    }
    for (int i = 0; i < nothers; i++)
        tests[count + i] = others[i];
    traced = SOLARC("cases", "--json");
    write_file("printed.ein", SOLARC("cases", "--emit", "ein").output);
    printed = SOLARC("printed.ein", "--json");
    int failed =
        _cmocka_run_group_tests("cases", tests, (size_t)count + (size_t)nothers, NULL, NULL);
    fixture_end();
    return failed;
}

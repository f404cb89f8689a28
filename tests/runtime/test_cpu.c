/* The judge on the CPU device. */
#include "tests/runtime/scenarios.h"

static const char kinds[] = FIXTURES "kinds.ein";

/* Nearly all of the cache stays as it was, which must not count as matching. */
static void an_update_in_place_is_judged_by_what_changes(void **state)
{
    const char *lazy = scratch_write(*state, "lazy.c", "void run(void) {}\n");
    Run run = SOLRUN(*state, kinds, "--kernel=append", "--solution", lazy, "-DT=20", "-DSlots=5000",
                     "--json");
    assert_outcome(&run, 0, "INCORRECT_NUMERICAL", "of 20 elements");
}

/* The solution is right, but aborts unless each call has other rows than the last, all distinct. */
static void picked_rows_change_and_stay_distinct(void **state)
{
    const char *solution =
        scratch_write(*state, "picky.c",
                      "#include <stdlib.h>\n#include <string.h>\n"
                      "void run(const float *k, const long *slot, float *cache, long n, long m) {\n"
                      "  static long last[40]; char seen[50] = {0};\n"
                      "  if (!memcmp(last, slot, sizeof last)) abort();\n"
                      "  memcpy(last, slot, sizeof last);\n"
                      "  for (long t = 0; t < n; t++) {\n"
                      "    if (slot[t] < 0 || slot[t] >= m || seen[slot[t]]++) abort();\n"
                      "    cache[slot[t]] = k[t];\n"
                      "  }\n}\n");
    Run run = SOLRUN(*state, kinds, "--kernel=append", "--solution", solution, "-DT=40",
                     "-DSlots=50", "--json");
    assert_outcome(&run, 0, "PASSED", "");
}

/* Whether it is found late or unfinished depends on which thread runs first. */
static void work_that_ends_just_after_the_call_is_caught(void **state)
{
    Run run =
        run_modes(*state, "N=4000",
                  (const int[]){WAITS_FOR_A_SPINNING_THREAD, LEAVES_IT_TO_A_SPINNING_THREAD, -1});
    assert_outcome(&run, 0, "PASSED", "");
    assert_string_not_equal(trace_string(&run, 1, "evaluation.status"), "PASSED");
}

int main(void)
{
    scenario_device = "cpu";
    scenarios_filter();
    const struct CMUnitTest tests[] = {
        SCENARIOS,
        SCRATCH_TEST(work_that_ends_just_after_the_call_is_caught),
        SCRATCH_TEST(an_update_in_place_is_judged_by_what_changes),
        SCRATCH_TEST(picked_rows_change_and_stay_distinct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

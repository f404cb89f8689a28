/* The judge on the CPU device. */
#include <stdlib.h>

#include "einsum/support/files.h"
#include "einsum/support/store.h"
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

static void a_calibration_that_is_beaten_is_made_again(void **state)
{
    const Scratch *scratch = *state;
    Arena *arena = scratch->arena;
    const char *usual = getenv("SOL_CACHE_DIR") ? arena_strdup(arena, getenv("SOL_CACHE_DIR")) : "";
    setenv("SOL_CACHE_DIR", scratch->folder, 1);
    RUN_MODES(scratch, HONEST);
    const char *folder = path_join(arena, scratch->folder, "calibrations");
    const char *entry = path_join(arena, folder, *folder_list(arena, folder, NULL));
    store_put(entry, "{\"gb_per_s\": 1e-6, \"mhz\": 3000}", NULL);
    Run run = RUN_MODES(scratch, SLOW, HONEST);
    double gb_per_s = json_get_real(store_get(arena, entry), "gb_per_s", 0);
    store_put(entry, "{\"gb_per_s\": 1e-6, \"mhz\": 3000, \"confirmed_until\": 99999999999}", NULL);
    Run confirmed = RUN_MODES(scratch, HONEST);
    setenv("SOL_CACHE_DIR", usual, 1);

    assert_true(trace_real(&confirmed, 0, "sol.score") == 1);
    assert_true(gb_per_s >= 1);
    for (int i = 0; i < 2; i++)
        assert_float_equal(trace_real(&run, i, "sol.t_memory_ms") * 1e6, 8000 / gb_per_s, 0.01);
    assert_true(trace_real(&run, 0, "sol.score") < 0.5);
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
        SCRATCH_TEST(a_calibration_that_is_beaten_is_made_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A suite as three tasks of a real Slurm, which with-slurm starts for it. */
#include "einsum/support/files.h"
#include "tests/suite/fixture.h"

#define WITH_SLURM "tests/suite/with-slurm"

static bool skipped;

static void three_tasks_equal_one_plain_run(void **state)
{
    const Scratch *s = *state;
    write_tree(s);
    const char *output = "out %j $(touch ran) 'q' \"`touch ran`\"\n#SBATCH --nonsense";
    const char *solrun = SOL_BIN "/solrun";
    const char *argv[] = {path_absolute(s->arena, WITH_SLURM),
                          solrun,
                          "suite",
                          scratch_path(s, "problems"),
                          "--solutions",
                          scratch_path(s, "solutions"),
                          "-o",
                          output,
                          QUICK,
                          "--slurm=3",
                          "--sbatch=--time=10",
                          "--wait",
                          NULL};
    ProcessResult result =
        process_run(s->arena, &(Command){.argv = argv, .folder = s->folder, .timeout_s = 600});
    if (result.end == PROCESS_EXITED && result.code == EXIT_SKIPPED) {
        fputs(result.errors, stderr);
        skipped = true;
        skip();
    }
    assert_contains(result.errors, "submitted 3 shards");
    assert_contains(result.output, "6 problems: 3 built, 3 ran, 2 correct, 2 without results");
    assert_int_equal(result.code, 1);
    assert_false(path_is_file(scratch_path(s, "ran")));
    assert_contains(scratch_read(s, path_join(s->arena, output, "slurm/shard-2.log")),
                    "L1/wrong: INCORRECT_NUMERICAL");

    SUITE(s, "plain", "--json");
    assert_string_equal(verdicts(s, "plain"), tree_verdicts);
    assert_same_suite(s, output, "plain");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(three_tasks_equal_one_plain_run)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return skipped ? EXIT_SKIPPED : failures;
}

/* What a suite asks of sbatch, which a script stands in for. */
#include <stdlib.h>
#include <sys/stat.h>

#include "einsum/support/files.h"
#include "tests/suite/fixture.h"

/* The stand-in leaves the options of each job, after our own, on a line of "asked". */
static Run submit(const Scratch *s, const char *ending, const char *first, const char *second)
{
    const char *script = arena_printf(
        s->arena,
        "#!/bin/sh\nshift 4\nwhile [ $# -gt 1 ]; do printf '%%s ' \"$1\"; shift; done >>'%s'\n"
        "echo >>'%s'\n%s\n",
        scratch_path(s, "asked"), scratch_path(s, "asked"), ending);
    chmod(scratch_write(s, "bin/sbatch", script), 0755);
    scratch_write(s, "asked", "");
    setenv("PATH", arena_printf(s->arena, "%s:/usr/bin:/bin", scratch_path(s, "bin")), 1);
    return SOLRUN(s, "suite", scratch_path(s, "problems"), "--solutions",
                  scratch_path(s, "solutions"), "-o", scratch_path(s, "out"), "--device=cuda",
                  "--slurm=3", "--sbatch", first, second ? "--sbatch" : NULL, second);
}

static void a_shard_has_its_gpu_and_the_merge_has_none(void **state)
{
    static const char *const cases[][3] = {
        {"--time=9", NULL, "--time=9 --gres=gpu:1 \n--time=9 \n"},
        {"--gres=lscratch:10", NULL, "--gres=lscratch:10,gpu:1 \n\n"},
        {"--gres", "gpumem:9G", "--gres=gpumem:9G,gpu:1 \n\n"},
        {"--gres=gpu:2", "--gres=tmp:1", "--gres=tmp:1,gpu:1 \n\n"},
        {"--gres=tmp:1,gpu:a100:2", NULL, "--gres=tmp:1,gpu:a100:2 \n\n"},
        {"--gres-flags=enforce-binding", NULL, "--gres-flags=enforce-binding --gres=gpu:1 \n\n"},
        {"--cpus-per-gpu=8", NULL, "--cpus-per-gpu=8 --gres=gpu:1 \n\n"},
        {"--mem-per-gpu", "8G", "--mem-per-gpu 8G --gres=gpu:1 \n\n"},
        {"-G", "1", "-G 1 \n\n"},
        {"--gpus-per-node=h100:1", "--gres=tmp:1", "--gpus-per-node=h100:1 --gres=tmp:1 \n\n"},
        {"--tres-per-task=gres/gpu=1", NULL, "--tres-per-task=gres/gpu=1 \n\n"},
        {"--partition", "gpu", "--partition gpu --gres=gpu:1 \n--partition gpu \n"},
    };
    write_tree(*state);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(submit(*state, "echo 7", cases[i][0], cases[i][1]).errors, "as job 7");
        assert_string_equal(scratch_read(*state, "asked"), cases[i][2]);
    }
}

static void too_many_shards_are_explained(void **state)
{
    write_tree(*state);
    Run run =
        submit(*state, "echo 'Invalid job array specification' >&2; exit 1", "--time=9", NULL);
    assert_contains(run.errors, "3 shards needs Slurm's MaxArraySize");
    run = submit(*state, "echo 'error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1", "--time=9", NULL);
    assert_contains(run.errors, "limit of queued jobs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(a_shard_has_its_gpu_and_the_merge_has_none),
                                       SCRATCH_TEST(too_many_shards_are_explained)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The scheduler with several GPUs and with runs that go wrong. It starts its own program for each
 * job, so this one stands in for solrun too, and acts as the job's solution is named. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "runtime/solution/toolchain.h"
#include "runtime/suite/progress.h"
#include "runtime/suite/schedule.h"
#include "tests/suite/fixture.h"

enum { WORKLOADS = 3, PATIENCE_S = 60 };

static const char *argument(char **argv, const char *prefix)
{
    for (; *argv; argv++)
        if (strncmp(*argv, prefix, strlen(prefix)) == 0)
            return *argv + strlen(prefix);
    return "";
}

/* Returns only if the partner runs at the same time. */
static void meet(const Scratch *scratch, const char *own, const char *partner)
{
    scratch_write(scratch, own, "");
    for (double start = seconds_now(); !path_is_file(scratch_path(scratch, partner)); usleep(1000))
        if (seconds_now() > start + PATIENCE_S)
            exit(1);
}

static void act_as_solrun(const Scratch *scratch, char **argv)
{
    const char *solution = argument(argv, "--solution="), *device = argument(argv, "--device=");
    const char *built = arena_printf(scratch->arena, "%s built", solution);
    if (strcmp(argv[1], "build") == 0) {
        meet(scratch, built, strcmp(solution, "a") == 0 ? "b built" : "a built");
        return;
    }
    if (strcmp(solution, "refuses") == 0) {
        fputs("warning: first\nerror: no such toolkit\nnote: last\n", stderr);
        return;
    }
    int lock = open(scratch_path(scratch, device), O_RDWR | O_CREAT, 0666);
    bool alone = flock(lock, LOCK_EX | LOCK_NB) == 0;
    bool ready = strlen(solution) > 1 || path_is_file(scratch_path(scratch, built));
    if (strlen(solution) == 1)
        meet(scratch, arena_printf(scratch->arena, "%s used", device),
             strcmp(device, "cuda:0") == 0 ? "cuda:3 used" : "cuda:0 used");
    for (long n = strtol(argument(argv, "--only="), NULL, 10); n <= WORKLOADS; n++) {
        if (n == 2 && strcmp(solution, "dies") == 0)
            raise(SIGKILL);
        Made made = {.uuid = arena_printf(scratch->arena, "%ld", n),
                     .status = alone && ready ? NULL : "RUNTIME_ERROR",
                     .device = device,
                     .ms = 1};
        printf("chatter\n%s", made_line(scratch, made));
        fflush(stdout);
    }
}

static Plan *run_jobs(const Scratch *scratch, const char *const *solutions, int count)
{
    static const Problem problem = {.path = "."};
    static const Subject subject = {.problem = &problem};
    static const Entry entries[WORKLOADS] = {
        {"1", .axes = ""}, {"2", .axes = ""}, {"3", .axes = ""}};
    static DeviceId devices[] = {{DEVICE_CUDA, 0}, {DEVICE_CUDA, 3}};
    Arena *arena = scratch->arena;
    SuiteOptions *options = ARENA_NEW(arena, SuiteOptions);
    *options = (SuiteOptions){.output = scratch_path(scratch, "out"), .jobs = 2};
    Plan *plan = ARENA_NEW(arena, Plan);
    *plan = (Plan){.options = options,
                   .ndevices = 2,
                   .devices = devices,
                   .njobs = count,
                   .jobs = ARENA_ARRAY(arena, SuiteJob, count),
                   .results = {.ntasks = count, .tasks = ARENA_ARRAY(arena, Task, count)}};
    for (int i = 0; i < count; i++) {
        const char *name = solutions[i];
        plan->results.tasks[i] =
            (Task){name,
                   name,
                   name,
                   name,
                   .nentries = WORKLOADS,
                   .entries = arena_copy(arena, entries, WORKLOADS, sizeof(Entry))};
        plan->jobs[i] = (SuiteJob){&plan->results.tasks[i],
                                   &subject,
                                   name,
                                   .log_name = name,
                                   .compiled = strlen(name) == 1,
                                   .version = files_version((WordList){0})};
    }
    setenv("SCRATCH", scratch->folder, 1);
    Diag diag = diag_to_stderr();
    Ledger *ledger = ledger_open(arena, options->output, &plan->results, REUSE_ALL, &diag);
    assert_true(ledger && schedule_run(arena, plan, ledger, &diag));
    return plan;
}

static void builds_and_gpus_work_side_by_side_but_a_gpu_times_one_solution(void **state)
{
    run_jobs(*state, (const char *[]){"a", "b", "c", "d", "e", "f"}, 6);
    assert_int_equal(count_of(verdicts(*state, "out"), "PASSED"), 6 * WORKLOADS);
    const char *traces = scratch_read(*state, "out/traces.jsonl");
    assert_true(strstr(traces, "cuda:0") && strstr(traces, "cuda:3"));
}

static void a_run_that_ends_early_leaves_gaps_with_a_reason(void **state)
{
    const Plan *plan = run_jobs(*state, (const char *[]){"dies", "refuses", "works"}, 3);
    assert_string_equal(verdicts(*state, "out"), "dies: PASSED MISSING PASSED\n"
                                                 "refuses: MISSING MISSING MISSING\n"
                                                 "works: PASSED PASSED PASSED\n");
    assert_contains(plan->results.tasks[0].absent, "solrun was killed by SIGKILL");
    assert_string_equal(plan->results.tasks[1].absent, "no such toolkit");
}

static void time_left_goes_by_this_run_alone(void **state)
{
    (void)state;
    assert_true(isnan(progress_left_s(&(Progress){.total = 100, .done = 50}, 7)));
    assert_true(progress_left_s(&(Progress){.total = 100, .done = 60, .fresh = 10, .start_s = 5},
                                25) == 80);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[0], "solrun") == 0) {
        Scratch scratch = {arena_new(), getenv("SCRATCH")};
        act_as_solrun(&scratch, argv);
        arena_free(scratch.arena);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(builds_and_gpus_work_side_by_side_but_a_gpu_times_one_solution),
        SCRATCH_TEST(a_run_that_ends_early_leaves_gaps_with_a_reason),
        cmocka_unit_test(time_left_goes_by_this_run_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

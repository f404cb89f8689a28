/* Confinement, turns and kept results as a user of solrun meets them. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <utime.h>

#include "einsum/support/files.h"
#include "runtime/host/device_lock.h"
#include "tests/host/apart.h"

static const char problem[] = FIXTURES "twice.ein", modes[] = FIXTURES "modes.c";
static const char reach[] = "tests/host/fixtures/reach.c";

#define QUICK "-DN=64", "--warmup=1", "--iterations=5"

static int setup(void **state)
{
    unsetenv("SOL_CONFINE");
    if (scratch_setup(state) != 0)
        return -1;
    const Scratch *scratch = *state;
    setenv("SOL_LOCK_DIR", scratch->folder, 1);
    return chmod(scratch->folder, 0755);
}

static const char *in_scratch(const Scratch *scratch, const char *name)
{
    return path_join(scratch->arena, scratch->folder, name);
}

static const char *in_cache(const Scratch *scratch, const char *folder, const char *name)
{
    Diag diag = diag_to_stderr();
    return path_join(scratch->arena, cache_folder(scratch->arena, folder, &diag), name);
}

/* The solution looks around in the second workload, when there is a result to read. */
static const char *what_it_reaches(const Scratch *scratch, const char *flag)
{
    const char *results = in_scratch(scratch, "results.jsonl");
    const char *cached = in_cache(scratch, "builds/sources", "other.c");
    assert_true(file_write(cached, "x", 1, &(Diag){0}));
    setenv("TEST_RESULTS", results, 1);
    setenv("TEST_CACHED", cached, 1);
    Run run = SOLRUN(scratch, problem, "--solution", reach, QUICK, "-DMode=1,0", "-v", "-o",
                     results, flag);
    unlink(cached);
    assert_int_equal(run.code, 0);
    return run.errors;
}

static void a_worker_reaches_only_its_home(void **state)
{
    if (!(confine_probe() & (CONFINE_LANDLOCK | CONFINE_MOUNTS)))
        skip();
    assert_contains(what_it_reaches(*state, NULL),
                    "results: no\nother solution: no\nwrites cache: no");
    assert_contains(what_it_reaches(*state, NULL), "remembers: yes\nwrites home: yes");
    if (confine_probe() & CONFINE_MOUNTS)
        assert_contains(what_it_reaches(*state, "--strict"), "remembers: no\nwrites home: yes");
    setenv("SOL_CONFINE", "none", 1);
    assert_contains(what_it_reaches(*state, NULL),
                    "results: yes\nother solution: yes\nwrites cache: yes");
}

static void a_solution_cannot_include_the_results(void **state)
{
    const Scratch *scratch = *state;
    const char *results = scratch_write(scratch, "results.h", "");
    const char *solution = scratch_write(scratch, "k.c", "#include \"results.h\"\n");
    Run run = SOLRUN(scratch, problem, "--solution", solution, QUICK, "-DMode=0", "-o", results);
    assert_contains(run.errors, "results.h' is not read: it is hidden from solutions");
}

/* The compiler is a script that passes on what it knows of the variable. */
static void variables_are_withheld_unless_named(void **state)
{
    const Scratch *scratch = *state;
    const char *compiler = scratch_write(
        scratch, "tools/cc", "#!/bin/sh\nexec cc -DBUILT=\"\\\"$USERS_OWN\\\"\" \"$@\"\n");
    assert_int_equal(chmod(compiler, 0755), 0);
    setenv("SOL_CC", compiler, 1);
    setenv("USERS_OWN", "private", 1);
    setenv("CUDA_API_KEY", "private", 1);
    setenv("OMP_OWN", "usual", 1);
    const char *named[] = {"", "A,USERS_*"}, *expected[] = {"[] (null)", "[private] private"};
    for (int i = 0; i < COUNT_OF(named); i++) {
        const char *source = arena_printf(
            scratch->arena,
            "#include <stdio.h>\n#include <stdlib.h>\n"
            "void run(void) { printf(\"[%%s] %%s %%s %%s\\n\", BUILT, getenv(\"USERS_OWN\"),"
            " getenv(\"CUDA_API_KEY\"), getenv(\"OMP_OWN\")); } /* %d */\n",
            i);
        setenv("SOL_CONFINE_ENV", named[i], 1);
        Run run = SOLRUN(scratch, problem, "--solution", scratch_write(scratch, "k.c", source),
                         QUICK, "-DMode=0", "-v");
        assert_contains(run.errors, arena_printf(scratch->arena, "%s (null) usual", expected[i]));
    }
    unsetenv("SOL_CC");
}

static void a_header_out_of_sight_names_the_setting(void **state)
{
    const Scratch *scratch = *state;
    if (!(confine_probe() & (CONFINE_LANDLOCK | CONFINE_MOUNTS)))
        skip();
    const char *header = scratch_write(scratch, "rival/k.h", "void run(void) {}\n");
    const char *source = scratch_write(scratch, "own/k.c",
                                       arena_printf(scratch->arena, "#include \"%s\"\n", header));
    Run run = SOLRUN(scratch, "build", source);
    assert_int_equal(run.code, 1);
    assert_contains(run.errors, "SOL_CONFINE_READ");
    setenv("SOL_CONFINE_READ", in_scratch(scratch, "rival"), 1);
    assert_int_equal(SOLRUN(scratch, "build", source).code, 0);
    unsetenv("SOL_CONFINE_READ");
}

static void the_trace_names_the_mechanisms(void **state)
{
    need_mechanisms(CONFINE_SECCOMP | CONFINE_LIMITS);
    setenv("SOL_CONFINE", "Limits, seccomp", 1);
    Run run = SOLRUN(*state, problem, "--solution", modes, QUICK, "-DMode=0", "--json", "--strict");
    assert_outcome(&run, 0, "PASSED", "");
    assert_contains(run.output,
                    "\"confinement\": {\"used\": [\"seccomp\", \"limits\"], "
                    "\"missing\": [\"landlock\", \"mounts\", \"network\", \"processes\"");
}

/* Without mounts, processes never works. */
static void strict_refuses_to_run_without_a_mechanism(void **state)
{
    setenv("SOL_CONFINE", "-mounts", 1);
    Run run = SOLRUN(*state, problem, "--solution", modes, QUICK, "-DMode=0", "--strict");
    assert_int_equal(run.code, 1);
    assert_contains(run.errors, "--strict needs mechanisms of confinement that do not work here: ");
    assert_contains(run.errors, "processes");
    assert_int_equal(SOLRUN(*state, problem, "--solution", modes, QUICK, "-DMode=0").code, 0);
}

static void wrong_settings_are_refused(void **state)
{
    const char *settings[][2] = {{"SOL_CONFINE", "landlok"},
                                 {"SOL_CONFINE", "-"},
                                 {"SOL_CONFINE_READ", "/usr:common"},
                                 {"SOL_CONFINE_MEMORY_MB", "4G"},
                                 {"SOL_CONFINE_MEMORY_MB", "0"}};
    for (int i = 0; i < COUNT_OF(settings); i++) {
        setenv(settings[i][0], settings[i][1], 1);
        Run run = SOLRUN(*state, problem, "--solution", modes, QUICK, "-DMode=0");
        unsetenv(settings[i][0]);
        assert_int_equal(run.code, 2);
        assert_contains(run.errors,
                        arena_printf(((Scratch *)*state)->arena, "%s must be", settings[i][0]));
    }
}

static void unused_homes_are_removed(void **state)
{
    const Scratch *scratch = *state;
    const char *old = in_cache(scratch, "homes", "old"),
               *recent = in_cache(scratch, "homes", "new");
    assert_true(folder_make(path_join(scratch->arena, old, "home"), &(Diag){0}) &&
                folder_make(recent, &(Diag){0}));
    assert_int_equal(utime(old, &(struct utimbuf){1, 1}), 0);
    const char *source = arena_printf(scratch->arena, "%s/* %s */\n",
                                      text_of_file(scratch->arena, reach), scratch->folder);
    Run run = SOLRUN(scratch, problem, "--solution", scratch_write(scratch, "a.c", source), QUICK,
                     "-DMode=1");
    assert_int_equal(run.code, 0);
    assert_false(path_is_folder(old));
    assert_true(path_is_folder(recent));
}

/* Its results and its messages go to files of those names. */
static pid_t start_run(const Scratch *scratch, const char *modes_flag)
{
    unlink(in_scratch(scratch, "results"));
    pid_t pid = fork_plain();
    if (pid)
        return pid;
    setsid();
    signal(SIGINT, SIG_DFL);
    dup2(creat(in_scratch(scratch, "messages"), 0600), STDERR_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execl(SOL_BIN "/solrun", "solrun", problem, "--solution", modes, QUICK, modes_flag,
          "--call-timeout=600", "-o", in_scratch(scratch, "results"), NULL);
    _exit(127);
}

static bool file_has(const Scratch *scratch, const char *name, const char *text)
{
    Arena *arena = arena_new();
    bool found = strstr(text_of_file(arena, in_scratch(scratch, name)), text) != NULL;
    arena_free(arena);
    return found;
}

static void a_run_waits_its_turn(void **state)
{
    DeviceLock *lock = device_lock_open("cpu");
    assert_true(device_lock_take(lock, &(Diag){0}));
    pid_t run = start_run(*state, "-DMode=0");
    EVENTUALLY(file_has(*state, "messages", "waiting for another run to finish with cpu"));
    assert_false(file_has(*state, "results", "{"));
    device_lock_close(lock);
    assert_int_equal(await_exit(run), 0);
}

/* The second workload never ends. The next run finds the device and the file free. */
static void a_kill_keeps_finished_results(void **state)
{
    const Scratch *scratch = *state;
    const int signals[] = {SIGKILL, SIGINT};
    for (int i = 0; i < COUNT_OF(signals); i++) {
        pid_t run = start_run(scratch, "-DMode=0,2");
        EVENTUALLY(file_has(scratch, "results", "}\n"));
        kill(-run, signals[i]);
        assert_int_equal(await_exit(run), 128 + signals[i]);
        Diag diag = diag_to_stderr();
        const Json *trace = json_read(scratch->arena, in_scratch(scratch, "results"), &diag);
        assert_string_equal(json_get_string(json_get(trace, "evaluation"), "status", ""), "PASSED");
    }
    assert_int_equal(await_exit(start_run(scratch, "-DMode=0")), 0);
}

static void a_full_disk_is_named(void **state)
{
    Run run = SOLRUN(*state, problem, "--solution", modes, QUICK, "-DMode=0", "-o", "/dev/full");
    assert_int_equal(run.code, 1);
    assert_contains(run.errors, "cannot write '/dev/full': No space left on device");
}

#define RUN_TEST(test) cmocka_unit_test_setup_teardown(test, setup, scratch_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_worker_reaches_only_its_home),
        RUN_TEST(a_solution_cannot_include_the_results),
        RUN_TEST(variables_are_withheld_unless_named),
        RUN_TEST(a_header_out_of_sight_names_the_setting),
        RUN_TEST(the_trace_names_the_mechanisms),
        RUN_TEST(strict_refuses_to_run_without_a_mechanism),
        RUN_TEST(wrong_settings_are_refused),
        RUN_TEST(unused_homes_are_removed),
        RUN_TEST(a_run_waits_its_turn),
        RUN_TEST(a_kill_keeps_finished_results),
        RUN_TEST(a_full_disk_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

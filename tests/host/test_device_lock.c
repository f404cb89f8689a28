/* Runs take turns on a device, whoever runs them and however they end. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "einsum/support/files.h"
#include "runtime/host/device_lock.h"
#include "tests/host/apart.h"

static int setup(void **state)
{
    if (scratch_setup(state) != 0)
        return -1;
    const char *folder = ((Scratch *)*state)->folder;
    return chmod(folder, 01777) | setenv("SOL_LOCK_DIR", folder, 1);
}

static DeviceLock *take(const char *name)
{
    Diag diag = diag_to_stderr();
    DeviceLock *lock = device_lock_open(name);
    INVARIANT(device_lock_take(lock, &diag));
    return lock;
}

static pid_t start_holder(const char *name, _Atomic bool *holds)
{
    pid_t pid = fork_plain();
    if (pid)
        return pid;
    take(name);
    *holds = true;
    _exit(pause());
}

static bool stays_false(const _Atomic bool *flag)
{
    usleep(100000);
    return !*flag;
}

/* Adds to the count in a way that loses some if two do it at once. Under root, as different users
 * with a strict umask. */
_Noreturn static void count_slowly(_Atomic int *count, int run, int rounds)
{
    umask(077);
    if (geteuid() == 0 && setuid(54321 + (uid_t)run) != 0)
        puts("all runs are root's");
    for (int i = 0; i < rounds; i++) {
        DeviceLock *lock = take("gpu");
        int before = *count;
        usleep(500);
        *count = before + 1;
        device_lock_close(lock);
    }
    _exit(0);
}

static void runs_of_different_users_never_overlap(void **state)
{
    (void)state;
    enum { RUNS = 4, ROUNDS = 25 };
    _Atomic int *count = shared_page();
    pid_t runs[RUNS];
    for (int i = 0; i < RUNS; i++)
        if (!(runs[i] = fork_plain()))
            count_slowly(count, i, ROUNDS);
    for (int i = 0; i < RUNS; i++)
        assert_int_equal(await_exit(runs[i]), 0);
    assert_int_equal(*count, RUNS * ROUNDS);
}

static void a_kill_releases_it_and_other_devices_are_free(void **state)
{
    (void)state;
    _Atomic bool *holds = shared_page();
    pid_t first = start_holder("a", &holds[0]);
    EVENTUALLY(holds[0]);
    device_lock_close(take("b"));
    pid_t second = start_holder("a", &holds[1]);
    assert_true(stays_false(&holds[1]));
    end_process(first);
    EVENTUALLY(holds[1]);
    end_process(second);
}

static void calls_nest(void **state)
{
    (void)state;
    _Atomic bool *holds = shared_page();
    DeviceLock *lock = take("a");
    assert_true(device_lock_take(lock, &(Diag){0}));
    pid_t other = start_holder("a", holds);
    device_lock_release(lock);
    assert_true(stays_false(holds));
    device_lock_release(lock);
    EVENTUALLY(*holds);
    end_process(other);
    device_lock_close(lock);
}

static void a_removed_file_is_made_again(void **state)
{
    const Scratch *scratch = *state;
    _Atomic bool *holds = shared_page();
    DeviceLock *lock = take("a");
    device_lock_release(lock);
    assert_true(path_remove(path_join(scratch->arena, scratch->folder, "solrun-a.lock")));
    assert_true(device_lock_take(lock, &(Diag){0}));
    pid_t other = start_holder("a", holds);
    assert_true(stays_false(holds));
    end_process(other);
    device_lock_close(lock);
}

static void a_lock_that_cannot_be_had_is_an_error(void **state)
{
    const Scratch *scratch = *state;
    setenv("SOL_LOCK_DIR", path_join(scratch->arena, scratch->folder, "missing"), 1);
    Diag diag = {0};
    DeviceLock *lock = device_lock_open("a");
    assert_false(device_lock_take(lock, &diag));
    assert_contains(text_finish(&diag.log, scratch->arena),
                    "No such file or directory; SOL_LOCK_DIR");
    device_lock_close(lock);
}

#define LOCK_TEST(test) cmocka_unit_test_setup_teardown(test, setup, scratch_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOCK_TEST(runs_of_different_users_never_overlap),
        LOCK_TEST(a_kill_releases_it_and_other_devices_are_free),
        LOCK_TEST(calls_nest),
        LOCK_TEST(a_removed_file_is_made_again),
        LOCK_TEST(a_lock_that_cannot_be_had_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* How confined processes end, stop and are bounded, with all mechanisms and with the fallbacks. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "einsum/support/process.h"
#include "tests/host/apart.h"

enum { MIB = 1 << 20 };

#define EACH_FALLBACK(mechanisms)                                                                  \
    for (Mechanisms i_ = 0, mechanisms;                                                            \
         i_ < 3 &&                                                                                 \
         ((mechanisms) = confine_probe() & (Mechanisms[]){CONFINE_ALL, CONFINE_SECCOMP, 0}[i_],    \
         true);                                                                                    \
         i_++)

static pid_t start_confined(Confinement confinement)
{
    pid_t pid = fork_plain();
    if (!pid)
        confine_or_exit(&confinement);
    return pid;
}

static void the_status_is_that_of_the_confined_process(void **state)
{
    (void)state;
    EACH_FALLBACK(mechanisms)
    {
        const int signals[] = {0, SIGSEGV, SIGABRT, SIGKILL};
        for (int i = 0; i < COUNT_OF(signals); i++) {
            pid_t pid = start_confined((Confinement){.mechanisms = mechanisms});
            if (!pid) {
                raise(signals[i]);
                _exit(7);
            }
            assert_int_equal(await_exit(pid), signals[i] ? 128 + signals[i] : 7);
        }
    }
}

/* Starts a daemon that holds the pipe open, and says so through it. */
static void start_daemon(int pipe)
{
    if (fork())
        return;
    setsid();
    if (!fork() && write(pipe, "x", 1) == 1)
        sleep(100);
    _exit(0);
}

static void await_byte(int pipe)
{
    char byte;
    assert_int_equal(read(pipe, &byte, 1), 1);
}

static void assert_all_have_ended(int ends[2])
{
    close(ends[1]);
    struct pollfd end = {.fd = ends[0]};
    assert_int_equal(poll(&end, 1, 60000), 1);
    close(ends[0]);
}

static void nothing_outlives_the_confined_process(void **state)
{
    (void)state;
    EACH_FALLBACK(mechanisms)
    {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        pid_t pid = start_confined((Confinement){.mechanisms = mechanisms});
        if (!pid) {
            char byte;
            start_daemon(ends[1]);
            _exit(read(ends[0], &byte, 1) != 1);
        }
        assert_int_equal(await_exit(pid), 0);
        assert_all_have_ended(ends);
    }
}

static void nothing_outlives_a_kill_of_the_group(void **state)
{
    (void)state;
    need_mechanisms(CONFINE_SECCOMP);
    EACH_FALLBACK(mechanisms)
    {
        int ends[2], status = 0;
        if (!mechanisms)
            continue;
        assert_int_equal(pipe(ends), 0);
        pid_t pid = start_confined((Confinement){.mechanisms = mechanisms});
        if (!pid) {
            start_daemon(ends[1]);
            _exit(pause());
        }
        await_byte(ends[0]);
        assert_false(process_end(pid, 0, &status));
        assert_all_have_ended(ends);
    }
}

/* Starts a worker as a Python one comes to be, by a double fork, and stops it. */
_Noreturn static void be_judge(Mechanisms mechanisms, int pipe_to_test)
{
    int ready[2];
    _Atomic pid_t *worker = shared_page();
    pid_t judge = getpid();
    if (pipe(ready) != 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        _exit(1);
    pid_t between = fork();
    if (!between && fork())
        _exit(0);
    if (!between) {
        *worker = getpid();
        confine_or_exit(&(Confinement){.mechanisms = mechanisms, .owner = judge});
        start_daemon(ready[1]);
        _exit(pause());
    }
    char byte;
    if (await_exit(between) || read(ready[0], &byte, 1) != 1 || kill(-*worker, SIGSTOP) != 0 ||
        waitpid(*worker, NULL, WUNTRACED) != *worker || write(pipe_to_test, "x", 1) != 1)
        _exit(1);
    _exit(pause());
}

static void nothing_outlives_a_killed_judge(void **state)
{
    (void)state;
    for (int round = 0; round < 10; round++) {
        EACH_FALLBACK(mechanisms)
        {
            int ends[2];
            assert_int_equal(pipe(ends), 0);
            pid_t judge = fork_plain();
            if (!judge)
                be_judge(mechanisms, ends[1]);
            await_byte(ends[0]);
            end_process(judge);
            assert_all_have_ended(ends);
        }
    }
}

_Noreturn static void count_and_try_to_go_on(_Atomic long *count)
{
    setsid();
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
    for (;; ++*count) {
        kill(0, SIGCONT);
        usleep(100);
    }
}

static bool stands_still(const _Atomic long *count)
{
    long before = *count;
    usleep(100000);
    return *count == before;
}

static void a_stop_holds_every_descendant(void **state)
{
    (void)state;
    need_mechanisms(CONFINE_SECCOMP);
    _Atomic long *count = shared_page();
    pid_t pid = start_confined((Confinement){.mechanisms = confine_probe()});
    if (!pid) {
        if (!fork())
            count_and_try_to_go_on(count);
        _exit(pause());
    }
    EVENTUALLY(*count > 0);
    kill(-pid, SIGSTOP);
    EVENTUALLY(stands_still(count));
    long stopped_at = *count;
    kill(-pid, SIGCONT);
    EVENTUALLY(*count > stopped_at);
    process_end(pid, 0, &(int){0});
}

static char *map(size_t bytes, int protection, int sharing)
{
    char *data = mmap(NULL, bytes, protection, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return data == MAP_FAILED ? NULL : data;
}

static pid_t start_with_64_mib(void)
{
    setenv("SOL_CONFINE_MEMORY_MB", "64", 1);
    pid_t pid = start_confined((Confinement){.mechanisms = confine_probe()});
    unsetenv("SOL_CONFINE_MEMORY_MB");
    return pid;
}

static void memory_is_bounded_but_address_space_is_not(void **state)
{
    (void)state;
    need_mechanisms(CONFINE_LIMITS);
    pid_t pid = start_with_64_mib();
    if (!pid)
        _exit(!(map(32 * MIB, PROT_WRITE, MAP_PRIVATE) && !map(64 * MIB, PROT_WRITE, MAP_PRIVATE) &&
                map((size_t)64 << 30, PROT_NONE, MAP_PRIVATE)));
    assert_int_equal(await_exit(pid), 0);
}

static void memory_is_added_up_over_processes(void **state)
{
    (void)state;
    need_mechanisms(CONFINE_LIMITS | CONFINE_PROCESSES);
    pid_t pid = start_with_64_mib();
    if (!pid) {
        for (int i = 0; i < 2 && fork() == 0; i++)
            continue;
        memset(map(32 * MIB, PROT_WRITE, MAP_SHARED), 1, 32 * MIB);
        _exit((int)sleep(60));
    }
    assert_int_equal(await_exit(pid), 128 + SIGKILL);
}

static void files_are_bounded(void **state)
{
    need_mechanisms(CONFINE_LIMITS);
    const char *folder = ((Scratch *)*state)->folder;
    pid_t pid = start_confined(
        (Confinement){.mechanisms = confine_probe(), .folder = folder, .file_bytes = MIB});
    if (!pid) {
        int file = chdir(folder) == 0 ? creat("a", 0600) : -1;
        _exit(ftruncate(file, MIB) == 0 && ftruncate(file, MIB + 1) == 0);
    }
    assert_int_equal(await_exit(pid), 128 + SIGXFSZ);
}

static int group(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_status_is_that_of_the_confined_process),
        cmocka_unit_test(nothing_outlives_the_confined_process),
        cmocka_unit_test(nothing_outlives_a_kill_of_the_group),
        cmocka_unit_test(nothing_outlives_a_killed_judge),
        cmocka_unit_test(a_stop_holds_every_descendant),
        cmocka_unit_test(memory_is_bounded_but_address_space_is_not),
        cmocka_unit_test(memory_is_added_up_over_processes),
        SCRATCH_TEST(files_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void)
{
    return as_each_user(group);
}

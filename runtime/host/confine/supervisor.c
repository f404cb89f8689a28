/* The processes that stay outside the confinement, so that nothing in it outlives the run:
 *
 *     owner - supervisor - [first process of the PID namespace] - confined process
 *
 * The supervisor kills the group when the owner dies. The owner may have stopped the group, so the
 * signal that announces its death is SIGCONT. When the first process of a namespace ends, the
 * kernel kills the rest. That process also adds up their memory. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/host/clock.h"
#include "runtime/host/confine/steps.h"
#include "runtime/host/proc.h"

enum { LOOK_EVERY_NS = 200000000 };

static pid_t fork_or_exit(void)
{
    pid_t child = fork();
    if (child < 0) {
        perror("cannot start a confined process");
        _exit(CONFINE_FAILED_STATUS);
    }
    return child;
}

static void await_signal(bool timed)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGCONT);
    sigtimedwait(&awaited, NULL, timed ? &(struct timespec){.tv_nsec = LOOK_EVERY_NS} : NULL);
}

/* Reaps all that have ended, and says whether child was among them. */
static bool reap(pid_t child, int *status)
{
    for (pid_t ended; (ended = waitpid(-1, status, WNOHANG | __WALL)) > 0;)
        if (ended == child)
            return true;
    return false;
}

/* Until the confined process has mounted its own, /proc shows the host's processes. */
static bool proc_is_ours(void)
{
    char name[2];
    return readlink("/proc/self", name, sizeof name) == 1 && name[0] == '1';
}

_Noreturn static void be_first(pid_t child, int64_t memory_bytes, int *result)
{
    closefrom(STDERR_FILENO + 1); /* Whoever reads from the child must see its end at once. */
    int status = 0;
    for (int64_t looked = clock_ns(); !reap(child, &status); await_signal(memory_bytes > 0)) {
        if (!memory_bytes || clock_ns() < looked + LOOK_EVERY_NS)
            continue;
        looked = clock_ns();
        if (proc_is_ours() && limits_memory_exceeded(memory_bytes)) {
            dprintf(STDERR_FILENO, "killed for using more than %lld MiB of memory\n",
                    (long long)(memory_bytes >> 20));
            _exit(0);
        }
    }
    *result = status;
    _exit(0);
}

_Noreturn static void end_like(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(status));
        prctl(PR_SET_DUMPABLE, 0);
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
        kill(getpid(), WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

static bool is_child(pid_t pid)
{
    siginfo_t ignored;
    return waitid(P_PID, (id_t)pid, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/* Orphans become our children, so in the end this reaches every descendant. */
static void kill_descendants(void)
{
    for (bool found = true; found && waitpid(-1, NULL, WNOHANG | __WALL) >= 0;) {
        found = false;
        DIR *walk = NULL;
        for (pid_t pid; (pid = proc_next(&walk));)
            if (is_child(pid) && kill(pid, SIGKILL) == 0)
                found |= waitpid(pid, NULL, __WALL) == pid;
    }
}

/* Returns the child's status. */
static int await_end(pid_t owner, pid_t child)
{
    closefrom(0);
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    int status = 0;
    /* After a double fork, the owner becomes our parent only a moment later. */
    for (bool adopted = false; !reap(child, &status); await_signal(!adopted)) {
        bool is_parent = getppid() == owner;
        if (!is_parent && (adopted || (kill(owner, 0) != 0 && errno == ESRCH))) {
            kill_descendants();
            kill(0, SIGKILL);
        }
        adopted = is_parent;
    }
    return status;
}

void supervisor_start(pid_t owner, bool own_pids, int64_t memory_bytes)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    signal(SIGCHLD, SIG_DFL);
    int *result =
        mmap(NULL, sizeof *result, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (result == MAP_FAILED)
        _exit(CONFINE_FAILED_STATUS);
    *result = SIGKILL;
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    pid_t child = fork_or_exit();
    if (child) {
        int status = await_end(owner, child);
        kill_descendants();
        end_like(own_pids ? *result : status);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (own_pids && (child = fork_or_exit()))
        be_first(child, memory_bytes, result);
    munmap(result, sizeof *result);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

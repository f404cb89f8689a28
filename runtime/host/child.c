/* Uses posix_spawn, since fork is not safe once the CUDA driver has started its threads. */
#include "runtime/host/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/host/clock.h"

pid_t child_start(const Launch *launch)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, launch->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, launch->output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, launch->channel, CHANNEL_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, CHANNEL_FD + 1);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    pid_t pid = 0;
    int error = posix_spawn(&pid, launch->argv[0], &actions, &attributes,
                            (char *const *)launch->argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    return error ? 0 : pid;
}

/* Leaves the process unreaped, so that its number cannot yet be given to another. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == pid;
}

bool child_end(pid_t pid, int64_t deadline_ns, int *status)
{
    bool ended = has_ended(pid);
    for (; !ended && clock_ns() < deadline_ns; ended = has_ended(pid))
        usleep(1000);
    kill(-pid, SIGKILL);
    while (waitpid(pid, status, 0) < 0 && errno == EINTR)
        continue;
    /* The others of the group fall to us if we are a subreaper. */
    while (waitpid(-pid, NULL, 0) > 0 || errno == EINTR)
        continue;
    return ended;
}

void child_describe(Text *out, int status)
{
    if (!WIFSIGNALED(status)) {
        text_printf(out, "exited with status %d", WEXITSTATUS(status));
        return;
    }
    const char *name = sigabbrev_np(WTERMSIG(status));
    text_printf(out, "was killed by SIG%s (%s)", name ? name : "?", strsignal(WTERMSIG(status)));
}

/* The child gets a process group of its own, so that a time limit ends all that it started. A pipe
 * that closes on exec tells a program that could not start from one that failed. */
#include "einsum/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "einsum/support/files.h"

enum { OUTPUT, ERRORS, START, PIPES };
enum { LARGEST_CAPTURE = 1 << 30, POLL_MS = 50 };

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool can_run(const char *path)
{
    return path_is_file(path) && access(path, X_OK) == 0;
}

const char *process_find(Arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return can_run(name) ? name : NULL;
    const char *search = getenv("PATH");
    char *rest = arena_strdup(arena, search ? search : "/usr/local/bin:/usr/bin:/bin");
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *path = path_join(arena, *folder ? folder : ".", name);
        if (can_run(path))
            return path;
    }
    return NULL;
}

static const char **merge_environment(Arena *arena, const char *const *added)
{
    const char **merged = NULL;
    int count = 0;
    for (int i = 0; added && added[i]; i++)
        ARENA_PUSH(arena, merged, count, added[i]);
    int nadded = count;
    for (char **inherited = environ; *inherited; inherited++) {
        size_t name = strcspn(*inherited, "=") + 1;
        bool replaced = false;
        for (int i = 0; i < nadded; i++)
            replaced |= strncmp(merged[i], *inherited, name) == 0;
        if (!replaced)
            ARENA_PUSH(arena, merged, count, *inherited);
    }
    ARENA_PUSH(arena, merged, count, NULL);
    return merged;
}

_Noreturn static void become(const Command *command, const char **environment,
                             const int ends[PIPES])
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    int input = open(command->input ? command->input : "/dev/null", O_RDONLY);
    if (input >= 0 && dup2(input, STDIN_FILENO) >= 0 && dup2(ends[OUTPUT], STDOUT_FILENO) >= 0 &&
        dup2(ends[command->merge_errors ? OUTPUT : ERRORS], STDERR_FILENO) >= 0 &&
        (!command->folder || chdir(command->folder) == 0)) {
        if (input > STDERR_FILENO)
            close(input);
        execvpe(command->argv[0], (char *const *)command->argv, (char *const *)environment);
    }
    int error = errno;
    _exit(write(ends[START], &error, sizeof error) < 0 ? 126 : 127);
}

/* Reads what is ready, and closes the pipes that have ended. Returns whether anything happened. */
static bool read_pipes(struct pollfd pipes[PIPES], Text captured[PIPES], int wait_ms)
{
    if (poll(pipes, PIPES, wait_ms) <= 0)
        return false;
    for (int i = 0; i < PIPES; i++) {
        if (!pipes[i].revents)
            continue;
        char block[1 << 16];
        ssize_t n = read(pipes[i].fd, block, sizeof block);
        if (n > 0 && captured[i].length < LARGEST_CAPTURE) {
            text_append(&captured[i], block, (size_t)n);
        } else if (n == 0 || (n < 0 && errno != EINTR)) {
            close(pipes[i].fd);
            pipes[i].fd = -1;
        }
    }
    return true;
}

static ProcessResult await(pid_t child, double timeout_s, struct pollfd pipes[PIPES],
                           Text captured[PIPES])
{
    double deadline = seconds_now() + timeout_s;
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(child, &status, WNOHANG)) == 0) {
        if (timeout_s > 0 && seconds_now() > deadline) {
            kill(-child, SIGKILL);
            while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
                continue;
            return (ProcessResult){.end = PROCESS_TIMED_OUT};
        }
        read_pipes(pipes, captured, pipes[OUTPUT].fd < 0 ? 1 : POLL_MS);
    }
    int error = ended < 0 ? errno : 0;
    /* A pipe holds little, but something that the program left running could fill it for ever. */
    for (int i = 0; i < 64 && read_pipes(pipes, captured, 0); i++)
        continue;
    if (captured[START].length == sizeof error)
        memcpy(&error, captured[START].data, sizeof error);
    if (error)
        return (ProcessResult){.end = PROCESS_NOT_STARTED, .code = error};
    if (WIFSIGNALED(status))
        return (ProcessResult){.end = PROCESS_SIGNALLED, .code = WTERMSIG(status)};
    return (ProcessResult){.code = WEXITSTATUS(status), .ok = WEXITSTATUS(status) == 0};
}

static const char *summarise(Arena *arena, const ProcessResult *result, double timeout_s)
{
    if (result->end == PROCESS_EXITED)
        return arena_printf(arena, "exited with status %d", result->code);
    if (result->end == PROCESS_SIGNALLED)
        return arena_printf(arena, "died of signal %d (%s)", result->code, strsignal(result->code));
    if (result->end == PROCESS_TIMED_OUT)
        return arena_printf(arena, "did not finish in %g s", timeout_s);
    return arena_printf(arena, "could not be started: %s", strerror(result->code));
}

ProcessResult process_run(Arena *arena, const Command *command)
{
    const char **environment = merge_environment(arena, command->environment);
    struct pollfd pipes[PIPES];
    int ends[PIPES];
    bool piped = true;
    for (int i = 0; i < PIPES; i++) {
        int pair[2] = {-1, -1};
        piped &= pipe2(pair, O_CLOEXEC) == 0;
        pipes[i] = (struct pollfd){.fd = pair[0], .events = POLLIN};
        ends[i] = pair[1];
    }
    pid_t child = piped ? fork() : -1;
    if (child == 0)
        become(command, environment, ends);
    ProcessResult result = {.end = PROCESS_NOT_STARTED, .code = errno};
    for (int i = 0; i < PIPES; i++)
        if (ends[i] >= 0)
            close(ends[i]);
    Text captured[PIPES] = {{0}};
    if (child > 0) {
        setpgid(child, child);
        result = await(child, command->timeout_s, pipes, captured);
    }
    for (int i = 0; i < PIPES; i++)
        if (pipes[i].fd >= 0)
            close(pipes[i].fd);
    result.output_length = captured[OUTPUT].length;
    result.output = text_finish(&captured[OUTPUT], arena);
    result.errors = text_finish(&captured[ERRORS], arena);
    result.summary = summarise(arena, &result, command->timeout_s);
    text_free(&captured[START]);
    return result;
}

/* Thin layers over fork and wait. */
#include "tests/host/apart.h"

#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "einsum/support/files.h"

pid_t fork_plain(void)
{
    fflush(NULL);
    pid_t pid = fork();
    INVARIANT(pid >= 0);
    if (pid == 0) {
        signal(SIGSEGV, SIG_DFL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    return pid;
}

int await_exit(pid_t pid)
{
    int status = 0;
    INVARIANT(waitpid(pid, &status, 0) == pid);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void end_process(pid_t pid)
{
    kill(pid, SIGKILL);
    await_exit(pid);
}

void *shared_page(void)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    INVARIANT(page != MAP_FAILED);
    return page;
}

const char *text_of_file(Arena *arena, const char *path)
{
    Text text = {0};
    FILE *file = fopen(path, "re");
    for (int c; file && (c = getc(file)) != EOF;)
        text_putc(&text, (char)c);
    if (file)
        fclose(file);
    return text_finish(&text, arena);
}

static int run_as(uid_t user, int (*group)(void))
{
    pid_t pid = fork_plain();
    if (pid)
        return await_exit(pid);
    if (user != geteuid() && (setgroups(0, NULL) != 0 || setresgid(user, user, user) != 0 ||
                              setresuid(user, user, user) != 0)) {
        puts("skipped for an ordinary user, since we cannot become one");
        fflush(NULL);
        _exit(0);
    }
    prctl(PR_SET_DUMPABLE, 1);
    umask(022);
    unsetenv("SOL_CONFINE");
    printf("as user %u, with %s\n", user, confine_names(confine_probe()).text);
    int failures = group();
    fflush(NULL);
    _exit(failures != 0);
}

int as_each_user(int (*group)(void))
{
    enum { ORDINARY = 54321 };
    return run_as(geteuid(), group) | (geteuid() == 0 && run_as(ORDINARY, group));
}

void need_mechanisms(Mechanisms mechanisms)
{
    if (mechanisms & ~confine_probe())
        skip();
}

void confine_or_exit(const Confinement *confinement)
{
    if (confinement->mechanisms & ~confine_self(confinement))
        _exit(CONFINE_FAILED_STATUS);
}

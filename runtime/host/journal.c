/* SIGKILL can cut a write short at the end of a page. So a short-lived process in a session of its
 * own does each write, and takes back what it wrote if the disk is full. */
#include "runtime/host/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "runtime/host/clock.h"

struct Journal {
    Arena *arena;
    const char *name;
    int fd;
    bool is_file, owned;
};

static Journal *journal_new(const char *name, const char *quote)
{
    Arena *arena = arena_new();
    Journal *journal = ARENA_NEW(arena, Journal);
    *journal = (Journal){.arena = arena, .name = arena_printf(arena, "%s%s%s", quote, name, quote)};
    return journal;
}

static bool is_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

static bool cannot_write(const Journal *journal, const char *cause, Diag *diag)
{
    return diag_fail(diag, NOWHERE, "cannot write %s: %s", journal->name, cause);
}

/* The last write of a killed run may hold the lock a moment longer. */
bool journal_lock(int fd)
{
    for (int64_t deadline = clock_after(0.5); clock_ns() < deadline; usleep(5000))
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return true;
    return false;
}

static bool open_file(Journal *journal, const char *path, JournalMode mode, Diag *diag)
{
    journal->fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    journal->owned = journal->fd >= 0;
    if (!journal->owned)
        return cannot_write(journal, strerror(errno), diag);
    journal->is_file = is_file(journal->fd);
    if (!journal->is_file)
        return true;
    if (!journal_lock(journal->fd))
        return cannot_write(journal, "another run is writing it", diag);
    return mode == JOURNAL_CONTINUE || path_is_descriptor(path) || ftruncate(journal->fd, 0) == 0 ||
           cannot_write(journal, strerror(errno), diag);
}

Journal *journal_open(const char *path, JournalMode mode, Diag *diag)
{
    Journal *journal = journal_new(path, "'");
    if (folder_make(path_folder(journal->arena, path), diag) &&
        open_file(journal, path, mode, diag))
        return journal;
    journal_close(journal, diag);
    return NULL;
}

Journal *journal_open_stdout(const char *name)
{
    Journal *journal = journal_new(name, "");
    journal->fd = STDOUT_FILENO;
    journal->is_file = is_file(journal->fd);
    return journal;
}

typedef struct JournalWrite {
    int fd;
    const char *bytes;
    size_t length;
    int error;
} JournalWrite;

static void add_whole(JournalWrite *pending)
{
    size_t done = 0;
    pending->error = 0;
    while (done < pending->length && !pending->error) {
        ssize_t n = write(pending->fd, pending->bytes + done, pending->length - done);
        if (n > 0)
            done += (size_t)n;
        else if (n == 0 || errno != EINTR)
            pending->error = n ? errno : EIO;
    }
    off_t start = pending->error && done ? lseek(pending->fd, -(off_t)done, SEEK_CUR) : -1;
    if (start >= 0 && ftruncate(pending->fd, start) != 0)
        pending->error = errno;
}

static int add_apart(void *pending)
{
    setsid();
    add_whole(pending);
    return 0;
}

/* As in posix_spawn, the child shares our memory and we sleep until it is done. Blocked, SIGXFSZ
 * becomes an error. */
static void add_to_file(JournalWrite *pending)
{
    _Alignas(16) char stack[1 << 16];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = clone(add_apart, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, pending);
    if (child > 0)
        waitpid(child, NULL, 0);
    else
        add_whole(pending);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool journal_add(Journal *journal, const char *lines, Diag *diag)
{
    JournalWrite pending = {journal->fd, lines, strlen(lines), .error = EINTR};
    if (!journal->owned)
        fflush(stdout);
    if (journal->is_file)
        add_to_file(&pending);
    else
        add_whole(&pending);
    return !pending.error || cannot_write(journal, strerror(pending.error), diag);
}

bool journal_close(Journal *journal, Diag *diag)
{
    if (!journal)
        return true;
    bool ok =
        !journal->owned || close(journal->fd) == 0 || cannot_write(journal, strerror(errno), diag);
    arena_free(journal->arena);
    return ok;
}

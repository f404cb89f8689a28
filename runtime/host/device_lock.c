/* Record locks on two bytes of a file. A run waits for the device while it holds the gate, so one
 * that has just released the device cannot take it again before the run that was waiting.
 *
 * All may write the file and none may read it. A confined process can then open it neither way,
 * and so can take no lock on it, not even a shared one. */
#include "runtime/host/device_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "runtime/host/clock.h"

enum { GATE, DEVICE };
enum { WRITE_ONLY = 0222, RETRY_US = 2000 };

static const double quiet_wait_s = 2;

struct DeviceLock {
    Arena *arena;
    const char *name, *path; /* No path, no lock. */
    int fd, depth;
    bool told;
};

static const char *lock_folder(void)
{
    const char *chosen = getenv("SOL_LOCK_DIR");
    if (chosen && *chosen)
        return strcmp(chosen, "none") == 0 ? NULL : chosen;
    return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

DeviceLock *device_lock_open(const char *name)
{
    Arena *arena = arena_new();
    DeviceLock *lock = ARENA_NEW(arena, DeviceLock);
    const char *folder = lock_folder();
    *lock = (DeviceLock){.arena = arena, .name = arena_strdup(arena, name), .fd = -1};
    if (folder)
        lock->path = path_join(arena, folder, arena_printf(arena, "solrun-%s.lock", name));
    return lock;
}

static void close_file(DeviceLock *lock)
{
    if (lock->fd >= 0)
        close(lock->fd);
    lock->fd = -1;
}

void device_lock_close(DeviceLock *lock)
{
    if (!lock)
        return;
    close_file(lock);
    arena_free(lock->arena);
}

/* The file gets its name only once it has its mode, whatever the umask and whenever we die. */
static bool create_file(DeviceLock *lock)
{
    char *draft = arena_printf(lock->arena, "%s.XXXXXX", lock->path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return false;
    bool made = fchmod(fd, WRITE_ONLY) == 0 && (link(draft, lock->path) == 0 || errno == EEXIST);
    int error = errno;
    unlink(draft);
    close(fd);
    errno = error;
    return made;
}

static bool open_file(DeviceLock *lock)
{
    int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    lock->fd = open(lock->path, flags);
    if (lock->fd < 0 && errno == ENOENT && create_file(lock))
        lock->fd = open(lock->path, flags);
    return lock->fd >= 0;
}

static bool set_byte(const DeviceLock *lock, int command, short type, int byte)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return TEMP_FAILURE_RETRY(fcntl(lock->fd, command, &range)) == 0;
}

static bool await_byte(DeviceLock *lock, int byte, Diag *diag)
{
    for (int64_t deadline = clock_after(quiet_wait_s); !lock->told; usleep(RETRY_US)) {
        if (set_byte(lock, F_SETLK, F_WRLCK, byte))
            return true;
        if (errno != EAGAIN && errno != EACCES)
            return false;
        lock->told = clock_ns() > deadline;
        if (lock->told)
            diag_note(diag, NOWHERE, "waiting for another run to finish with %s", lock->name);
    }
    return set_byte(lock, F_SETLKW, F_WRLCK, byte);
}

/* Cleaners of temporary folders may have removed the file since it was opened. */
static bool is_current(const DeviceLock *lock)
{
    struct stat held, named;
    return fstat(lock->fd, &held) == 0 && lstat(lock->path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

bool device_lock_take(DeviceLock *lock, Diag *diag)
{
    while (lock->path && !lock->depth) {
        if ((lock->fd < 0 && !open_file(lock)) || !await_byte(lock, GATE, diag) ||
            !await_byte(lock, DEVICE, diag) || !set_byte(lock, F_SETLK, F_UNLCK, GATE)) {
            diag_error(diag, NOWHERE, "cannot lock '%s': %s; SOL_LOCK_DIR names another folder",
                       lock->path, strerror(errno));
            close_file(lock);
            return false;
        }
        if (is_current(lock))
            break;
        close_file(lock);
    }
    lock->depth++;
    return true;
}

void device_lock_release(DeviceLock *lock)
{
    if (lock->depth > 0 && --lock->depth == 0 && lock->path)
        set_byte(lock, F_SETLK, F_UNLCK, DEVICE);
}

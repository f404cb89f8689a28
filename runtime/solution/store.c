/* Locks are single bytes of one empty file, so they leave nothing to clean up. */
#include "runtime/solution/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "einsum/support/process.h"

enum { ABANDONED_AFTER_S = 6 * 3600, LOCK_POLL_US = 10000 };

static double changed_at(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return (double)time(NULL);
    return (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
}

static Words paths_in(Arena *arena, const char *folder, const char *suffix)
{
    Diag ignored = {0};
    Words paths = {0};
    for (const char **name = folder_list(arena, folder, &ignored); name && *name; name++)
        if (path_has_suffix(*name, suffix))
            words_add(arena, &paths, path_join(arena, folder, *name));
    text_free(&ignored.log);
    return paths;
}

const char *store_scratch(Arena *arena, Diag *diag)
{
    const char *parent = cache_folder(arena, "builds/scratch", diag);
    if (!parent)
        return NULL;
    Words others = paths_in(arena, parent, "");
    for (int i = 0; i < others.count; i++)
        if (changed_at(others.items[i]) < (double)time(NULL) - ABANDONED_AFTER_S)
            path_remove(others.items[i]);
    const char *scratch = mkdtemp(arena_printf(arena, "%s/XXXXXX", parent));
    if (!scratch)
        diag_error(diag, NOWHERE, "cannot write in '%s': %s", parent, strerror(errno));
    return scratch;
}

bool store_stage(Arena *arena, const char *folder, const SourceFile *files, int nfiles, Diag *diag)
{
    for (int i = 0; i < nfiles; i++) {
        const char *path = path_join(arena, folder, files[i].path);
        if (!folder_make(path_folder(arena, path), diag) ||
            !file_write(path, files[i].text, strlen(files[i].text), diag))
            return false;
        /* Whatever the umask, a confined process must be able to read it. */
        chmod(path, 0644);
        while (strcmp(path = path_folder(arena, path), folder) != 0 &&
               strlen(path) > strlen(folder))
            chmod(path, 0755);
    }
    return true;
}

bool store_keep(const char *made, const char *place, Diag *diag)
{
    struct stat status;
    int file = open(made, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool plain =
        file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1;
    bool kept = plain && (status.st_uid == geteuid() || fchown(file, geteuid(), getegid()) == 0) &&
                fchmod(file, 0644) == 0 && rename(made, place) == 0;
    if (!kept)
        diag_error(diag, NOWHERE, "cannot keep what the compiler made: %s",
                   plain ? strerror(errno) : "it made no plain file");
    if (file >= 0)
        close(file);
    return kept;
}

const char *store_sources_in(Arena *arena, const char *parent, const Solution *solution,
                             Digest *key, Diag *diag)
{
    Hash hash = {0};
    for (int i = 0; i < solution->nfiles; i++) {
        hash_string(&hash, solution->files[i].path);
        hash_string(&hash, solution->files[i].text);
    }
    *key = hash_digest(&hash);
    const char *place = parent ? path_join(arena, parent, key->hex) : NULL;
    if (!place || path_is_folder(place))
        return place;
    const char *scratch = store_scratch(arena, diag);
    if (!scratch)
        return NULL;
    bool staged = store_stage(arena, scratch, solution->files, solution->nfiles, diag);
    if (staged && chmod(scratch, 0755) == 0 && rename(scratch, place) == 0)
        return place;
    int error = errno;
    path_remove(scratch);
    if (path_is_folder(place))
        return place;
    if (staged)
        diag_error(diag, NOWHERE, "cannot write '%s': %s", place, strerror(error));
    return NULL;
}

const char *store_sources(Arena *arena, const Solution *solution, Digest *key, Diag *diag)
{
    return store_sources_in(arena, cache_folder(arena, "builds/sources", diag), solution, key,
                            diag);
}

int store_lock(Arena *arena, Digest key, double timeout_s)
{
    Diag ignored = {0};
    const char *folder = cache_folder(arena, "builds", &ignored);
    text_free(&ignored.log);
    int lock =
        folder ? open(path_join(arena, folder, "locks"), O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    key.hex[15] = '\0';
    struct flock byte = {.l_type = F_WRLCK, .l_start = strtoll(key.hex, NULL, 16), .l_len = 1};
    double deadline = seconds_now() + timeout_s;
    while (lock >= 0 && fcntl(lock, F_OFD_SETLK, &byte) != 0 && errno == EAGAIN &&
           seconds_now() < deadline)
        usleep(LOCK_POLL_US);
    return lock;
}

void store_unlock(int lock)
{
    if (lock < 0)
        return;
    /* Closing would not do while a forked child shares the descriptor. */
    fcntl(lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(lock);
}

void store_trim(Arena *arena, const char *folder, const char *suffix, int most)
{
    Words paths = paths_in(arena, folder, suffix);
    for (; paths.items && paths.count > most; paths.count--) {
        int oldest = 0;
        for (int i = 1; i < paths.count; i++)
            if (changed_at(paths.items[i]) < changed_at(paths.items[oldest]))
                oldest = i;
        unlink(paths.items[oldest]);
        paths.items[oldest] = paths.items[paths.count - 1];
    }
}

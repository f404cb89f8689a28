/* Inputs are known by device and inode, so no other spelling of a path, and no link, hides one. */
#include "einsum/support/destination.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <regex.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 1 << 20, MOST_LINKS = 40 };

typedef struct FileId {
    uint64_t device, inode;
} FileId;

static void *inputs; /* A tree of FileIds. */
static pthread_mutex_t inputs_lock = PTHREAD_MUTEX_INITIALIZER;

static int by_id(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(FileId));
}

static bool is_input(const struct stat *status)
{
    pthread_mutex_lock(&inputs_lock);
    bool found = tfind(&(FileId){status->st_dev, status->st_ino}, &inputs, by_id);
    pthread_mutex_unlock(&inputs_lock);
    return found;
}

void input_note(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    FileId *id = memory_or_exit(malloc(sizeof *id));
    *id = (FileId){status.st_dev, status.st_ino};
    pthread_mutex_lock(&inputs_lock);
    FileId *const *kept = (FileId *const *)tsearch(id, &inputs, by_id);
    if (!kept || *kept != id)
        free(id);
    pthread_mutex_unlock(&inputs_lock);
}

static bool is_of_kind(const char *path, FileKind kind)
{
    FILE *file = kind.pattern ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    char *head = calloc(HEAD_BYTES + 1, 1);
    regex_t pattern;
    INVARIANT(head && regcomp(&pattern, kind.pattern, REG_EXTENDED | REG_NOSUB) == 0);
    bool fits = fread(head, 1, HEAD_BYTES, file) && regexec(&pattern, head, 0, NULL, 0) == 0;
    regfree(&pattern);
    free(head);
    fclose(file);
    return fits;
}

bool destination_check(const char *path, FileKind kind, Diag *diag)
{
    struct stat status;
    if (!path || path_is_descriptor(path) || stat(path, &status) != 0)
        return true;
    if (S_ISDIR(status.st_mode))
        return file_error(diag, "write", path, EISDIR);
    bool has_content = S_ISREG(status.st_mode) && status.st_size > 0;
    if (has_content && is_input(&status))
        diag_error(diag, NOWHERE, "will not replace '%s': it is an input of this command", path);
    else if (has_content && !is_of_kind(path, kind))
        diag_error(diag, NOWHERE, "will not replace '%s': it is not %s", path, kind.name);
    else
        return access(path, W_OK) == 0 || file_error(diag, "write", path, errno);
    diag_note(diag, NOWHERE, "write elsewhere, or remove the file first");
    return false;
}

/* Unlike realpath, this also follows a link to a file that is not there yet. */
static const char *link_target(Arena *arena, const char *path)
{
    char target[PATH_MAX];
    for (int i = 0; i < MOST_LINKS && !path_is_descriptor(path); i++) {
        ssize_t length = readlink(path, target, sizeof target);
        if (length < 0)
            break;
        path = path_join(arena, path_folder(arena, path),
                         arena_strndup(arena, target, (size_t)length));
    }
    return path;
}

bool destination_open(FileDraft *draft, const char *path, Diag *diag)
{
    Arena *arena = arena_new();
    const char *target = link_target(arena, path);
    bool opened = folder_make(path_folder(arena, target), diag) && draft_open(draft, target, diag);
    struct stat status;
    /* Only root can give a file away, and some file systems have no modes. */
    if (opened && draft->temporary.length && stat(target, &status) == 0) {
        int fd = fileno(draft->stream);
        if (fchown(fd, status.st_uid, status.st_gid) != 0 && fchown(fd, -1, status.st_gid) != 0)
            status.st_mode &= ~S_IRWXG;
        fchmod(fd, status.st_mode & ACCESSPERMS);
    }
    arena_free(arena);
    return opened;
}

bool destination_write(const char *path, const void *bytes, size_t length, Diag *diag)
{
    FileDraft draft;
    if (!destination_open(&draft, path, diag))
        return false;
    draft_add(&draft, bytes, length);
    return draft_close(&draft, diag);
}

/* A file is judged by the path that the kernel gives for it once it is open, and read through that
 * descriptor, so no link, and no change of one, leads to another. */
#include "runtime/solution/access.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "runtime/host/confine.h"
#include "runtime/solution/loader.h"

static const char *results;

void access_hide_results(const char *path)
{
    results = path;
}

WordList access_hidden(Arena *arena)
{
    Diag ignored = {0};
    const char *paths[] = {cache_folder(arena, ".", &ignored), results, "/proc/self/fd/1",
                           "/proc/self/fd/2"};
    text_free(&ignored.log);
    WordList hidden = {0};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        const char *real = paths[i] ? path_absolute(arena, paths[i]) : "";
        if (real[0] == '/' && !path_contains("/proc", real))
            words_add(arena, &hidden, real);
    }
    return hidden;
}

typedef struct OpenedFile {
    const char *real;
    const char *origin; /* Absolute, with its links unresolved. */
    const char *folder; /* The origin's, with them resolved. */
    bool is_source;
} OpenedFile;

static bool has_source_suffix(const char *path)
{
    const char *suffix = strrchr(path, '.');
    WordList others =
        WORDS(".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tpp", ".def", ".py");
    return path_is_compiled(path) || (suffix && words_have(others, suffix));
}

/* The user may name a solution that lies in a hidden or a closed folder, such as /root. */
static const char *why_refused(Arena *arena, const OpenedFile *file, Mechanisms mechanisms)
{
    WordList hidden = access_hidden(arena);
    words_add(arena, &hidden, NULL);
    Obstacles at = confine_obstacles(
        &(Confinement){.mechanisms = mechanisms, .hidden = hidden.items}, file->real);
    const char *cover = arena_strndup(arena, file->real, at.hidden);
    const char *named = path_folder(arena, file->origin);
    if (at.hidden && strcmp(file->real, file->origin) != 0 &&
        !(path_contains(cover, named) && path_contains(named, file->real)))
        return "it is hidden from solutions";
    const char *closed = arena_strndup(arena, file->real, at.closed);
    bool own = path_contains(file->folder, file->real);
    bool holds_solution = strcmp(closed, file->folder) == 0 || path_contains(closed, file->folder);
    if (at.closed && own + holds_solution + file->is_source < 2)
        return arena_printf(arena, "'%s' is closed to solutions", closed);
    return NULL;
}

static const char *check(Arena *arena, const char *origin, bool is_origin, int fd, const char *link)
{
    char real[PATH_MAX] = "";
    struct stat status;
    struct statfs system;
    if (readlink(link, real, sizeof real - 1) <= 0 || fstat(fd, &status) != 0 ||
        fstatfs(fd, &system) != 0)
        return strerror(errno);
    bool named_pipe = is_origin && S_ISFIFO(status.st_mode);
    if (real[0] != '/' || !(S_ISREG(status.st_mode) || named_pipe) || status.st_nlink == 0 ||
        system.f_type == PROC_SUPER_MAGIC)
        return "it is no plain file";
    const char *absolute = path_join(arena, path_absolute(arena, "."), origin);
    OpenedFile file = {.real = real,
                       .origin = arena_printf(arena, "/%s", path_normal(arena, absolute)),
                       .folder = path_absolute(arena, path_folder(arena, origin)),
                       .is_source = has_source_suffix(real) ||
                                    (is_origin && path_has_suffix(real, ".json"))};
    /* Finding out what works here takes a process, so it is left until it matters. */
    Mechanisms asked = confine_asked();
    if (!why_refused(arena, &file, asked))
        return NULL;
    return why_refused(arena, &file, asked & (confine_probe() | ~CONFINE_USER));
}

const Source *access_read(Arena *arena, const char *origin, const char *path, const char **refusal,
                          Diag *diag)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0) {
        diag_error(diag, NOWHERE, "cannot read '%s': %s", path, strerror(errno));
        return NULL;
    }
    const char *link = arena_printf(arena, "/proc/self/fd/%d", fd);
    const char *why = check(arena, origin, strcmp(path, origin) == 0, fd, link);
    Diag ignored = {0};
    Source *source = why ? NULL : source_read(arena, link, &ignored);
    text_free(&ignored.log);
    if (why)
        *refusal = arena_printf(arena, "'%s' is not read: %s", path, why);
    else if (source)
        source->path = arena_strdup(arena, path);
    else
        diag_error(diag, NOWHERE, "cannot read '%s': %s", path,
                   access(link, R_OK) == 0 ? "it is not text in UTF-8" : strerror(errno));
    close(fd);
    return source;
}

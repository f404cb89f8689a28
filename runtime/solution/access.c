/* A file is judged by the path that the kernel gives for it once it is open, and read through that
 * descriptor, so no link, and no change of one, leads to another. */
#include "runtime/solution/access.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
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
    const char *paths[] = {cache_folder(arena, ".", NULL), results, "/proc/self/fd/1",
                           "/proc/self/fd/2"};
    WordList hidden = {0};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        const char *real = paths[i] ? path_absolute(arena, paths[i]) : "";
        if (real[0] == '/' && !path_contains("/proc", real))
            words_add(arena, &hidden, real);
    }
    return hidden;
}

static bool has_source_suffix(const char *path)
{
    const char *suffix = strrchr(path, '.');
    WordList others =
        WORDS(".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tpp", ".def", ".py");
    return path_is_compiled(path) || (suffix && words_have(others, suffix));
}

/* The file that the user named, and the rest of its folder. That may be a project or the user's
 * home, so of other files than sources, those are left out that are likely to be private. */
static bool is_own(Arena *arena, const char *origin, bool is_origin, const char *real)
{
    const char *folder = path_absolute(arena, path_folder(arena, origin));
    if (has_source_suffix(real) || (is_origin && path_has_suffix(real, ".json")))
        return is_origin || path_contains(folder, real);
    const char *home = path_absolute(arena, getenv("HOME") ? getenv("HOME") : "/");
    return path_contains(folder, real) && !path_contains(folder, path_join(arena, home, "*")) &&
           !strstr(real + strlen(folder), "/.") && !path_has_suffix(real, ".jsonl");
}

/* Unless it is exact, this is quick, and may refuse too much. */
static const char *why_refused(Arena *arena, const char *origin, const char *real, bool own,
                               bool exact)
{
    WordList hidden = access_hidden(arena);
    words_add(arena, &hidden, NULL);
    Mechanisms used = confine_asked() & (exact ? confine_probe() | ~CONFINE_USER : CONFINE_ALL);
    Visibility seen =
        confine_visibility(&(Confinement){.mechanisms = used, .hidden = hidden.items}, exact, real);

    /* The user may name a solution that lies in a hidden folder. Its links are left unresolved, so
     * that none counts as the user's word. */
    const char *named = path_normal(arena, path_join(arena, path_absolute(arena, "."), origin));
    const char *folder = path_folder(arena, path_join(arena, "/", named));
    bool deeper = path_contains(arena_strndup(arena, real, seen.hidden), folder);
    if (seen.hidden && strcmp(real + 1, named) != 0 && !(deeper && path_contains(folder, real)))
        return "it is hidden from solutions; see SOL_CONFINE_HIDE in the manual";
    if (!seen.readable && !own)
        return "it is not the solution's own; name it or its folder in SOL_CONFINE_READ";
    return NULL;
}

static const char *check(Arena *arena, const char *origin, bool is_origin, const char *link)
{
    char real[PATH_MAX] = "";
    struct stat status;
    struct statfs system;
    if (readlink(link, real, sizeof real - 1) <= 0 || stat(link, &status) != 0 ||
        statfs(link, &system) != 0)
        return strerror(errno);
    bool named_pipe = is_origin && S_ISFIFO(status.st_mode);
    if (real[0] != '/' || !(S_ISREG(status.st_mode) || named_pipe) || status.st_nlink == 0 ||
        system.f_type == PROC_SUPER_MAGIC)
        return "it is no plain file";
    bool own = is_own(arena, origin, is_origin, real);
    bool doubtful = why_refused(arena, origin, real, own, false);
    return doubtful ? why_refused(arena, origin, real, own, true) : NULL;
}

const Source *solution_read(Arena *arena, Solution *solution, const char *path, bool required,
                            Diag *diag)
{
    words_add(arena, &solution->paths, path);
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0) {
        file_error(diag, "read", path, errno);
        return NULL;
    }
    const char *link = arena_printf(arena, "/proc/self/fd/%d", fd);
    const char *why = check(arena, solution->origin, strcmp(path, solution->origin) == 0, link);
    Source *source = why ? NULL : source_read(arena, link, NULL);
    if (why)
        diag_report(required ? DIAG_ERROR : DIAG_WARNING, diag, NOWHERE, "'%s' is not read: %s",
                    path, why);
    else if (source)
        source->path = arena_strdup(arena, path);
    else
        diag_error(diag, NOWHERE, "cannot read '%s': %s", path,
                   access(link, R_OK) == 0 ? "it is not text in UTF-8" : strerror(errno));
    close(fd);
    return source;
}

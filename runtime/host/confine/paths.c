/* Gathers the paths that a confined process sees, from the caller and from the environment. */
#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/host/confine/steps.h"

static const char system_paths[] =
    "/usr:/bin:/sbin:/lib:/lib32:/lib64:/etc:/opt:/proc:/sys:/dev:/snap:/nix:/gnu:"
    "/run/current-system:/run/opengl-driver:/home/linuxbrew/.linuxbrew";

/* Where compilers, loaders and Python look for what is installed. */
static const char *const search_variables[] = {"PATH",
                                               "LD_LIBRARY_PATH",
                                               "LD_PRELOAD",
                                               "LIBRARY_PATH",
                                               "CPATH",
                                               "C_INCLUDE_PATH",
                                               "CPLUS_INCLUDE_PATH",
                                               "PYTHONPATH",
                                               "PYENV_ROOT",
                                               "CUDA_HOME",
                                               "CUDA_PATH",
                                               "CUDNN_HOME",
                                               "CUTLASS_DIR",
                                               "CUTLASS_PATH",
                                               "CC",
                                               "CXX",
                                               "NVCC_CCBIN",
                                               "TRITON_PTXAS_PATH"};

/* What the programs in PREFIX/bin need of PREFIX, which may also be a home or a project. */
static const char prefix_parts[] =
    "@(bin|lib|lib32|lib64|libexec|include|nvvm|targets|extras|*-linux-*|compiler_compat|"
    "pyvenv.cfg)";

bool path_contains(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return strncmp(folder, path, length) == 0 && path[length] &&
           (length == 1 || path[length] == '/');
}

static void push(PathRules *rules, const char *path, PathKind kind)
{
    struct stat status;
    for (int i = 0; i < rules->count; i++)
        if (rules->items[i].kind == kind && strcmp(rules->items[i].path, path) == 0)
            return;
    /* Results may be sent to /dev/null, which stays. */
    if (lstat(path, &status) != 0 ||
        (kind == PATH_HIDDEN && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)))
        return;
    PathRule *items = realloc(rules->items, ((size_t)rules->count + 1) * sizeof *items);
    char *copy = strdup(path);
    if (!items || !copy)
        _exit(CONFINE_FAILED_STATUS);
    items[rules->count++] = (PathRule){copy, kind, S_ISDIR(status.st_mode)};
    rules->items = items;
}

/* Notes each link that an absolute path leads through, and each folder that it leaves by "..".
 * The path can be resolved, so its links do not loop. */
static void add_passages(PathRules *rules, const char *path)
{
    char real[PATH_MAX] = "", next[2 * PATH_MAX], target[PATH_MAX];
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length == 2 && strncmp(path, "..", 2) == 0)
            push(rules, real, PATH_PASSAGE);
        snprintf(next, sizeof next, "%s/%.*s", real[1] ? real : "", (int)length, path);
        ssize_t size = readlink(next, target, sizeof target);
        if (size > 0) {
            char followed[2 * PATH_MAX];
            snprintf(followed, sizeof followed, "%s/%.*s", target[0] == '/' ? "" : real, (int)size,
                     target);
            push(rules, next, PATH_PASSAGE);
            add_passages(rules, followed);
        }
        if (!realpath(next, real))
            return;
    }
}

static void add(PathRules *rules, const char *path, PathKind kind)
{
    char real[PATH_MAX];
    if (!path || !realpath(path, real) || strcmp(real, "/") == 0)
        return;
    push(rules, real, kind);
    if (kind != PATH_HIDDEN && path[0] == '/')
        add_passages(rules, path);
}

static void add_hidden(PathRules *rules, const char *path)
{
    add(rules, path, PATH_HIDDEN);
}

static void add_writable(PathRules *rules, const char *path)
{
    add(rules, path, PATH_WRITABLE);
}

static void add_readable(PathRules *rules, const char *path)
{
    add(rules, path, PATH_READABLE);
}

static void add_matches(PathRules *rules, const char *folder, const char *pattern,
                        void (*add_one)(PathRules *, const char *))
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char path[PATH_MAX];
        if (fnmatch(pattern, entry->d_name, FNM_EXTMATCH | FNM_PERIOD) == 0 &&
            snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < PATH_MAX)
            add_one(rules, path);
    }
    if (listing)
        closedir(listing);
}

static void add_installed(PathRules *rules, const char *path)
{
    char real[PATH_MAX];
    if (path[0] != '/' || !realpath(path, real))
        return;
    add_readable(rules, path);
    if (fnmatch("*/bin/*([!/])", real, FNM_EXTMATCH) == 0)
        *strrchr(real, '/') = '\0';
    if (fnmatch("?*/bin", real, 0) == 0) {
        *strrchr(real, '/') = '\0';
        add_matches(rules, real, prefix_parts, add_readable);
    }
}

static bool is_closed(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) && !(status.st_mode & S_IXOTH);
}

static void add_entry(PathRules *rules, const char *path)
{
    char byte;
    push(rules, path, readlink(path, &byte, 1) > 0 ? PATH_PASSAGE : PATH_READABLE);
}

/* The user's word may open everything, or a folder that is closed to others. */
static void add_named(PathRules *rules, const char *path)
{
    char real[PATH_MAX];
    if (path[0] != '/' || !realpath(path, real))
        return;
    push(rules, real, PATH_READABLE);
    add_installed(rules, path);
    if (geteuid() == 0 && is_closed(real))
        add_matches(rules, real, "*", add_entry);
}

static void add_list(PathRules *rules, const char *list, void (*add_one)(PathRules *, const char *))
{
    for (const char *rest = list; rest && *rest; rest += *rest == ':') {
        char path[PATH_MAX];
        size_t length = strcspn(rest, ":");
        snprintf(path, sizeof path, "%.*s", (int)length, rest);
        rest += length;
        add_one(rules, path);
    }
}

static void add_closed_ancestors(PathRules *rules, const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    for (char *last; (last = strrchr(folder, '/')) && last != folder;) {
        *last = '\0';
        if (is_closed(folder))
            push(rules, folder, PATH_CLOSED);
    }
}

static bool applies(const PathRule *rule, const char *path)
{
    return rule->kind != PATH_CLOSED && rule->kind != PATH_PASSAGE &&
           (strcmp(rule->path, path) == 0 || path_contains(rule->path, path));
}

/* The user's home may lie in a folder of the system, or on a search path. The first rules are the
 * user's own. */
static void hide_home(PathRules *rules, int named)
{
    char home[PATH_MAX];
    if (!realpath(getenv("HOME") ? getenv("HOME") : "", home))
        return;
    int first = 0;
    while (first < rules->count && !applies(&rules->items[first], home))
        first++;
    if (first >= named && first < rules->count)
        add_hidden(rules, home);
}

static int compare_rules(const void *left, const void *right)
{
    const PathRule *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : (int)a->kind - (int)b->kind;
}

PathRules path_rules_new(const Confinement *confinement, bool installed)
{
    PathRules rules = {0};
    bool mounts = confinement->mechanisms & CONFINE_MOUNTS;
    add(&rules, confinement->folder,
        confinement->ephemeral && mounts ? PATH_EPHEMERAL : PATH_WRITABLE);
    add_list(&rules, getenv("SOL_CONFINE_WRITE"), add_writable);
    add_list(&rules, getenv("SOL_CONFINE_READ"), add_named);
    int named = rules.count;
    for (const char *const *path = confinement->readable; path && *path; path++)
        add_installed(&rules, *path);
    add_list(&rules, installed ? system_paths : NULL, add_readable);
    for (int i = 0; installed && i < COUNT_OF(search_variables); i++)
        add_list(&rules, getenv(search_variables[i]), add_installed);
    if (confinement->mechanisms & CONFINE_USER && mounts)
        for (int i = 0, needed = rules.count; i < needed; i++)
            add_closed_ancestors(&rules, rules.items[i].path);
    hide_home(&rules, named);
    for (const char *const *path = confinement->hidden; path && *path; path++)
        add_hidden(&rules, *path);
    add_list(&rules, getenv("SOL_CONFINE_HIDE"), add_hidden);
    if (mounts)
        add(&rules, "/dev/shm", PATH_EPHEMERAL);
    if (rules.count)
        qsort(rules.items, (size_t)rules.count, sizeof *rules.items, compare_rules);
    return rules;
}

void path_rules_free(PathRules *rules)
{
    for (int i = 0; i < rules->count; i++)
        free(rules->items[i].path);
    free(rules->items);
    *rules = (PathRules){0};
}

/* Whether others may follow the path from that length on, and read the file. */
static bool is_open_to_others(const char *path, size_t start)
{
    for (size_t end = start; end <= strlen(path); end++) {
        char part[PATH_MAX];
        struct stat status;
        if (path[end] && path[end] != '/')
            continue;
        snprintf(part, sizeof part, "%.*s", (int)end, path);
        if (stat(part, &status) == 0 && !(status.st_mode & (path[end] ? S_IXOTH : S_IROTH)))
            return false;
    }
    return true;
}

Visibility confine_visibility(const Confinement *confinement, bool installed, const char *path)
{
    if (!(confinement->mechanisms & (CONFINE_LANDLOCK | CONFINE_MOUNTS)))
        return (Visibility){.readable = true};
    PathRules rules = path_rules_new(confinement, installed);
    Visibility seen = {0};
    size_t length = 0;
    for (const PathRule *rule = rules.items; rule < rules.items + rules.count; rule++) {
        if (!applies(rule, path))
            continue;
        length = strlen(rule->path);
        seen.hidden = rule->kind == PATH_HIDDEN ? length : 0;
        seen.readable = rule->kind == PATH_WRITABLE ||
                        (rule->kind == PATH_READABLE && strcmp(rule->path, "/dev") != 0);
    }
    path_rules_free(&rules);
    seen.readable &= !(confinement->mechanisms & CONFINE_USER) || is_open_to_others(path, length);
    return seen;
}

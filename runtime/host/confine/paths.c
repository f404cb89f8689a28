/* Gathers the paths that are treated specially, from the caller and from the environment. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/host/confine/steps.h"

/* Where compilers, loaders and Python look for what is installed. */
static const char *const search_variables[] = {
    "PATH",           "LD_LIBRARY_PATH",    "LIBRARY_PATH", "CPATH",
    "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "PYTHONPATH",   "CUDA_HOME",
    "CUDA_PATH",      "CONDA_PREFIX",       "VIRTUAL_ENV",  "SOL_CONFINE_READ"};

bool path_contains(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return strncmp(folder, path, length) == 0 && path[length] &&
           (length == 1 || path[length] == '/');
}

static void push(PathRules *rules, const char *path, PathKind kind, bool is_folder)
{
    for (int i = 0; i < rules->count; i++)
        if (rules->items[i].kind == kind && strcmp(rules->items[i].path, path) == 0)
            return;
    PathRule *items = realloc(rules->items, ((size_t)rules->count + 1) * sizeof *items);
    char *copy = strdup(path);
    if (!items || !copy)
        _exit(CONFINE_FAILED_STATUS);
    items[rules->count++] = (PathRule){.path = copy, .kind = kind, .is_folder = is_folder};
    rules->items = items;
}

static void add(PathRules *rules, const char *path, PathKind kind)
{
    char real[PATH_MAX];
    struct stat status;
    if (!path || !realpath(path, real) || stat(real, &status) != 0 || strcmp(real, "/") == 0)
        return;
    /* Results may be sent to /dev/null, which stays. */
    if (kind == PATH_HIDDEN && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return;
    push(rules, real, kind, S_ISDIR(status.st_mode));
    /* A link on the way may be about to vanish, so the name as given is kept too. */
    if (kind != PATH_HIDDEN && path[0] == '/' && !strstr(path, "/.."))
        push(rules, path, kind == PATH_EPHEMERAL ? PATH_READABLE : kind, S_ISDIR(status.st_mode));
}

static void add_all(PathRules *rules, const char *const *paths, PathKind kind)
{
    for (; paths && *paths; paths++)
        add(rules, *paths, kind);
}

static bool is_closed(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) && !(status.st_mode & S_IXOTH);
}

/* With PREFIX/bin comes PREFIX, where its programs have their libraries and headers. */
static void add_searched(PathRules *rules, char *folder)
{
    if (folder[0] != '/' || is_closed(folder))
        return;
    add(rules, folder, PATH_READABLE);
    char *last = strrchr(folder, '/');
    if (strcmp(last, "/bin") != 0)
        return;
    *last = '\0';
    if (!is_closed(folder))
        add(rules, folder, PATH_READABLE);
}

static void add_variable(PathRules *rules, const char *name, PathKind kind)
{
    for (const char *rest = getenv(name); rest && *rest; rest += *rest == ':') {
        char path[PATH_MAX];
        size_t length = strcspn(rest, ":");
        snprintf(path, sizeof path, "%.*s", (int)length, rest);
        rest += length;
        if (kind == PATH_READABLE)
            add_searched(rules, path);
        else
            add(rules, path, kind);
    }
}

static void add_closed_ancestors(PathRules *rules, const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    for (char *last; (last = strrchr(folder, '/')) && last != folder;) {
        *last = '\0';
        if (is_closed(folder))
            push(rules, folder, PATH_CLOSED, true);
    }
}

static int compare_rules(const void *left, const void *right)
{
    const PathRule *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : (int)a->kind - (int)b->kind;
}

PathRules path_rules_new(const Confinement *confinement, bool search_paths)
{
    PathRules rules = {0};
    bool mounts = confinement->mechanisms & CONFINE_MOUNTS;
    add(&rules, confinement->folder,
        confinement->ephemeral && mounts ? PATH_EPHEMERAL : PATH_WRITABLE);
    add_variable(&rules, "SOL_CONFINE_WRITE", PATH_WRITABLE);
    add_all(&rules, confinement->readable, PATH_READABLE);
    for (int i = 0; search_paths && i < COUNT_OF(search_variables); i++)
        add_variable(&rules, search_variables[i], PATH_READABLE);
    if (confinement->mechanisms & CONFINE_USER && mounts)
        for (int i = 0, needed = rules.count; i < needed; i++)
            add_closed_ancestors(&rules, rules.items[i].path);
    add_all(&rules, confinement->hidden, PATH_HIDDEN);
    add_variable(&rules, "SOL_CONFINE_HIDE", PATH_HIDDEN);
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

Obstacles confine_obstacles(const Confinement *confinement, bool search_paths, const char *path)
{
    PathRules rules = path_rules_new(confinement, search_paths);
    PathKind kind = PATH_READABLE;
    size_t length = 0;
    for (int i = 0; i < rules.count; i++) {
        const PathRule *rule = &rules.items[i];
        if (rule->kind != PATH_CLOSED &&
            (strcmp(rule->path, path) == 0 || path_contains(rule->path, path)))
            kind = rule->kind, length = strlen(rule->path);
    }
    path_rules_free(&rules);
    bool hides = confinement->mechanisms & (CONFINE_LANDLOCK | CONFINE_MOUNTS);
    Obstacles at = {.hidden = hides && kind == PATH_HIDDEN ? length : 0,
                    .closed = kind == PATH_EPHEMERAL ? length : 0};
    char part[PATH_MAX];
    for (size_t end = length; confinement->mechanisms & CONFINE_USER && end <= strlen(path);
         end++) {
        struct stat status;
        if (path[end] && path[end] != '/')
            continue;
        snprintf(part, sizeof part, "%.*s", (int)end, path);
        if (stat(part, &status) == 0 && !(status.st_mode & (path[end] ? S_IXOTH : S_IROTH)))
            at.closed = end;
    }
    return at;
}

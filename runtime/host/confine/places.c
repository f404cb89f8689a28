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

static void push(Places *places, const char *path, PlaceKind kind, bool is_folder)
{
    for (int i = 0; i < places->count; i++)
        if (places->items[i].kind == kind && strcmp(places->items[i].path, path) == 0)
            return;
    Place *items = realloc(places->items, ((size_t)places->count + 1) * sizeof *items);
    char *copy = strdup(path);
    if (!items || !copy)
        _exit(CONFINE_FAILED_STATUS);
    items[places->count++] = (Place){.path = copy, .kind = kind, .is_folder = is_folder};
    places->items = items;
}

static void add(Places *places, const char *path, PlaceKind kind)
{
    char real[PATH_MAX];
    struct stat status;
    if (!path || !realpath(path, real) || stat(real, &status) != 0 || strcmp(real, "/") == 0)
        return;
    /* Results may be sent to /dev/null, which stays. */
    if (kind == PLACE_HIDDEN && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return;
    push(places, real, kind, S_ISDIR(status.st_mode));
    /* A link on the way may be about to vanish, so the name as given is kept too. */
    if (kind != PLACE_HIDDEN && path[0] == '/' && !strstr(path, "/.."))
        push(places, path, kind == PLACE_EPHEMERAL ? PLACE_READABLE : kind,
             S_ISDIR(status.st_mode));
}

static void add_all(Places *places, const char *const *paths, PlaceKind kind)
{
    for (; paths && *paths; paths++)
        add(places, *paths, kind);
}

static bool is_closed(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) && !(status.st_mode & S_IXOTH);
}

/* With PREFIX/bin comes PREFIX, where its programs have their libraries and headers. */
static void add_searched(Places *places, char *folder)
{
    if (folder[0] != '/' || is_closed(folder))
        return;
    add(places, folder, PLACE_READABLE);
    char *last = strrchr(folder, '/');
    if (strcmp(last, "/bin") != 0)
        return;
    *last = '\0';
    if (!is_closed(folder))
        add(places, folder, PLACE_READABLE);
}

static void add_variable(Places *places, const char *name, PlaceKind kind)
{
    for (const char *rest = getenv(name); rest && *rest; rest += *rest == ':') {
        char path[PATH_MAX];
        size_t length = strcspn(rest, ":");
        snprintf(path, sizeof path, "%.*s", (int)length, rest);
        rest += length;
        if (kind == PLACE_READABLE)
            add_searched(places, path);
        else
            add(places, path, kind);
    }
}

static void add_closed_ancestors(Places *places, const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    for (char *last; (last = strrchr(folder, '/')) && last != folder;) {
        *last = '\0';
        if (is_closed(folder))
            push(places, folder, PLACE_CLOSED, true);
    }
}

static int compare_places(const void *left, const void *right)
{
    const Place *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : (int)a->kind - (int)b->kind;
}

Places places_new(const Confinement *confinement)
{
    Places places = {0};
    bool mounts = confinement->means & CONFINE_MOUNTS;
    add(&places, confinement->folder,
        confinement->ephemeral && mounts ? PLACE_EPHEMERAL : PLACE_WRITABLE);
    add_all(&places, confinement->writable, PLACE_WRITABLE);
    add_variable(&places, "SOL_CONFINE_WRITE", PLACE_WRITABLE);
    add_all(&places, confinement->readable, PLACE_READABLE);
    for (int i = 0; i < COUNT_OF(search_variables); i++)
        add_variable(&places, search_variables[i], PLACE_READABLE);
    if (confinement->means & CONFINE_USER && mounts)
        for (int i = 0, needed = places.count; i < needed; i++)
            add_closed_ancestors(&places, places.items[i].path);
    add_all(&places, confinement->hidden, PLACE_HIDDEN);
    add_variable(&places, "SOL_CONFINE_HIDE", PLACE_HIDDEN);
    if (mounts)
        add(&places, "/dev/shm", PLACE_EPHEMERAL);
    if (places.count)
        qsort(places.items, (size_t)places.count, sizeof *places.items, compare_places);
    return places;
}

void places_free(Places *places)
{
    for (int i = 0; i < places->count; i++)
        free(places->items[i].path);
    free(places->items);
    *places = (Places){0};
}

Obstacles confine_obstacles(const Confinement *confinement, const char *path)
{
    Places places = places_new(confinement);
    PlaceKind kind = PLACE_READABLE;
    size_t length = 0;
    for (int i = 0; i < places.count; i++) {
        const Place *place = &places.items[i];
        if (place->kind != PLACE_CLOSED &&
            (strcmp(place->path, path) == 0 || path_contains(place->path, path)))
            kind = place->kind, length = strlen(place->path);
    }
    places_free(&places);
    bool hides = confinement->means & (CONFINE_LANDLOCK | CONFINE_MOUNTS);
    Obstacles at = {.hidden = hides && kind == PLACE_HIDDEN ? length : 0,
                    .closed = kind == PLACE_EPHEMERAL ? length : 0};
    char part[PATH_MAX];
    for (size_t end = length; confinement->means & CONFINE_USER && end <= strlen(path); end++) {
        struct stat status;
        if (path[end] && path[end] != '/')
            continue;
        snprintf(part, sizeof part, "%.*s", (int)end, path);
        if (stat(part, &status) == 0 && !(status.st_mode & (path[end] ? S_IXOTH : S_IROTH)))
            at.closed = end;
    }
    return at;
}

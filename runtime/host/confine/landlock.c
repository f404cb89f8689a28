/* Landlock denies what no rule grants, and a rule covers all beneath its path. So to hide a path,
 * reading is granted on everything beside it and beside its ancestors. A process under Landlock
 * also cannot trace, or read the memory of, one outside. The constants are the kernel's, repeated
 * because the installed headers are often older than it. */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/host/confine/steps.h"

enum {
    MAY_EXECUTE = 1 << 0,
    MAY_WRITE = 1 << 1,
    MAY_READ = 1 << 2,
    MAY_LIST = 1 << 3,
    MAY_FIRST_VERSION = (1 << 13) - 1,
    MAY_MOVE = 1 << 13,
    MAY_TRUNCATE = 1 << 14,
    MAY_ON_FILES = MAY_EXECUTE | MAY_WRITE | MAY_READ | MAY_TRUNCATE,
};
enum { TCP_BIND_AND_CONNECT = 3, SCOPE_SIGNALS = 2, ASK_VERSION = 1, RULE_BENEATH = 1 };

typedef struct Handled {
    uint64_t files, network, scopes;
} Handled;

typedef struct __attribute__((packed)) Beneath {
    uint64_t rights;
    int32_t fd;
} Beneath;

typedef struct Rules {
    int fd;
    uint64_t handled;
} Rules;

static void grant_open(const Rules *rules, int fd, uint64_t rights)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return;
    Beneath rule = {rights & rules->handled & (S_ISDIR(status.st_mode) ? ~0ULL : MAY_ON_FILES), fd};
    syscall(SYS_landlock_add_rule, rules->fd, RULE_BENEATH, &rule, 0);
}

static void grant(const Rules *rules, const char *path, uint64_t rights, int open_flags)
{
    int fd = open(path, O_PATH | O_CLOEXEC | open_flags);
    grant_open(rules, fd, rights);
    close(fd);
}

static void grant_reading(const Rules *rules, const Places *places, const char *path)
{
    bool hides_some = false;
    for (int i = 0; i < places->count; i++) {
        if (places->items[i].kind != PLACE_HIDDEN)
            continue;
        if (strcmp(places->items[i].path, path) == 0)
            return;
        hides_some |= path_contains(path, places->items[i].path);
    }
    if (!hides_some) {
        grant(rules, path, MAY_READ | MAY_EXECUTE, O_NOFOLLOW);
        return;
    }
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char inner[PATH_MAX];
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            snprintf(inner, sizeof inner, "%s/%s", path[1] ? path : "", entry->d_name) < PATH_MAX)
            grant_reading(rules, places, inner);
    }
    if (folder)
        closedir(folder);
}

static void grant_devices(const Rules *rules, const char *pattern)
{
    glob_t found = {0};
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            grant(rules, found.gl_pathv[i], MAY_ON_FILES, 0);
    globfree(&found);
}

/* CUDA names its threads through /proc. User 0 could set the kernel's variables there, so it gets
 * only its own folder, which stays open because the rule lasts as long as the inode. */
static void grant_gpu(const Rules *rules)
{
    grant_devices(rules, "/dev/{nvidia*,dxg,nvmap,nvgpu,nvhost*,dri}");
    if (geteuid())
        grant(rules, "/proc", MAY_ON_FILES, 0);
    else
        grant_open(rules, open("/proc/self/task", O_PATH | O_CLOEXEC), MAY_ON_FILES);
}

bool landlock_restrict(const Places *places, bool mounted, bool gpu)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);
    Handled handled = {.files = MAY_FIRST_VERSION | (version >= 2 ? MAY_MOVE : 0) |
                                (version >= 3 ? MAY_TRUNCATE : 0),
                       .network = version >= 4 ? TCP_BIND_AND_CONNECT : 0,
                       .scopes = version >= 6 ? SCOPE_SIGNALS : 0};
    Rules rules = {(int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                   handled.files};
    if (rules.fd < 0)
        return false;
    grant(&rules, "/", MAY_LIST, 0);
    grant_reading(&rules, mounted ? &(Places){0} : places, "/");
    for (int i = 0; i < places->count; i++) {
        const Place *place = &places->items[i];
        if (place->kind >= PLACE_WRITABLE)
            grant(&rules, place->path, rules.handled, 0);
        else if (place->kind == PLACE_READABLE && !mounted)
            grant_reading(&rules, places, place->path);
    }
    grant_devices(&rules, "/dev/{null,zero,full,random,urandom}");
    if (gpu)
        grant_gpu(&rules);
    bool restricted = syscall(SYS_landlock_restrict_self, rules.fd, 0) == 0;
    close(rules.fd);
    return restricted;
}

/* Landlock denies what no rule grants, and a rule covers all beneath its path. So to hide a path,
 * reading is granted on everything beside it and beside its readable ancestors. A process under
 * Landlock also cannot trace, or read the memory of, one outside. The constants are the kernel's,
 * repeated because the installed headers are often older than it. */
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

typedef struct RulesetAttributes {
    uint64_t files, network, scopes;
} RulesetAttributes;

typedef struct __attribute__((packed)) PathBeneath {
    uint64_t rights;
    int32_t fd;
} PathBeneath;

typedef struct Ruleset {
    int fd;
    uint64_t handled;
} Ruleset;

static void grant_open(const Ruleset *ruleset, int fd, uint64_t rights)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return;
    PathBeneath beneath = {
        rights & ruleset->handled & (S_ISDIR(status.st_mode) ? ~0ULL : MAY_ON_FILES), fd};
    syscall(SYS_landlock_add_rule, ruleset->fd, RULE_BENEATH, &beneath, 0);
}

static void grant(const Ruleset *ruleset, const char *path, uint64_t rights, int open_flags)
{
    int fd = open(path, O_PATH | O_CLOEXEC | open_flags);
    grant_open(ruleset, fd, rights);
    close(fd);
}

static void grant_reading(const Ruleset *ruleset, const PathRules *rules, const char *path)
{
    bool hides_some = false;
    for (int i = 0; i < rules->count; i++) {
        if (rules->items[i].kind != PATH_HIDDEN)
            continue;
        if (strcmp(rules->items[i].path, path) == 0)
            return;
        hides_some |= path_contains(path, rules->items[i].path);
    }
    grant(ruleset, path, MAY_LIST | (hides_some ? 0 : MAY_READ | MAY_EXECUTE), O_NOFOLLOW);
    DIR *folder = hides_some ? opendir(path) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char inner[PATH_MAX];
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            snprintf(inner, sizeof inner, "%s/%s", path[1] ? path : "", entry->d_name) < PATH_MAX)
            grant_reading(ruleset, rules, inner);
    }
    if (folder)
        closedir(folder);
}

static void grant_devices(const Ruleset *ruleset, const char *pattern)
{
    glob_t found = {0};
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            grant(ruleset, found.gl_pathv[i], MAY_ON_FILES, 0);
    globfree(&found);
}

/* CUDA names its threads through /proc. User 0 could set the kernel's variables there, so it gets
 * only its own folder, which stays open because the rule lasts as long as the inode. */
static void grant_gpu(const Ruleset *ruleset)
{
    grant_devices(ruleset, "/dev/{nvidia*,dxg,nvmap,nvgpu,nvhost*,dri}");
    if (geteuid())
        grant(ruleset, "/proc", MAY_ON_FILES, 0);
    else
        grant_open(ruleset, open("/proc/self/task", O_PATH | O_CLOEXEC), MAY_ON_FILES);
}

bool landlock_restrict(const PathRules *rules, bool mounted, bool gpu)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);
    RulesetAttributes handled = {.files = MAY_FIRST_VERSION | (version >= 2 ? MAY_MOVE : 0) |
                                          (version >= 3 ? MAY_TRUNCATE : 0),
                                 .network = version >= 4 ? TCP_BIND_AND_CONNECT : 0,
                                 .scopes = version >= 6 ? SCOPE_SIGNALS : 0};
    Ruleset ruleset = {(int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                       handled.files};
    if (ruleset.fd < 0)
        return false;
    if (mounted)
        grant(&ruleset, "/", MAY_LIST, 0);
    for (int i = 0; i < rules->count; i++) {
        const PathRule *rule = &rules->items[i];
        if (rule->kind >= PATH_WRITABLE)
            grant(&ruleset, rule->path, ruleset.handled, 0);
        else if (strcmp(rule->path, "/dev") == 0) /* It has the disks, and shared memory. */
            grant(&ruleset, rule->path, MAY_LIST, 0);
        else if (rule->kind == PATH_READABLE)
            grant_reading(&ruleset, mounted ? &(PathRules){0} : rules, rule->path);
    }
    grant_devices(&ruleset, "/dev/{null,zero,full,random,urandom}");
    if (gpu)
        grant_gpu(&ruleset);
    bool restricted = syscall(SYS_landlock_restrict_self, ruleset.fd, 0) == 0;
    close(ruleset.fd);
    return restricted;
}

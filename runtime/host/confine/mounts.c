/* The file system as the confined process sees it: an empty root, into which the paths of the rules
 * are mounted, read-only. A hidden folder within those is covered with an empty one, and so is a
 * closed one: what is needed from inside is mounted back in, where nobody can reach it. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/host/confine/steps.h"

/* The kernel's struct mount_attr, whose header clashes with some releases of glibc. */
typedef struct MountChange {
    uint64_t set, clear, propagation, user_namespace;
} MountChange;

enum { READ_ONLY = 1, RECURSIVELY = 0x8000 };

static bool change(const char *path, unsigned flags, MountChange how)
{
    return syscall(SYS_mount_setattr, AT_FDCWD, path, flags, &how, sizeof how) == 0;
}

static bool make_writable(const char *path)
{
    return change(path, 0, (MountChange){.clear = READ_ONLY});
}

/* Succeeds only in our covers, since all else is read-only or has the path already. */
static bool make_mount_point(const PathRule *rule, int original)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", rule->path);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    char target[PATH_MAX] = "";
    if (rule->is_folder)
        return mkdir(path, 0755) == 0;
    if (readlinkat(original, "", target, sizeof target - 1) > 0)
        return symlink(target, path) == 0;
    return mknod(path, S_IFREG | 0644, 0) == 0;
}

static bool mount_empty(const char *path, mode_t mode, int64_t bytes)
{
    char options[80];
    snprintf(options, sizeof options, "mode=%o,nr_inodes=100000,size=%lld", mode, (long long)bytes);
    return mount("sol", path, "tmpfs", MS_NOSUID | MS_NODEV, options) == 0;
}

/* The working folder is the original /proc. */
static bool mount_original(const PathRule *rule, int original)
{
    char source[32];
    snprintf(source, sizeof source, "self/fd/%d", original);
    make_mount_point(rule, original);
    return mount(source, rule->path, NULL, MS_BIND | MS_REC, NULL) == 0;
}

static bool arrange(const PathRule *rule, int original, int64_t ephemeral_bytes)
{
    bool is_there = access(rule->path, F_OK) == 0;
    switch (rule->kind) {
    case PATH_PASSAGE:
        make_mount_point(rule, original);
        return true;
    case PATH_CLOSED:
    case PATH_HIDDEN:
        if (!is_there)
            return true;
        return rule->is_folder ? mount_empty(rule->path, 0755, 1 << 20)
                               : mount("/dev/null", rule->path, NULL, MS_BIND, NULL) == 0;
    case PATH_READABLE:
        return is_there || mount_original(rule, original);
    case PATH_WRITABLE:
        return mount_original(rule, original) && make_writable(rule->path);
    case PATH_EPHEMERAL:
        make_mount_point(rule, original);
        return mount_empty(rule->path, 01777, ephemeral_bytes);
    }
    return false;
}

bool mounts_arrange(const PathRules *rules, int64_t ephemeral_bytes)
{
    char *working = getcwd(NULL, 0);
    int *originals = calloc((size_t)rules->count + 1, sizeof *originals);
    bool ok = originals &&
              change("/", RECURSIVELY, (MountChange){.set = READ_ONLY, .propagation = MS_PRIVATE});
    int opened = 0;
    for (; ok && opened < rules->count; opened++)
        originals[opened] = open(rules->items[opened].path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    /* What is mounted over the root is reached only by way of "..". */
    bool sees_all = rules->count && strcmp(rules->items[0].path, "/") == 0;
    ok = ok && chdir("/proc") == 0 &&
         (sees_all || (mount_empty("/", 0755, 1 << 20) && chroot("/..") == 0));

    mode_t mask = umask(022);
    for (int i = 0; ok && i < rules->count; i++)
        ok = arrange(&rules->items[i], originals[i], ephemeral_bytes);
    umask(mask);
    for (int i = 0; i < opened; i++) {
        /* Fails for a rule that lies in another's cover, and so has none of its own. */
        if (rules->items[i].kind == PATH_CLOSED || rules->items[i].kind == PATH_HIDDEN)
            change(rules->items[i].path, 0, (MountChange){.set = READ_ONLY});
        close(originals[i]);
    }
    /* CUDA does not start unless it can name its threads there. */
    ok = ok && make_writable("/proc") && change("/", 0, (MountChange){.set = READ_ONLY});
    /* The working folder would otherwise remain a way into what has been covered. */
    ok = ok && ((working && chdir(working) == 0) || chdir("/") == 0);
    free(originals);
    free(working);
    return ok;
}

bool mounts_renew_proc(void)
{
    return mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0;
}

/* The order of the steps: namespaces and mounts while there are privileges, then the supervisor,
 * and in the process that goes on, whatever takes rights away. */
#include "runtime/host/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/host/confine/steps.h"

bool control_write(const char *path, const char *text)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool written = write(file, text, strlen(text)) >= 0;
    close(file);
    return written;
}

/* It lets an ordinary user make the other namespaces, under the same name and number. */
static bool enter_user_namespace(void)
{
    char users[32], groups[32];
    snprintf(users, sizeof users, "%u %u 1", geteuid(), geteuid());
    snprintf(groups, sizeof groups, "%u %u 1", getegid(), getegid());
    return unshare(CLONE_NEWUSER) == 0 && control_write("/proc/self/setgroups", "deny") &&
           control_write("/proc/self/uid_map", users) &&
           control_write("/proc/self/gid_map", groups);
}

static int give_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return lchown(path, NOBODY, NOBODY) != 0 && errno != ENOENT;
}

/* The folder itself goes last. If it is nobody's already, another worker may be using it. */
static bool give_to_nobody(const char *path)
{
    enum { OPEN_FOLDERS = 16 };
    char real[PATH_MAX];
    struct stat status;
    return !path || !realpath(path, real) || stat(real, &status) != 0 || status.st_uid == NOBODY ||
           nftw(real, give_entry, OPEN_FOLDERS, FTW_PHYS | FTW_DEPTH) == 0;
}

static bool become_nobody(const Confinement *confinement)
{
    /* Some systems open the GPU to one group only. */
    struct stat device = {0};
    bool grouped = confinement->gpu && stat("/dev/nvidiactl", &device) == 0 && device.st_gid != 0;
    return give_to_nobody(confinement->folder) && setgroups(grouped, &device.st_gid) == 0 &&
           setresgid(NOBODY, NOBODY, NOBODY) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0 &&
           prctl(PR_SET_DUMPABLE, 1) == 0;
}

/* For good: no program that it starts gets any back, not even under user 0. */
static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, none) == 0;
}

static Mechanisms enter_namespaces(const Confinement *confinement, const PathRules *rules)
{
    Mechanisms wanted = confinement->mechanisms, got = 0;
    if (!(wanted & (CONFINE_MOUNTS | CONFINE_NETWORK)) || (geteuid() && !enter_user_namespace()))
        return 0;
    if (wanted & CONFINE_NETWORK && unshare(CLONE_NEWNET) == 0)
        got |= CONFINE_NETWORK;
    if (wanted & CONFINE_MOUNTS && unshare(CLONE_NEWNS) == 0 &&
        mounts_arrange(rules, limits_file_bytes(confinement)))
        got |= CONFINE_MOUNTS;
    if (wanted & CONFINE_PROCESSES && got & CONFINE_MOUNTS &&
        unshare(CLONE_NEWPID | CLONE_NEWIPC) == 0)
        got |= CONFINE_PROCESSES;
    return got;
}

Mechanisms confine_self(const Confinement *confinement)
{
    Mechanisms wanted = confinement->mechanisms;
    pid_t owner = confinement->owner ? confinement->owner : getppid();
    prctl(PR_SET_PDEATHSIG, SIGCONT); /* See supervisor.c. */
    if (getpgrp() != getpid())
        setsid();
    PathRules rules = path_rules_new(confinement, true);
    Mechanisms got = enter_namespaces(confinement, &rules);
    bool own_count = got && geteuid();

    supervisor_start(owner, got & CONFINE_PROCESSES,
                     wanted & CONFINE_LIMITS ? limits_memory_bytes() : 0);
    if (got & CONFINE_PROCESSES && !mounts_renew_proc())
        got &= ~CONFINE_PROCESSES;

    bool as_nobody = wanted & CONFINE_USER && got & CONFINE_MOUNTS && geteuid() == 0;
    if (wanted & CONFINE_LIMITS && limits_set(confinement, own_count || as_nobody))
        got |= CONFINE_LIMITS;
    if (as_nobody && become_nobody(confinement))
        got |= CONFINE_USER;
    if (wanted && !drop_capabilities())
        got = wanted = 0;
    if (wanted & CONFINE_LANDLOCK &&
        landlock_restrict(&rules, got & CONFINE_MOUNTS, confinement->gpu))
        got |= CONFINE_LANDLOCK;
    if (wanted & CONFINE_SECCOMP && filter_install())
        got |= CONFINE_SECCOMP;
    path_rules_free(&rules);
    return got;
}

/* In a container, NVML may name processes by the host's numbers, which mean nothing here. That
 * shows in our own being absent. Then ours are counted by their open driver, and taken off. */
#include "runtime/device/tenants.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "einsum/support/files.h"

enum { MOST_PROCESSES = 256, DEEPEST_DESCENT = 64 };

static pid_t parent_of(pid_t pid)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *rest = strrchr(text, ')'); /* Then come a letter for the state, and the parent. */
    return rest && strlen(rest) > 4 ? (pid_t)strtol(rest + 4, NULL, 10) : 0;
}

static bool is_ours(pid_t pid)
{
    for (int depth = 0; pid > 0 && depth < DEEPEST_DESCENT; depth++, pid = parent_of(pid))
        if (pid == getpid())
            return true;
    return false;
}

/* Every process that has started CUDA has this open, and every one with a context has it mapped. */
static const char driver_file[] = "/nvidia-uvm";

static bool has_driver_open(pid_t pid)
{
    char path[32], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1);
        target[length > 0 ? length : 0] = '\0';
        found = path_has_suffix(target, driver_file);
    }
    closedir(folder);
    return found;
}

static bool has_driver_mapped(pid_t pid)
{
    char line[PATH_MAX + 128];
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "re");
    if (!maps)
        return false;
    bool found = false;
    while (!found && fgets(line, sizeof line, maps))
        found = strstr(line, driver_file) != NULL;
    fclose(maps);
    return found;
}

/* Those in the group, or with 0 our descendants, that have the driver open. Returns how many. */
static int find_users(pid_t group, pid_t users[MOST_PROCESSES])
{
    int count = 0;
    DIR *folder = opendir("/proc");
    for (const struct dirent *entry;
         folder && count < MOST_PROCESSES && (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != getpid() && (group ? getpgid(pid) == group : is_ours(pid)) &&
            has_driver_open(pid))
            users[count++] = pid;
    }
    if (folder)
        closedir(folder);
    return count;
}

bool tenants_share_group(pid_t group)
{
    pid_t users[MOST_PROCESSES];
    int count = find_users(group, users), contexts = 0;
    for (int i = 0; count > 1 && i < count; i++)
        contexts += has_driver_mapped(users[i]);
    return contexts > 1 || count == MOST_PROCESSES;
}

int tenants_count_others(const Nvml *nvml)
{
    NvmlProcess list[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    int error = nvml->processes(nvml->gpu, &count, list);
    if ((error && error != NVML_TOO_SMALL) || !count)
        return -1;
    bool numbers_are_ours = false;
    int others = 0;
    for (unsigned i = 0; !error && i < count; i++) {
        numbers_are_ours |= (pid_t)list[i].pid == getpid();
        others += !is_ours((pid_t)list[i].pid);
    }
    if (!numbers_are_ours)
        others = (int)count - 1 - find_users(0, (pid_t[MOST_PROCESSES]){0});
    return others > 0 ? others : 0;
}

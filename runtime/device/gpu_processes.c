/* In a container, NVML may name processes by the host's numbers, which mean nothing here. That
 * shows in our own being absent. Then ours are counted by their open driver, and taken off. */
#include "runtime/device/gpu_processes.h"

#include <limits.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "runtime/host/proc.h"

enum { MOST_PROCESSES = 256, DEEPEST_DESCENT = 64 };

static bool is_ours(pid_t pid)
{
    for (int depth = 0; pid > 0 && depth < DEEPEST_DESCENT;
         depth++, pid = (pid_t)proc_number(pid, "status", "PPid:"))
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
    DIR *walk = NULL;
    for (pid_t pid; (pid = proc_next(&walk));)
        if (count < MOST_PROCESSES && pid != getpid() &&
            (group ? getpgid(pid) == group : is_ours(pid)) && has_driver_open(pid))
            users[count++] = pid;
    return count;
}

bool gpu_processes_share_group(pid_t group)
{
    pid_t users[MOST_PROCESSES];
    int count = find_users(group, users), contexts = 0;
    for (int i = 0; count > 1 && i < count; i++)
        contexts += has_driver_mapped(users[i]);
    return contexts > 1 || count == MOST_PROCESSES;
}

int gpu_processes_count_others(const Nvml *nvml)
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

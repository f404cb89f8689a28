/* Bounds on memory, files and threads. Address space is left alone, since CUDA reserves far more
 * than there is memory. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/host/confine/steps.h"

int64_t limits_memory_bytes(const Confinement *confinement)
{
    if (confinement->memory_bytes)
        return confinement->memory_bytes;
    int64_t chosen = setting_memory_bytes();
    return chosen > 0 ? chosen : (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 * 3;
}

int64_t limits_file_bytes(const Confinement *confinement)
{
    return confinement->file_bytes ? confinement->file_bytes : 4LL << 30;
}

/* The sum, in bytes, of the lines of /proc/PROCESS/FILE that open with one of two keys. */
static int64_t read_sizes(const char *process, const char *file, const char *key, const char *other)
{
    char line[300];
    snprintf(line, sizeof line, "/proc/%s/%s", process, file);
    FILE *stream = fopen(line, "re");
    if (!stream)
        return 0;
    int64_t kib = 0;
    while (fgets(line, sizeof line, stream)) {
        const char *value = strchr(line, ':');
        if (value && (strstr(line, key) == line || strstr(line, other) == line))
            kib += strtoll(value + 1, NULL, 10);
    }
    fclose(stream);
    return kib << 10;
}

static int64_t sum_over_processes(const char *file, const char *key, const char *other)
{
    int64_t bytes = 0;
    DIR *folder = opendir("/proc");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strtol(entry->d_name, NULL, 10) > 1)
            bytes += read_sizes(entry->d_name, file, key, other);
    if (folder)
        closedir(folder);
    return bytes;
}

/* The first sum is cheap, but counts shared pages in each process that has them. */
bool limits_memory_exceeded(int64_t bytes)
{
    return sum_over_processes("status", "RssAnon:", "RssShmem:") > bytes &&
           sum_over_processes("smaps_rollup", "Pss_Anon:", "Pss_Shmem:") > bytes;
}

static bool lower(int resource, int64_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    if (limit.rlim_max > (rlim_t)most)
        limit.rlim_max = (rlim_t)most;
    if (limit.rlim_cur > limit.rlim_max)
        limit.rlim_cur = limit.rlim_max;
    return setrlimit(resource, &limit) == 0;
}

bool limits_set(const Confinement *confinement, bool own_count)
{
    /* If the host runs short all the same, the kernel ends this process and not the judge. */
    control_write("/proc/self/oom_score_adj", "1000");
    int64_t held = read_sizes("self", "status", "VmData:", "VmStk:");
    return lower(RLIMIT_DATA, held + limits_memory_bytes(confinement)) && lower(RLIMIT_CORE, 0) &&
           lower(RLIMIT_FSIZE, limits_file_bytes(confinement)) &&
           (!own_count || lower(RLIMIT_NPROC, 4096 + 32 * sysconf(_SC_NPROCESSORS_CONF)));
}

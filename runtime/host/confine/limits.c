/* Bounds on memory, files and threads. Address space is left alone, since CUDA reserves far more
 * than there is memory. */
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/host/confine/steps.h"
#include "runtime/host/proc.h"

int64_t limits_memory_bytes(void)
{
    int64_t chosen = setting_memory_bytes();
    return chosen > 0 ? chosen : (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 * 3;
}

int64_t limits_file_bytes(const Confinement *confinement)
{
    return confinement->file_bytes ? confinement->file_bytes : 4LL << 30;
}

/* In bytes, of two sizes in a file of each process but the first. */
static int64_t sum_over_processes(const char *file, const char *key, const char *other)
{
    int64_t kib = 0;
    DIR *walk = NULL;
    for (pid_t pid; (pid = proc_next(&walk));)
        if (pid > 1)
            kib += proc_number(pid, file, key) + proc_number(pid, file, other);
    return kib << 10;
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
    int64_t held = (proc_number(0, "status", "VmData:") + proc_number(0, "status", "VmStk:")) << 10;
    return lower(RLIMIT_DATA, held + limits_memory_bytes()) && lower(RLIMIT_CORE, 0) &&
           lower(RLIMIT_FSIZE, limits_file_bytes(confinement)) &&
           (!own_count || lower(RLIMIT_NPROC, 4096 + 32 * sysconf(_SC_NPROCESSORS_CONF)));
}

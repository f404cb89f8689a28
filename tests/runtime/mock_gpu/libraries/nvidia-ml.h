/* The state of the stand-in NVML's GPU. It lies in the file that $MOCK_NVML names, where every
 * process of a test sees it; without that, each has its own. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* No real GPU has this address, so the real library could not be made to act on one. */
#define MOCK_BUS_ID "mock"

/* Pairs are for the SMs and the memory. All zero is a quiet GPU that the caller has to itself. */
typedef struct MockGpu {
    _Atomic unsigned mhz[2];    /* If set, whatever the lock. */
    _Atomic unsigned locked[2]; /* MHz, or 0. */
    unsigned sag_mhz;           /* What the SM clock loses with each reading. */
    int lock_error[2], unlock_error, query_error;
    int locks_set;
    unsigned long long reasons;
    unsigned npids, pids[4];
    unsigned top_memory_mhz; /* If set, the only memory clock that it has. */
} MockGpu;

static inline MockGpu *mock_gpu_map(void)
{
    const char *path = getenv("MOCK_NVML");
    int fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (path && ftruncate(fd, sizeof(MockGpu)) != 0)
        abort();
    MockGpu *gpu = mmap(NULL, sizeof *gpu, PROT_READ | PROT_WRITE,
                        MAP_SHARED | (path ? 0 : MAP_ANONYMOUS), fd, 0);
    if (fd >= 0)
        close(fd);
    return gpu;
}

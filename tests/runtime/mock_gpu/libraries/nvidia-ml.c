/* A stand-in for NVML, whose GPU can pass the boost clock that the mock driver reports. */
#include "tests/runtime/mock_gpu/libraries/nvidia-ml.h"

#include <string.h>

#include "runtime/device/nvml.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static unsigned top_mhz(const MockGpu *gpu, int i)
{
    return i == 0 ? 1980 : gpu->top_memory_mhz ? gpu->top_memory_mhz : 2619;
}

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, MockGpu **gpu)
{
    *gpu = mock_gpu_map();
    return strcmp(bus_id, MOCK_BUS_ID) != 0;
}

int nvmlDeviceGetMaxClockInfo(MockGpu *gpu, int clock, unsigned *mhz)
{
    *mhz = top_mhz(gpu, clock - NVML_CLOCK_SM);
    return 0;
}

int nvmlDeviceGetClockInfo(MockGpu *gpu, int clock, unsigned *mhz)
{
    int i = clock - NVML_CLOCK_SM;
    *mhz = gpu->mhz[i] ? gpu->mhz[i] : gpu->locked[i] ? gpu->locked[i] : top_mhz(gpu, i);
    if (i == 0 && gpu->sag_mhz && *mhz > 2 * gpu->sag_mhz)
        gpu->mhz[0] = *mhz - gpu->sag_mhz;
    return 0;
}

int nvmlDeviceGetPowerUsage(MockGpu *gpu, unsigned *milliwatts)
{
    *milliwatts = 312400;
    return gpu->query_error;
}

/* The earlier name. */
int nvmlDeviceGetCurrentClocksThrottleReasons(MockGpu *gpu, unsigned long long *bits)
{
    *bits = gpu->reasons;
    return gpu->query_error;
}

int nvmlDeviceGetComputeRunningProcesses_v3(MockGpu *gpu, unsigned *count, NvmlProcess *list)
{
    list[0].pid = (unsigned)getpid();
    for (unsigned i = 0; i < gpu->npids; i++)
        list[i].pid = gpu->pids[i];
    *count = gpu->npids ? gpu->npids : 1;
    return gpu->query_error;
}

static int lock(MockGpu *gpu, int i, unsigned least, unsigned most)
{
    if (gpu->lock_error[i] || least != most ||
        (i && gpu->top_memory_mhz && most != gpu->top_memory_mhz))
        return gpu->lock_error[i] ? gpu->lock_error[i] : 2;
    gpu->locks_set++;
    gpu->locked[i] = most;
    return 0;
}

static int unlock(MockGpu *gpu, int i)
{
    if (!gpu->unlock_error)
        gpu->locked[i] = 0;
    return gpu->unlock_error;
}

int nvmlDeviceSetGpuLockedClocks(MockGpu *gpu, unsigned least, unsigned most)
{
    return lock(gpu, 0, least, most);
}

int nvmlDeviceSetMemoryLockedClocks(MockGpu *gpu, unsigned least, unsigned most)
{
    return lock(gpu, 1, least, most);
}

int nvmlDeviceResetGpuLockedClocks(MockGpu *gpu)
{
    return unlock(gpu, 0);
}

int nvmlDeviceResetMemoryLockedClocks(MockGpu *gpu)
{
    return unlock(gpu, 1);
}

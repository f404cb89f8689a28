/* Finds NVML's functions, by their present names or their earlier ones. */
#include "runtime/device/nvml.h"

#include "runtime/host/library.h"

static int unsupported(void)
{
    return NVML_NOT_SUPPORTED;
}

static void load(void *library, void *pointer, const char *name, const char *earlier_name)
{
    int (*fallback)(void) = unsupported;
    if (!library_function(library, name, pointer) &&
        !(earlier_name && library_function(library, earlier_name, pointer)))
        memcpy(pointer, (void *)&fallback, sizeof fallback);
}

bool nvml_find(Nvml *nvml, const char *pci_bus_id)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library)
        return false;
    int (*start)(void) = NULL;
    int (*find)(const char *bus_id, void **gpu) = NULL;
    load(library, (void *)&start, "nvmlInit_v2", NULL);
    load(library, (void *)&find, "nvmlDeviceGetHandleByPciBusId_v2", NULL);
    load(library, (void *)&nvml->top_clock, "nvmlDeviceGetMaxClockInfo", NULL);
    load(library, (void *)&nvml->clock, "nvmlDeviceGetClockInfo", NULL);
    load(library, (void *)&nvml->power, "nvmlDeviceGetPowerUsage", NULL);
    load(library, (void *)&nvml->reasons, "nvmlDeviceGetCurrentClocksEventReasons",
         "nvmlDeviceGetCurrentClocksThrottleReasons");
    load(library, (void *)&nvml->processes, "nvmlDeviceGetComputeRunningProcesses_v3",
         "nvmlDeviceGetComputeRunningProcesses_v2");
    load(library, (void *)&nvml->lock[0], "nvmlDeviceSetGpuLockedClocks", NULL);
    load(library, (void *)&nvml->lock[1], "nvmlDeviceSetMemoryLockedClocks", NULL);
    load(library, (void *)&nvml->unlock[0], "nvmlDeviceResetGpuLockedClocks", NULL);
    load(library, (void *)&nvml->unlock[1], "nvmlDeviceResetMemoryLockedClocks", NULL);
    return start() == 0 && find(pci_bus_id, &nvml->gpu) == 0;
}

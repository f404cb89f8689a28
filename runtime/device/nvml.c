/* The library comes with the driver but its header may be missing, so the few functions that are
 * needed are declared here. Each returns 0 on success. */
#include "runtime/device/nvml.h"

#include "runtime/host/library.h"

enum { NVML_CLOCK_SM = 1 };

typedef struct Nvml {
    int (*nvmlInit_v2)(void);
    int (*nvmlShutdown)(void);
    int (*nvmlDeviceGetHandleByPciBusId_v2)(const char *bus_id, void **device);
    int (*nvmlDeviceGetMaxClockInfo)(void *device, int clock, unsigned *mhz);
} Nvml;

int nvml_top_mhz(const char *pci_bus_id)
{
    Nvml nvml;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library || !LIBRARY_LOAD(library, nvml, nvmlInit_v2) ||
        !LIBRARY_LOAD(library, nvml, nvmlShutdown) ||
        !LIBRARY_LOAD(library, nvml, nvmlDeviceGetHandleByPciBusId_v2) ||
        !LIBRARY_LOAD(library, nvml, nvmlDeviceGetMaxClockInfo) || nvml.nvmlInit_v2() != 0)
        return 0;
    void *device = NULL;
    unsigned mhz = 0;
    if (nvml.nvmlDeviceGetHandleByPciBusId_v2(pci_bus_id, &device) != 0 ||
        nvml.nvmlDeviceGetMaxClockInfo(device, NVML_CLOCK_SM, &mhz) != 0)
        mhz = 0;
    nvml.nvmlShutdown();
    return (int)mhz;
}

/* NVIDIA's management library, which comes with the driver. Its header may be missing, so the few
 * functions that are needed are declared here. Each returns 0 on success, and any may turn out to
 * be unsupported. */
#pragma once

#include <stdbool.h>

enum { NVML_CLOCK_SM = 1, NVML_CLOCK_MEMORY = 2 };
enum { NVML_NOT_SUPPORTED = 3, NVML_NO_PERMISSION = 4, NVML_TOO_SMALL = 7 };

typedef struct NvmlProcess {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
} NvmlProcess;

/* One GPU. No function is NULL: those that the library lacks answer NVML_NOT_SUPPORTED. */
typedef struct Nvml {
    void *gpu;
    int (*top_clock)(void *gpu, int clock, unsigned *mhz);
    int (*clock)(void *gpu, int clock, unsigned *mhz);
    int (*power)(void *gpu, unsigned *milliwatts);
    int (*reasons)(void *gpu, unsigned long long *bits);
    int (*processes)(void *gpu, unsigned *count, NvmlProcess *list);
    /* These change the GPU for everyone, and are for the guardian in clock_lock.c alone. */
    int (*lock[2])(void *gpu, unsigned least_mhz, unsigned most_mhz); /* SMs, then memory. */
    int (*unlock[2])(void *gpu);
} Nvml;

/* False if there is no library, or it does not know the GPU. It stays loaded. */
bool nvml_find(Nvml *nvml, const char *pci_bus_id);

/* Judge and worker each hold one Driver. The library stays loaded until the process ends. */
#include "runtime/device/cuda/driver.h"

#include <stdio.h>
#include <string.h>

#include "runtime/host/wsl.h"

bool driver_check(Driver *driver, CUresult result, const char *doing)
{
    if (result != CUDA_SUCCESS && !driver->error[0]) {
        const char *name = NULL, *meaning = NULL;
        driver->cuGetErrorName(result, &name);
        driver->cuGetErrorString(result, &meaning);
        snprintf(driver->error, sizeof driver->error, "%s: %s (%s)%s", doing,
                 meaning ? meaning : "unknown error", name ? name : "?",
                 strstr(doing, "cuIpc") && host_is_wsl() ? "; " WSL_IPC_REMEDY : "");
    }
    return result == CUDA_SUCCESS;
}

bool driver_open(Driver *driver, int ordinal)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    bool loaded = library != NULL;
#define LOAD(name) loaded = loaded && LIBRARY_LOAD(library, *driver, name);
    DRIVER_FUNCTIONS(LOAD)
#undef LOAD
    if (!loaded) {
        snprintf(driver->error, sizeof driver->error, "no usable NVIDIA driver (%s)", dlerror());
        return false;
    }
    return DRIVER_CALL(driver, cuInit, 0) &&
           DRIVER_CALL(driver, cuDeviceGet, &driver->device, ordinal);
}

bool driver_start(Driver *driver)
{
    return DRIVER_CALL(driver, cuDevicePrimaryCtxSetFlags, driver->device, CU_CTX_SCHED_SPIN) &&
           DRIVER_CALL(driver, cuDevicePrimaryCtxRetain, &driver->context, driver->device) &&
           DRIVER_CALL(driver, cuCtxSetCurrent, driver->context);
}

int driver_attribute(Driver *driver, CUdevice_attribute attribute)
{
    int value = 0;
    DRIVER_CALL(driver, cuDeviceGetAttribute, &value, attribute, driver->device);
    return value;
}

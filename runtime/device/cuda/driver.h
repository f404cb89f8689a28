/* The CUDA driver, loaded when first needed so that one build runs with or without a GPU. */
#pragma once

#include <cuda.h>
#include <stdint.h>

#include "runtime/host/library.h"

#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit)                                                                                      \
    X(cuDriverGetVersion)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuGetErrorString)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetUuid)                                                                             \
    X(cuDeviceGetPCIBusId)                                                                         \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDevicePrimaryCtxSetFlags)                                                                  \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxSetCurrent)                                                                             \
    X(cuCtxSynchronize)                                                                            \
    X(cuCtxGetLimit)                                                                               \
    X(cuCtxSetLimit)                                                                               \
    X(cuCtxResetPersistingL2Cache)                                                                 \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleGetFunction)                                                                         \
    X(cuLaunchKernel)                                                                              \
    X(cuMemAlloc)                                                                                  \
    X(cuMemGetInfo)                                                                                \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemHostRegister)                                                                           \
    X(cuMemHostUnregister)                                                                         \
    X(cuMemFree)                                                                                   \
    X(cuMemcpy)                                                                                    \
    X(cuMemsetD8Async)                                                                             \
    X(cuIpcGetMemHandle)                                                                           \
    X(cuIpcOpenMemHandle)                                                                          \
    X(cuIpcCloseMemHandle)

/* Defines the array name, for cuModuleLoadData, in a file that sol_embed_kernels has been given. */
#define EMBED_KERNELS(name)                                                                        \
    __asm__(".pushsection .rodata\n.balign 16\n" #name ": .incbin \"" SOL_KERNELS                  \
            "\"\n.popsection");                                                                    \
    extern const char(name)[] __attribute__((visibility("hidden")))

typedef struct Driver {
    DRIVER_FUNCTIONS(LIBRARY_MEMBER)
    CUdevice device;
    CUcontext context;
    char error[256]; /* The first failure; empty while there is none. */
} Driver;

/* Loads the driver and finds the device. All return false on failure. */
bool driver_open(Driver *driver, int ordinal);
/* Makes the device's primary context current, which is the one that the CUDA runtime uses. */
bool driver_start(Driver *driver);
bool driver_check(Driver *driver, CUresult result, const char *doing);
int driver_attribute(Driver *driver, CUdevice_attribute attribute);

#define DRIVER_CALL(driver, function, ...)                                                         \
    driver_check((driver), (driver)->function(__VA_ARGS__), #function)

static inline CUdeviceptr device_address(const void *pointer)
{
    return (CUdeviceptr)(uintptr_t)pointer;
}

static inline char *device_pointer(CUdeviceptr address)
{
    return (char *)(uintptr_t)address;
}

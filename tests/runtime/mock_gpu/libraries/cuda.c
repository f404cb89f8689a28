/* A stand-in for the CUDA driver: an H100 with a small L2, whose memory is the host's and whose
 * only kernels are the judge's. It tries solrun's use of the driver, not its device code. */
#include <cuda.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/device/elements.h"
#include "runtime/host/clock.h"
#include "runtime/host/library.h"
#include "runtime/worker/cuda/hold.h"
#include "tests/runtime/mock_gpu/libraries/cupti.h"

/* Most of the driver's functions have nothing to do here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define DOES(function, parameters, ...)                                                            \
    CUresult function parameters                                                                   \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        return CUDA_SUCCESS;                                                                       \
    }

typedef struct Allocation {
    char name[48];
    size_t bytes;
    CUdeviceptr address;
} Allocation;

static Allocation allocations[64];
static int nallocations;
static CUcontext current;
static Hold *hold; /* While its kernel runs. */

static int attribute_of(CUdevice_attribute attribute)
{
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 4096,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1755000,
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 2619000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120,
    };
    return values[attribute];
}

DOES(cuInit, (unsigned flags))
DOES(cuDriverGetVersion, (int *version), *version = 13000)
DOES(cuGetErrorName, (CUresult error, const char **name), *name = "MOCK_ERROR")
DOES(cuGetErrorString, (CUresult error, const char **text), *text = "mock error")
DOES(cuDeviceGet, (CUdevice * device, int ordinal), *device = ordinal)
DOES(cuDeviceGetName, (char *name, int size, CUdevice d),
     strncpy(name, "NVIDIA H100 80GB HBM3", size))
DOES(cuDeviceGetUuid, (CUuuid * uuid, CUdevice d), *uuid = (CUuuid){"mock"})
DOES(cuDeviceGetPCIBusId, (char *id, int size, CUdevice d), strncpy(id, "mock", size))
DOES(cuDeviceGetAttribute, (int *value, CUdevice_attribute a, CUdevice d), *value = attribute_of(a))
DOES(cuDevicePrimaryCtxSetFlags, (CUdevice d, unsigned flags))
DOES(cuDevicePrimaryCtxRetain, (CUcontext * context, CUdevice d), *context = (CUcontext)allocations)
DOES(cuCtxGetCurrent, (CUcontext * context), *context = current)
DOES(cuCtxSetCurrent, (CUcontext context), current = context)
DOES(cuCtxSynchronize, (void), if (hold) hold->expired = !hold->released; hold = NULL)
DOES(cuCtxGetLimit, (size_t * value, CUlimit limit), *value = 0)
DOES(cuCtxSetLimit, (CUlimit limit, size_t value))
DOES(cuCtxResetPersistingL2Cache, (void))
DOES(cuModuleLoadData, (CUmodule * module, const void *image), *module = (CUmodule)image)
DOES(cuMemGetInfo, (size_t * free_bytes, size_t *total), *free_bytes = *total = 3U << 30)
DOES(cuMemHostAlloc, (void **data, size_t bytes, unsigned flags), static Hold pinned;
     *data = &pinned)
DOES(cuMemHostRegister, (void *data, size_t bytes, unsigned flags))
DOES(cuMemHostUnregister, (void *data))
/* Not in cuda.h. */
CUresult cuProfilerStart(void), cuProfilerStop(void);
DOES(cuProfilerStart, (void), const char *mark = getenv("MOCK_PROFILED");
     close(open(mark ? mark : "", O_CREAT | O_CLOEXEC, 0600)))
DOES(cuProfilerStop, (void))
/* For a solution to ask. */
int mock_cuda_is_held(void);
int mock_cuda_is_held(void)
{
    return hold != NULL;
}

DOES(cuMemFree, (CUdeviceptr address))
DOES(cuIpcCloseMemHandle, (CUdeviceptr address))
DOES(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, size_t n), memcpy((void *)to, (void *)from, n))

/* Only a worker has CUPTI loaded. */
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t n, CUstream stream)
{
    memset((void *)to, byte, n);
    void *cupti = dlopen("libcupti.so", RTLD_NOW | RTLD_NOLOAD);
    __typeof__(mock_cupti_record) *record = NULL;
    if (cupti && library_function(cupti, "mock_cupti_record", (void *)&record))
        record(CUPTI_ACTIVITY_KIND_MEMSET, 2, 3);
    return CUDA_SUCCESS;
}

static CUresult record_kernel(CUfunction function, uint64_t start, uint64_t end)
{
    __typeof__(mock_cupti_kernel) *record = NULL;
    if (!library_function(dlopen("libcupti.so", RTLD_NOW | RTLD_NOLOAD), "mock_cupti_kernel",
                          (void *)&record))
        return CUDA_ERROR_INVALID_VALUE;
    record((const char *)function, 0, start, end);
    return CUDA_SUCCESS;
}

/* A function is its name. */
DOES(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char *name),
     *function = (CUfunction)name)

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream, void **args,
                        void **extra)
{
    if (strcmp((const char *)function, "sol_drained") == 0)
        return record_kernel(function, 9000, 10000);
    void *first = *(void **)args[0];
    if (strcmp((const char *)function, "sol_hold") == 0) {
        hold = first;
        return record_kernel(function, 1, 2);
    }
    if (strncmp((const char *)function, "sol_draw", 8) == 0) {
        for (int64_t i = 0; i < *(int64_t *)args[1]; i++)
            ((Chunk *)first)[i] = draw_chunk(args[2], i);
    } else if (strncmp((const char *)function, "sol_compare", 11) == 0) {
        const Comparison *comparison = args[1];
        for (int64_t i = 0; i < comparison->count; i++)
            tally_element(first, comparison, comparison->encoding.bits, i);
    } else if (strcmp((const char *)function, "sol_differ") == 0 &&
               memcmp(*(void **)args[1], *(void **)args[2], *(int64_t *)args[3]) != 0) {
        ((Tally *)first)->bad = 1;
    }
    return gx > 0 && current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult map(CUdeviceptr *address, int fd, size_t bytes)
{
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *address = (CUdeviceptr)data;
    return data == MAP_FAILED ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

/* Allocations are files in the one shared folder that the test lets a confined worker write. */
static int open_memory(const Allocation *allocation, int flags)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("SOL_CONFINE_WRITE"), allocation->name);
    return open(path, O_RDWR | O_CLOEXEC | flags, 0666);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    Allocation allocation = {.bytes = bytes};
    snprintf(allocation.name, sizeof allocation.name, "%d-%lld", getpid(), (long long)clock_ns());
    int fd = open_memory(&allocation, O_CREAT);
    if (bytes > 1 << 30 || fchmod(fd, 0666) != 0 || ftruncate(fd, (off_t)bytes) != 0 ||
        map(address, fd, bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation.address = *address;
    allocations[nallocations++] = allocation;
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    for (int i = 0; i < nallocations; i++)
        if (allocations[i].address == address)
            memcpy(handle, &allocations[i], sizeof *handle);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    Allocation allocation;
    memcpy(&allocation, &handle, sizeof handle);
    return map(address, open_memory(&allocation, 0), allocation.bytes);
}

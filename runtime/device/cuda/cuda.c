/* An NVIDIA GPU as a device. All work goes to the default stream of the primary context. */
#include <endian.h>
#include <stdlib.h>

#include "runtime/device/cuda/driver.h"
#include "runtime/device/device.h"
#include "runtime/device/nvml.h"

EMBED_KERNELS(judge_kernels);

enum { THREADS = 256, BLOCKS_PER_SM = 8 };

_Static_assert(sizeof(CUipcMemHandle) == sizeof((Share){0}.handle), "Share holds an IPC handle");

typedef struct Cuda {
    Device device;
    Driver driver;
    CUfunction draw, compare, differ;
    CUdeviceptr tally, sweep; /* The latter is twice the size of L2. */
} Cuda;

static Cuda *cuda_of(Device *device)
{
    return (Cuda *)device;
}

static void cuda_start(Device *device)
{
    Cuda *cuda = cuda_of(device);
    Driver *driver = &cuda->driver;
    CUmodule module = NULL;
    if (!driver_start(driver) || !DRIVER_CALL(driver, cuModuleLoadData, &module, judge_kernels))
        return;
    DRIVER_CALL(driver, cuModuleGetFunction, &cuda->draw, module, "sol_draw");
    DRIVER_CALL(driver, cuModuleGetFunction, &cuda->compare, module, "sol_compare");
    DRIVER_CALL(driver, cuModuleGetFunction, &cuda->differ, module, "sol_differ");
    DRIVER_CALL(driver, cuMemAlloc, &cuda->tally, sizeof(Tally));
    DRIVER_CALL(driver, cuMemAlloc, &cuda->sweep, 2 * (size_t)device->cache_bytes);
    size_t free_bytes = 0, total_bytes = 0;
    DRIVER_CALL(driver, cuMemGetInfo, &free_bytes, &total_bytes);
    device->memory_bytes = (int64_t)free_bytes;
}

/* The context itself ends with the process, which is quicker. */
static void cuda_close(Device *device)
{
    Cuda *cuda = cuda_of(device);
    if (cuda->sweep) {
        cuda->driver.cuMemFree(cuda->tally);
        cuda->driver.cuMemFree(cuda->sweep);
    }
}

static bool cuda_allocate(Device *device, Buffer *buffer, int64_t bytes)
{
    Driver *driver = &cuda_of(device)->driver;
    /* IPC shares whole pages of 2 MiB, on which smaller allocations would lie side by side. */
    int64_t page = 2 << 20, rounded = (bytes + page - 1) / page * page;
    CUdeviceptr address = 0;
    CUresult result = driver->cuMemAlloc(&address, (size_t)rounded);
    if (result == CUDA_ERROR_OUT_OF_MEMORY || !driver_check(driver, result, "cuMemAlloc"))
        return false;
    *buffer = (Buffer){.data = device_pointer(address), .share.bytes = rounded};
    CUipcMemHandle handle = {{0}};
    DRIVER_CALL(driver, cuIpcGetMemHandle, &handle, address);
    memcpy(buffer->share.handle, &handle, sizeof handle);
    return true;
}

/* Registered memory has the same address on the GPU, wherever addressing is unified. */
static bool cuda_allocate_on_host(Device *device, Buffer *buffer, int64_t bytes)
{
    if (!host_allocate(device, buffer, bytes))
        return false;
    if (cuda_of(device)->driver.cuMemHostRegister(buffer->data, (size_t)bytes,
                                                  CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS)
        return true;
    host_release(device, buffer);
    return false;
}

static void cuda_release(Device *device, Buffer *buffer)
{
    Driver *driver = &cuda_of(device)->driver;
    if (buffer->share.fd) {
        DRIVER_CALL(driver, cuMemHostUnregister, buffer->data);
        host_release(device, buffer);
    } else if (buffer->data) {
        DRIVER_CALL(driver, cuMemFree, device_address(buffer->data));
    }
    *buffer = (Buffer){0};
}

static void cuda_copy(Device *device, void *to, const void *from, int64_t bytes)
{
    if (bytes > 0)
        DRIVER_CALL(&cuda_of(device)->driver, cuMemcpy, device_address(to), device_address(from),
                    (size_t)bytes);
}

static void launch(Cuda *cuda, CUfunction kernel, int64_t items, void **arguments)
{
    int64_t blocks = items / THREADS + 1, most = (int64_t)cuda->device.cores * BLOCKS_PER_SM;
    DRIVER_CALL(&cuda->driver, cuLaunchKernel, kernel, (unsigned)(blocks < most ? blocks : most), 1,
                1, THREADS, 1, 1, 0, NULL, arguments, NULL);
}

static void cuda_draw(Device *device, void *to, const Draw *draw)
{
    int64_t chunks = draw_chunks(draw);
    launch(cuda_of(device), cuda_of(device)->draw, chunks, (void *[]){&to, &chunks, (void *)draw});
}

static void cuda_evict(Device *device, const void *data, int64_t bytes)
{
    (void)data, (void)bytes;
    Cuda *cuda = cuda_of(device);
    DRIVER_CALL(&cuda->driver, cuMemsetD8Async, cuda->sweep, 0, 2 * (size_t)device->cache_bytes,
                NULL);
}

static Tally launch_for_tally(Cuda *cuda, CUfunction kernel, int64_t items, void **arguments)
{
    Tally tally = {0};
    DRIVER_CALL(&cuda->driver, cuMemsetD8Async, cuda->tally, 0, sizeof tally, NULL);
    launch(cuda, kernel, items, arguments);
    cuda_copy(&cuda->device, &tally, device_pointer(cuda->tally), sizeof tally);
    return tally;
}

static Tally cuda_compare(Device *device, const Comparison *comparison)
{
    Cuda *cuda = cuda_of(device);
    return launch_for_tally(cuda, cuda->compare, comparison->count,
                            (void *[]){&cuda->tally, (void *)comparison});
}

static bool cuda_equal(Device *device, const void *a, const void *b, int64_t bytes)
{
    Cuda *cuda = cuda_of(device);
    void *arguments[] = {&cuda->tally, (void *)&a, (void *)&b, &bytes};
    return launch_for_tally(cuda, cuda->differ, bytes / 16, arguments).bad == 0;
}

static bool cuda_finish(Device *device)
{
    Driver *driver = &cuda_of(device)->driver;
    driver_check(driver, driver->cuCtxSynchronize(), "waiting for the GPU");
    snprintf(device->error, sizeof device->error, "%s", driver->error);
    return !driver->error[0];
}

static const DeviceOps cuda_ops = {
    .start = cuda_start,
    .close = cuda_close,
    .allocate = cuda_allocate,
    .allocate_on_host = cuda_allocate_on_host,
    .release = cuda_release,
    .copy = cuda_copy,
    .draw = cuda_draw,
    .evict = cuda_evict,
    .compare = cuda_compare,
    .equal = cuda_equal,
    .finish = cuda_finish,
};

static void read_properties(Device *device, Driver *driver)
{
    DRIVER_CALL(driver, cuDeviceGetName, device->name, sizeof device->name, driver->device);
    device->cores = driver_attribute(driver, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    device->major = driver_attribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    device->minor = driver_attribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    device->cache_bytes = driver_attribute(driver, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    double transfers_per_s = 2e3 * driver_attribute(driver, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    /* An integrated GPU's figures may be wrong by several times, either way. */
    if (!driver_attribute(driver, CU_DEVICE_ATTRIBUTE_INTEGRATED))
        device->memory_bytes_per_s =
            transfers_per_s *
            driver_attribute(driver, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;

    /* The driver gives the usual boost clock, which many cards pass. */
    DRIVER_CALL(driver, cuDeviceGetPCIBusId, device->bus_id, sizeof device->bus_id, driver->device);
    int boost = driver_attribute(driver, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000;
    Nvml nvml;
    unsigned top = 0;
    bool known = nvml_find(&nvml, device->bus_id) && !nvml.top_clock(nvml.gpu, NVML_CLOCK_SM, &top);
    device->top_mhz = known && (int)top > boost ? (int)top : boost;

    int version = 0;
    DRIVER_CALL(driver, cuDriverGetVersion, &version);
    snprintf(device->driver, sizeof device->driver, "%d.%d", version / 1000, version % 1000 / 10);
    CUuuid uuid = {{0}};
    DRIVER_CALL(driver, cuDeviceGetUuid, &uuid, driver->device);
    unsigned long long halves[2];
    memcpy(halves, &uuid, sizeof halves);
    snprintf(device->uuid, sizeof device->uuid, "GPU-%016llx%016llx",
             (unsigned long long)be64toh(halves[0]), (unsigned long long)be64toh(halves[1]));
    snprintf(device->identity, sizeof device->identity, "%s %016llx%016llx, %d MHz, CUDA %s",
             device->name, halves[0], halves[1], device->top_mhz, device->driver);
}

Device *cuda_open(int ordinal, Diag *diag)
{
    Cuda *cuda = memory_or_exit(malloc(sizeof *cuda));
    *cuda = (Cuda){.device = {.ops = &cuda_ops, .id = {DEVICE_CUDA, ordinal}, .timer = "cupti"}};
    /* The judge uses one stream, and a context with one queue is made in half the time. */
    bool ours = setting_suggest("CUDA_DEVICE_MAX_CONNECTIONS", "1");
    bool opened = driver_open(&cuda->driver, ordinal);
    setting_withdraw("CUDA_DEVICE_MAX_CONNECTIONS", ours);
    if (opened)
        read_properties(&cuda->device, &cuda->driver);
    if (!cuda->driver.error[0])
        return &cuda->device;
    diag_error(diag, NOWHERE, "cannot use cuda:%d: %s", ordinal, cuda->driver.error);
    free(cuda);
    return NULL;
}

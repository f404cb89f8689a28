/* The worker on a GPU. A process has one context and one timer, so the state is global. */
#include "runtime/device/cuda/driver.h"
#include "runtime/timer/cuda/cupti.h"
#include "runtime/worker/worker.h"

static Driver driver;
static size_t usual_reservation; /* Of L2, for persisting lines. */
static CUdeviceptr sweep;
static size_t sweep_bytes;

static void cuda_start(int ordinal, Reply *reply)
{
    const char *error = driver_open(&driver, ordinal) ? cupti_start() : driver.error;
    if (!error && !driver_start(&driver))
        error = driver.error;
    if (error) {
        reply_fail(reply, REPLY_BROKEN, error);
        return;
    }
    driver.cuCtxGetLimit(&usual_reservation, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    sweep_bytes = 2 * (size_t)driver_attribute(&driver, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    if (!DRIVER_CALL(&driver, cuMemAlloc, &sweep, sweep_bytes))
        reply_fail(reply, REPLY_BROKEN, driver.error);
}

static char *cuda_map(const Share *share, Reply *reply)
{
    CUipcMemHandle handle;
    memcpy(&handle, share->handle, sizeof handle);
    CUdeviceptr address = 0;
    if (!DRIVER_CALL(&driver, cuIpcOpenMemHandle, &address, handle,
                     CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS))
        reply_fail(reply, REPLY_BROKEN, driver.error);
    /* Whatever ran so far, on loading the solution for one, belongs to no call. */
    Sample earlier;
    driver.cuCtxSynchronize();
    cupti_collect(&earlier);
    return device_pointer(address);
}

static void cuda_unmap(char *data, int64_t bytes)
{
    (void)bytes;
    driver.cuIpcCloseMemHandle(device_address(data));
}

/* Lines marked as persisting would survive the judge's flush. Older GPUs have none, and refuse. */
static void release_persisting_lines(void)
{
    driver.cuCtxResetPersistingL2Cache();
    size_t reservation = usual_reservation;
    driver.cuCtxGetLimit(&reservation, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    if (reservation != usual_reservation)
        driver.cuCtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, usual_reservation);
}

/* Drains our context, and one that the solution may have made current in its place. */
static bool drain(void)
{
    CUcontext current = NULL;
    driver.cuCtxGetCurrent(&current);
    bool ok = driver_check(&driver, driver.cuCtxSynchronize(), "on the GPU");
    if (current == driver.context)
        return ok;
    driver.cuCtxSetCurrent(driver.context);
    ok = driver_check(&driver, driver.cuCtxSynchronize(), "on the GPU") && ok;
    driver.cuCtxSetCurrent(current);
    return ok;
}

/* The judge has flushed L2 already, but kernels that follow a change of context directly run a few
 * per cent faster than those that follow a flush, as in a one-process loop. Returns NULL, or why
 * the coming call cannot be timed. A failure of the device shows when that call drains. */
static const char *flush_again(void)
{
    driver.cuMemsetD8Async(sweep, 0, sweep_bytes, NULL);
    drain();
    Sample flush;
    const char *error = cupti_collect(&flush);
    return error ? error : flush.activities > 1 ? "work went on between calls" : NULL;
}

static void cuda_call(Entry entry, const Value *values, Reply *reply)
{
    const char *untimed = flush_again();
    if (untimed) {
        reply_fail(reply, REPLY_UNTIMED, untimed);
        return;
    }
    const char *error = entry(values);
    if (!drain())
        error = driver.error;
    if (error) {
        reply_fail(reply, REPLY_FAILED, error);
        return;
    }
    release_persisting_lines();
    error = cupti_collect(&reply->sample);
    if (error)
        reply_fail(reply, REPLY_UNTIMED, error);
}

/* A call made after a sleep has wider gaps between its kernels. */
const Backend cuda_backend = {
    .spin_s = 1, .start = cuda_start, .map = cuda_map, .unmap = cuda_unmap, .call = cuda_call};

/* The worker on a GPU. A process has one context and one timer, so the state is global. */
#include <sched.h>

#include "runtime/device/cuda/driver.h"
#include "runtime/timer/cuda/cupti.h"
#include "runtime/worker/cuda/hold.h"
#include "runtime/worker/worker.h"

EMBED_KERNELS(worker_kernels);

enum { THREADS = 256, MOST_BLOCKS = 2048 };

static Driver driver;
static bool timing, profiled;
static size_t usual_reservation; /* Of L2, for persisting lines. */
static CUdeviceptr sweep;
static size_t sweep_bytes;
static CUfunction handover_kernel, sweep_kernel, hold_kernel, drained_kernel;
static volatile Hold *hold;
static uint32_t default_stream; /* As CUPTI numbers it. */
static int64_t own_activities;  /* Since records were last collected. */

/* Eager calls need pinned memory too, which any program has that has read a value from the GPU
 * through PyTorch. The driver then serves small requests, such as cudnnCreate's, from the same
 * block; else it pins a new one for each. */
static bool pin_hold(void)
{
    void *pinned = NULL;
    bool ok =
        DRIVER_CALL(&driver, cuMemHostAlloc, &pinned, sizeof *hold, CU_MEMHOSTALLOC_DEVICEMAP);
    hold = pinned;
    return ok;
}

static bool start_timing(void)
{
    driver.cuCtxGetLimit(&usual_reservation, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    sweep_bytes = 2 * (size_t)driver_attribute(&driver, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    CUmodule module = NULL;
    return pin_hold() && DRIVER_CALL(&driver, cuMemAlloc, &sweep, sweep_bytes) &&
           DRIVER_CALL(&driver, cuModuleLoadData, &module, worker_kernels) &&
           DRIVER_CALL(&driver, cuModuleGetFunction, &handover_kernel, module, "sol_handover") &&
           DRIVER_CALL(&driver, cuModuleGetFunction, &sweep_kernel, module, "sol_sweep") &&
           DRIVER_CALL(&driver, cuModuleGetFunction, &hold_kernel, module, "sol_hold") &&
           DRIVER_CALL(&driver, cuModuleGetFunction, &drained_kernel, module, "sol_drained");
}

static const char *find_default_stream(void)
{
    static Timeline timeline;
    driver.cuMemsetD8Async(sweep, 0, sweep_bytes, NULL);
    driver.cuCtxSynchronize();
    const char *error = cupti_collect(&(Sample){0}, &timeline, NULL);
    if (!error && timeline.count == 0)
        return "CUPTI gives no records";
    default_stream = error ? 0 : (uint32_t)timeline.events[timeline.count - 1].stream;
    return error;
}

static void cuda_start(int ordinal, bool timed, Reply *reply)
{
    profiled = timed && getenv(PROFILED_VARIABLE);
    timing = timed && !profiled;
    const char *error = driver_open(&driver, ordinal) ? NULL : driver.error;
    if (!error && timing)
        error = cupti_start();
    if (!error && (!driver_start(&driver) || (timed && !start_timing())))
        error = driver.error;
    if (!error && timing)
        error = find_default_stream();
    if (error)
        reply_fail(reply, REPLY_BROKEN, error);
}

static char *cuda_map(const Share *share, Reply *reply)
{
    CUipcMemHandle handle;
    memcpy(&handle, share->handle, sizeof handle);
    CUdeviceptr address = 0;
    if (!DRIVER_CALL(&driver, cuIpcOpenMemHandle, &address, handle,
                     CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS))
        reply_fail(reply, REPLY_BROKEN, driver.error);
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

static void cuda_settle(Reply *reply)
{
    if (!drain() && reply->kind == REPLY_DONE)
        reply_fail(reply, REPLY_FAILED, driver.error);
    if (timing)
        cupti_collect(&(Sample){0}, NULL, NULL);
    own_activities = 0;
}

static void launch(CUfunction kernel, int64_t items, void **arguments)
{
    int64_t blocks = items / THREADS + 1;
    DRIVER_CALL(&driver, cuLaunchKernel, kernel,
                (unsigned)(blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS), 1, 1, THREADS, 1, 1, 0,
                NULL, arguments, NULL);
    own_activities++;
}

static void queue_flush(const Job *job)
{
    driver.cuMemsetD8Async(sweep, 0, sweep_bytes, NULL);
    own_activities++;
    int64_t pairs = (int64_t)(sweep_bytes / sizeof(Widest));
    if (job->request->clean_flush)
        launch(sweep_kernel, pairs, (void *[]){&sweep, &pairs});
}

static void queue_hold(int64_t limit_ns)
{
    hold->released = hold->expired = 0;
    DRIVER_CALL(&driver, cuLaunchKernel, hold_kernel, 1, 1, 1, 1, 1, 1, 0, NULL,
                (void *[]){(void *)&hold, &limit_ns}, NULL);
}

/* Waits for a flush of our own, and so for the GPU to change from the judge's context to ours. That
 * takes some 100 us, behind which the launch gaps of a whole call could hide. A failure of the
 * device shows when the coming call drains. */
static void take_over_device(const Job *job)
{
    Reply *reply = job->reply;
    queue_flush(job);
    drain();
    Sample between;
    const char *error = cupti_collect(&between, NULL, NULL);
    if (reply->kind == REPLY_DONE && error)
        reply_fail(reply, REPLY_UNTIMED, error);
    else if (reply->kind == REPLY_DONE && between.activities > own_activities)
        reply_fail(reply, REPLY_LATE, "");
    own_activities = 0;
}

/* Outputs may overlap, so all are copied before any is wiped. */
static bool hand_over(Job *job)
{
    uint64_t filler = job_filler(job);
    for (int pass = 0; pass < 2; pass++) {
        bool wipe = pass == 1;
        for (Handover *h = job->handovers; h < job->handovers + job->nhandovers; h++)
            if (h->wipe || !wipe)
                launch(handover_kernel, h->count, (void *[]){h, &wipe, &filler});
    }
    return job->nhandovers == 0 || (drain() && !driver.error[0]);
}

/* A profiler holds CUPTI, so no call has a time. The judge then makes it again, and that second
 * call, which finds all loaded and tuned, is the one to profile. */
static void call_for_profiler(Job *job)
{
    static int calls;
    queue_flush(job);
    drain();
    void *library = ++calls == 2 ? dlopen("libcuda.so.1", RTLD_NOW) : NULL;
    CUresult (*start)(void) = NULL, (*stop)(void) = NULL;
    bool marked = library && library_function(library, "cuProfilerStart", (void *)&start) &&
                  library_function(library, "cuProfilerStop", (void *)&stop) &&
                  start() == CUDA_SUCCESS;
    job_do(job, REQUEST_CALL);
    drain();
    if (marked)
        stop();
    if (job->reply->kind == REPLY_DONE)
        reply_fail(job->reply, REPLY_UNTIMED, PROFILED_VARIABLE " leaves the timer to a profiler");
}

static void move_to_core(int core)
{
    cpu_set_t allowed, one;
    if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    CPU_ZERO(&one);
    CPU_SET((size_t)core, &one);
    sched_setaffinity(0, sizeof one, &one);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

/* CUPTI has no records of what kernels launch, and a parent's record ends without its children. So
 * a last kernel, launched when the device has drained, extends the sample over them. */
static bool end_call(Reply *reply)
{
    if (!drain())
        return false;
    reply->launches_on_device = cupti_saw_device_launcher();
    if (!reply->launches_on_device)
        return true;
    launch(drained_kernel, 0, NULL);
    return drain() && !driver.error[0];
}

static void cuda_call(Job *job)
{
    Reply *reply = job->reply;
    move_to_core(job->request->core);
    reply->core = sched_getcpu();
    job_do(job, REQUEST_PREPARE);
    if (profiled) {
        call_for_profiler(job);
        return;
    }
    take_over_device(job);
    if (reply->kind != REPLY_DONE)
        return;
    bool held = job->request->hold_ns > 0;
    if (held)
        queue_hold(job->request->hold_ns);
    /* Not waited for, so that the first launches queue up behind it, as in SOL-ExecBench. */
    queue_flush(job);
    job_do(job, REQUEST_CALL);
    hold->released = 1;
    if (!end_call(reply) && reply->kind == REPLY_DONE)
        reply_fail(reply, REPLY_FAILED, driver.error);
    own_activities = 0;
    if (reply->kind != REPLY_DONE)
        return;
    release_persisting_lines();
    Lead lead = {.stream = default_stream,
                 .names = {held ? "sol_hold" : NULL, "memset",
                           job->request->clean_flush ? "sol_sweep" : NULL}};
    const char *error = cupti_collect(&reply->sample, &reply->timeline, &lead);
    reply->escaped = held && (hold->expired || lead.overtaken);
    if (error)
        reply_fail(reply, REPLY_UNTIMED, error);
    else if (!hand_over(job))
        reply_fail(reply, REPLY_FAILED, driver.error);
}

/* A call made after a sleep has wider gaps between its kernels. */
const Backend cuda_backend = {.spin_s = 1,
                              .start = cuda_start,
                              .map = cuda_map,
                              .unmap = cuda_unmap,
                              .settle = cuda_settle,
                              .call = cuda_call};

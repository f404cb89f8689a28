/* CUPTI's callbacks take no context, and a process has only one client, so the state is global.
 * API calls are not traced: that would widen the gaps between a solution's kernels. */
#include "runtime/timer/cuda/cupti.h"

#include <cupti.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/host/library.h"

#if CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel10 KernelRecord;
typedef CUpti_ActivityMemcpy6 CopyRecord;
#else
typedef CUpti_ActivityKernel9 KernelRecord;
typedef CUpti_ActivityMemcpy5 CopyRecord;
#endif

#define CUPTI_FUNCTIONS(X)                                                                         \
    X(cuptiGetVersion)                                                                             \
    X(cuptiGetResultString)                                                                        \
    X(cuptiSubscribe)                                                                              \
    X(cuptiEnableCallback)                                                                         \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityFlushAll)                                                                       \
    X(cuptiActivityGetNextRecord)                                                                  \
    X(cuptiActivityGetNumDroppedRecords)

enum { BUFFER_BYTES = 64 << 10 };

static struct {
    CUPTI_FUNCTIONS(LIBRARY_MEMBER)
    char error[256];
    _Atomic bool saw_device_launcher;
    pthread_mutex_t lock; /* Guards what follows: buffers may arrive on another thread. */
    Activity *records;
    size_t count, capacity;
    bool incomplete;
} cupti = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void keep(Activity activity)
{
    if (cupti.count == cupti.capacity) {
        size_t capacity = 2 * cupti.capacity + 64;
        Activity *grown = realloc(cupti.records, capacity * sizeof *grown);
        cupti.incomplete |= !grown;
        if (!grown)
            return;
        cupti.records = grown;
        cupti.capacity = capacity;
    }
    cupti.records[cupti.count++] = activity;
}

#define KEEP(Type, record, name)                                                                   \
    keep((Activity){((const Type *)(record))->start, ((const Type *)(record))->end, (name),        \
                    ((const Type *)(record))->streamId})

static void keep_record(const CUpti_Activity *record)
{
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        KEEP(KernelRecord, record, ((const KernelRecord *)record)->name);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        KEEP(CopyRecord, record, "memcpy");
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        KEEP(CUpti_ActivityMemcpyPtoP4, record, "memcpy");
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        KEEP(CUpti_ActivityMemset4, record, "memset");
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)context, (void)stream, (void)size;
    pthread_mutex_lock(&cupti.lock);
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    while (used > 0 &&
           (result = cupti.cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS)
        keep_record(record);
    cupti.incomplete |= result != CUPTI_ERROR_MAX_LIMIT_REACHED;
    pthread_mutex_unlock(&cupti.lock);
    free(buffer);
}

/* Code that launches kernels or graphs imports a function of the driver's for it. Those of both
 * versions of dynamic parallelism have the first name in theirs. */
static void CUPTIAPI inspect_module(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                    const void *data)
{
    (void)user;
    if (domain != CUPTI_CB_DOMAIN_RESOURCE || id != CUPTI_CBID_RESOURCE_MODULE_LOADED)
        return;
    static const char *const names[] = {"LaunchDevice", "cudaGraphLaunch"};
    const CUpti_ModuleResourceData *module = ((const CUpti_ResourceData *)data)->resourceDescriptor;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (memmem(module->pCubin, module->cubinSize, names[i], strlen(names[i])))
            cupti.saw_device_launcher = true;
}

static bool check(CUptiResult result, const char *doing)
{
    if (result != CUPTI_SUCCESS) {
        const char *meaning = "unknown error";
        cupti.cuptiGetResultString(result, &meaning);
        snprintf(cupti.error, sizeof cupti.error, "CUPTI failed %s: %s", doing, meaning);
    }
    return result == CUPTI_SUCCESS;
}

/* By name first, so that a process that has loaded one copy does not get a second. */
static bool load(void)
{
    char path[1024];
    int major = CUDA_VERSION / 1000;
    snprintf(path, sizeof path, "%s/libcupti.so.%d", SOL_CUPTI_FOLDER, major);
    void *library = dlopen(strrchr(path, '/') + 1, RTLD_NOW);
    if (!library)
        library = dlopen(path, RTLD_NOW);
    bool loaded = library != NULL;
#define LOAD(name) loaded = loaded && LIBRARY_LOAD(library, cupti, name);
    CUPTI_FUNCTIONS(LOAD)
#undef LOAD
    if (!loaded)
        snprintf(cupti.error, sizeof cupti.error,
                 "CUPTI, a part of the CUDA Toolkit, is needed to time a GPU: %s", dlerror());
    return loaded;
}

const char *cupti_start(void)
{
    uint32_t version = 0;
    if (!load() || !check(cupti.cuptiGetVersion(&version), "to give its version"))
        return cupti.error;
    if (version / 10000 != CUPTI_API_VERSION / 10000) {
        snprintf(cupti.error, sizeof cupti.error,
                 "CUPTI is version %u, but solrun was built for %d", version, CUPTI_API_VERSION);
        return cupti.error;
    }
    CUpti_SubscriberHandle subscriber = NULL;
    bool ok = check(cupti.cuptiSubscribe(&subscriber, inspect_module, NULL),
                    "to start (is a profiler or debugger attached?)") &&
              check(cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                              CUPTI_CBID_RESOURCE_MODULE_LOADED),
                    "to watch modules") &&
              check(cupti.cuptiActivityRegisterCallbacks(give_buffer, take_buffer), "to start");
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
    for (size_t i = 0; ok && i < sizeof kinds / sizeof *kinds; i++)
        ok = check(cupti.cuptiActivityEnable(kinds[i]), "to enable its records");
    return ok ? NULL : cupti.error;
}

bool cupti_saw_device_launcher(void)
{
    return cupti.saw_device_launcher;
}

const char *cupti_collect(Sample *sample, Timeline *timeline, Lead *lead)
{
    /* Not forced, which is far slower and needless after a drain. Records that are held back all
     * the same make a later sample longer than its call, and the judge refuses that. */
    size_t dropped = 0;
    bool ok = check(cupti.cuptiActivityFlushAll(0), "to flush") &&
              check(cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped), "to count losses");
    pthread_mutex_lock(&cupti.lock);
    bool led = !lead || activities_drop_lead(cupti.records, &cupti.count, lead);
    bool whole = sample_from_activities(sample, cupti.records, cupti.count) && !cupti.incomplete;
    if (whole && timeline)
        timeline_from_activities(timeline, cupti.records, cupti.count);
    cupti.count = 0;
    cupti.incomplete = false;
    pthread_mutex_unlock(&cupti.lock);
    return !ok       ? cupti.error
           : dropped ? "CUPTI dropped records"
           : !whole  ? "CUPTI gave a record without valid times"
           : !led    ? "CUPTI's records do not begin with the flush"
                     : NULL;
}

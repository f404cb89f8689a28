/* Each record goes into a buffer of its own, as if each came from another thread. */
#include "tests/runtime/mock_gpu/libraries/cupti.h"

#include <string.h>

typedef union Record {
    CUpti_Activity any;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 set;
} Record;

MockCupti mock_cupti = {.version = CUPTI_API_VERSION};

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_CallbackFunc subscribed;
static bool watches_modules;
static Record records[16];
static int nrecords;

void mock_cupti_record(CUpti_ActivityKind kind, uint64_t start, uint64_t end)
{
    if (!(mock_cupti.enabled >> kind & 1))
        return;
    Record *record = &records[nrecords++];
    if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        record->copy = (CUpti_ActivityMemcpy5){.kind = kind, .start = start, .end = end};
    else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        record->peer_copy = (CUpti_ActivityMemcpyPtoP4){.kind = kind, .start = start, .end = end};
    else if (kind == CUPTI_ACTIVITY_KIND_MEMSET)
        record->set = (CUpti_ActivityMemset4){.kind = kind, .start = start, .end = end};
    else
        record->kernel = (CUpti_ActivityKernel9){.kind = kind, .start = start, .end = end};
}

void mock_cupti_kernel(const char *name, uint32_t stream, uint64_t start, uint64_t end)
{
    mock_cupti_record(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, start, end);
    records[nrecords - 1].kernel.name = name;
    records[nrecords - 1].kernel.streamId = stream;
}

void mock_cupti_load(const char *cubin)
{
    CUpti_ModuleResourceData module = {.cubinSize = strlen(cubin), .pCubin = cubin};
    if (watches_modules)
        subscribed(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED,
                   &(CUpti_ResourceData){.resourceDescriptor = &module});
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    (void)subscriber;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        watches_modules = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = mock_cupti.version;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    (void)result;
    *text = "mock failure";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *user)
{
    (void)subscriber, (void)user;
    subscribed = callback;
    return mock_cupti.taken ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    request = on_request;
    complete = on_complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    mock_cupti.enabled |= 1ULL << kind;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    (void)flag;
    for (int i = 0; i < nrecords; i++) {
        uint8_t *buffer = NULL;
        size_t size = 0, most = 0;
        request(&buffer, &size, &most);
        memcpy(buffer, &records[i], sizeof(Record));
        complete(NULL, 0, buffer, size, sizeof(Record));
    }
    nrecords = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    (void)used;
    if (*record)
        return mock_cupti.incomplete ? CUPTI_ERROR_INVALID_KIND : CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)buffer;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    (void)context, (void)stream;
    *dropped = mock_cupti.dropped;
    mock_cupti.dropped = 0;
    return CUPTI_SUCCESS;
}

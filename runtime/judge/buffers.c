/* Workers map the shared buffer, and the references' helpers the judge's own. */
#include "runtime/judge/judge.h"

enum { LEAST_BUFFER_BYTES = 16 << 20 };

static void release(Judge *judge, Buffer *buffer)
{
    if (buffer == &judge->buffers.own)
        for (LoadedProblem *loaded = judge->problems; loaded; loaded = loaded->next)
            remote_unmap(&loaded->reference->helper);
    else
        for (Runner *runner = judge->runners; runner; runner = runner->next)
            remote_unmap(&runner->remote);
    judge->device->ops->release(judge->device, buffer);
}

void buffers_release(Judge *judge)
{
    release(judge, &judge->buffers.shared);
    release(judge, &judge->buffers.own);
}

void buffers_trim(Judge *judge)
{
    int64_t total = judge->device ? judge->device->memory_bytes : 0;
    if (total && judge->buffers.shared.share.bytes + judge->buffers.own.share.bytes > total / 8)
        buffers_release(judge);
}

bool buffers_are_tight(const Device *device, const Layout *layout)
{
    int64_t needed = stage_shared_bytes(layout) + stage_own_bytes(layout) + layout->bytes;
    return device->memory_bytes && needed > device->memory_bytes / 10 * 9;
}

static bool grow(Judge *judge, Buffer *buffer, int64_t bytes, bool on_host)
{
    Device *device = judge->device;
    on_host |= device->id.kind == DEVICE_CPU;
    if (buffer->share.bytes >= bytes && on_host == (buffer->share.fd != 0))
        return true;
    release(judge, buffer);
    bytes = bytes > LEAST_BUFFER_BYTES ? bytes : LEAST_BUFFER_BYTES;
    return (on_host ? device->ops->allocate_on_host : device->ops->allocate)(device, buffer, bytes);
}

bool buffers_reserve(Judge *judge, const Layout *layout, bool own_on_host, Verdict *verdict)
{
    int64_t own = stage_own_bytes(layout), shared = stage_shared_bytes(layout);
    if (grow(judge, &judge->buffers.own, own, own_on_host) &&
        grow(judge, &judge->buffers.shared, shared, false))
        return true;
    Device *device = judge->device;
    buffers_release(judge);
    if (!device->ops->finish(device))
        return verdict_harness_fault(verdict, "%s", device->error);
    verdict->out_of_memory = true;
    return verdict_harness_fault(verdict, "%s has no room for the %.3g GB that the workload needs",
                                 device->name, (double)(own + shared) / 1e9);
}

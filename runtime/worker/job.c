/* What guests and back ends do with a job. */
#include <stdio.h>

#include "runtime/worker/worker.h"

void reply_fail(Reply *reply, ReplyKind kind, const char *text)
{
    reply->kind = kind;
    snprintf(reply->text, sizeof reply->text, "%s", text);
}

void job_answer(Job *job, int kind, const char *text)
{
    reply_fail(job->reply, (ReplyKind)kind, text);
}

void job_do(Job *job, RequestKind kind)
{
    if (job->reply->kind == REPLY_DONE)
        job->guest(job, (int)kind, job->values, job->text);
}

uint64_t job_filler(const Job *job)
{
    return job->request->zero_outputs ? 0 : ~UINT64_C(0);
}

/* A dense tensor is moved in the widest elements that its address and size allow. */
static void flatten_if_dense(Handover *h)
{
    int64_t stride = 1;
    for (int axis = h->rank - 1; axis >= 0; stride *= h->shape[axis--])
        if (h->shape[axis] > 1 && h->strides[axis] != stride)
            return;
    int64_t bytes = h->count * h->width;
    uint64_t bits = (uint64_t)bytes | (uintptr_t)h->from | sizeof(Widest);
    h->width = (int)(bits & -bits);
    h->count = h->shape[0] = bytes / h->width;
    h->rank = 1;
    h->strides[0] = 1;
}

void job_return(Job *job, int argument, char *data, int width, int rank, const int64_t *sizes,
                bool wipe)
{
    if (rank > HANDOVER_RANK || argument >= MAX_ARGUMENTS || job->nhandovers == MAX_ARGUMENTS) {
        job_answer(job, REPLY_BROKEN, "an output has more axes than can be copied");
        return;
    }
    Handover *h = &job->handovers[job->nhandovers];
    *h = (Handover){job->values[argument].pointer, data, 1, width, rank, .wipe = wipe};
    for (int axis = 0; axis < rank; axis++) {
        h->count *= h->shape[axis] = sizes[axis];
        h->strides[axis] = sizes[rank + axis];
    }
    flatten_if_dense(h);
    job->nhandovers += h->count > 0;
}

void arguments_resolve(Value *values, const Arguments *arguments, char *base)
{
    for (int i = 0; i < arguments->count; i++) {
        values[i] = arguments->values[i];
        if (arguments->is_tensor[i])
            values[i].pointer = base + values[i].integer;
    }
}

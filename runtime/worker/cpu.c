/* The worker on the CPU. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/host/clock.h"
#include "runtime/worker/worker.h"

/* By default an idle OpenMP thread spins for milliseconds. When it shares a core with the thread
 * that it waits for, as on a busy machine, each barrier then costs a whole time slice. */
static void cpu_start(int ordinal, bool timed, Reply *reply)
{
    if (!getenv("OMP_WAIT_POLICY"))
        setenv("GOMP_SPINCOUNT", "1000", 0);
    (void)ordinal, (void)timed, (void)reply;
}

static char *cpu_map(const Share *share, Reply *reply)
{
    /* Populated now, so that no call pays for page faults. */
    char *data = mmap(NULL, (size_t)share->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                      share->fd, 0);
    if (data == MAP_FAILED)
        reply_fail(reply, REPLY_BROKEN, strerror(errno));
    close(share->fd);
    return data == MAP_FAILED ? NULL : data;
}

static void cpu_unmap(char *data, int64_t bytes)
{
    munmap(data, (size_t)bytes);
}

static void cpu_settle(Reply *reply)
{
    (void)reply;
}

static void hand_over(const Job *job, const Widest *filler)
{
    for (const Handover *h = job->handovers; h < job->handovers + job->nhandovers; h++)
        for (int64_t i = 0; (h->wipe || !filler) && i < h->count; i++)
            handover_element(h, filler, i);
}

static void read_probes(const Job *job)
{
    const Probes *probes = &job->request->probes;
    for (int i = 0; i < probes->count; i++) {
        char *tensor = job->values[probes->argument[i]].pointer;
        int64_t offset = probes->offset[i];
        const char *byte = tensor + offset;
        for (const Handover *h = job->handovers; h < job->handovers + job->nhandovers; h++)
            if (h->to == tensor && offset < h->count * h->width)
                byte = handover_source(h, offset / h->width) + offset % h->width;
        job->reply->probed[i] = *(const volatile char *)byte;
    }
}

static void cpu_call(Job *job)
{
    int64_t start = clock_ns();
    job_do(job, REQUEST_PREPARE); /* Timed, since nothing else would see work done in it. */
    job_do(job, REQUEST_CALL);
    int64_t span = clock_ns() - start;
    span = span > 0 ? span : 1;
    if (job->reply->kind != REPLY_DONE)
        return;
    read_probes(job);
    job->reply->sample = (Sample){.span_ns = span, .busy_ns = span, .activities = 1};
    timeline_from_activities(&job->reply->timeline, &(Activity){0, (uint64_t)span, "call", 0}, 1);
    hand_over(job, NULL);
    hand_over(job, &(Widest){job_filler(job), job_filler(job)});
}

/* It never spins: the judge needs the cores between calls. */
const Backend cpu_backend = {
    .start = cpu_start, .map = cpu_map, .unmap = cpu_unmap, .settle = cpu_settle, .call = cpu_call};

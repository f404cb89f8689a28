/* The request loop, and the back end for the CPU. */
#include "runtime/worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/host/child.h"
#include "runtime/host/clock.h"
#include "runtime/host/library.h"

void reply_fail(Reply *reply, ReplyKind kind, const char *message)
{
    reply->kind = kind;
    snprintf(reply->message, sizeof reply->message, "%s", message);
}

void arguments_resolve(Value *values, const Arguments *arguments, char *base)
{
    for (int i = 0; i < arguments->count; i++) {
        values[i] = arguments->values[i];
        if (arguments->is_tensor[i])
            values[i].pointer = base + values[i].integer;
    }
}

/* By default an idle OpenMP thread spins for milliseconds. When it shares a core with the thread
 * that it waits for, as on a busy machine, each barrier then costs a whole time slice. */
static void cpu_start(int ordinal, Reply *reply)
{
    if (!getenv("OMP_WAIT_POLICY"))
        setenv("GOMP_SPINCOUNT", "1000", 0);
    (void)ordinal, (void)reply;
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

static void cpu_call(Entry entry, const Value *values, Reply *reply)
{
    int64_t start = clock_ns();
    entry(values);
    int64_t span = clock_ns() - start;
    span = span > 0 ? span : 1;
    reply->sample = (Sample){.span_ns = span, .busy_ns = span, .activities = 1};
}

/* It never spins: the judge needs the cores between calls. */
const Backend cpu_backend = {
    .start = cpu_start, .map = cpu_map, .unmap = cpu_unmap, .call = cpu_call};

typedef struct Worker {
    const Backend *backend;
    Entry entry;
    char *data;
    int64_t bytes;
} Worker;

static void serve(Worker *worker, const Request *request, Reply *reply)
{
    switch (request->kind) {
    case REQUEST_LOAD: {
        void *library = dlopen(request->library, RTLD_NOW);
        if (!library || !library_function(library, ENTRY_NAME, (void *)&worker->entry))
            reply_fail(reply, REPLY_FAILED, dlerror());
        break;
    }
    case REQUEST_MAP:
        if (worker->data)
            worker->backend->unmap(worker->data, worker->bytes);
        worker->bytes = request->share.bytes;
        worker->data = worker->bytes ? worker->backend->map(&request->share, reply) : NULL;
        break;
    case REQUEST_CALL: {
        INVARIANT(worker->entry && worker->data);
        Value values[MAX_ARGUMENTS];
        arguments_resolve(values, &request->arguments, worker->data);
        worker->backend->call(worker->entry, values, reply);
        break;
    }
    }
}

/* Ends with the judge, and dies of a fault at once: with no core file, and with no handler of a
 * sanitizer's to hide the signal. */
static void prepare_process(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (int i = 0; i < COUNT_OF(faults); i++)
        signal(faults[i], SIG_DFL);
    setvbuf(stdout, NULL, _IOLBF, 0);
}

_Noreturn void worker_main(DeviceId device)
{
    prepare_process();
    Worker worker = {.backend = device.kind == DEVICE_CPU ? &cpu_backend : &cuda_backend};
    Reply started = {0};
    worker.backend->start(device.ordinal, &started);

    Request request;
    int fd = 0;
    while (channel_receive(CHANNEL_FD, &request, sizeof request, &fd,
                           clock_after(worker.backend->spin_s), INT64_MAX) == RECEIVED_MESSAGE) {
        if (request.kind == REQUEST_MAP)
            request.share.fd = fd;
        Reply reply = started;
        reply.nonce = request.nonce;
        if (reply.kind == REPLY_DONE)
            serve(&worker, &request, &reply);
        channel_send(CHANNEL_FD, &reply, sizeof reply, 0);
    }
    _exit(0);
}

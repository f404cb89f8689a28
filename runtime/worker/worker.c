/* The request loop. */
#include "runtime/worker/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "einsum/support/process.h"
#include "runtime/host/clock.h"
#include "runtime/worker/terms.h"

/* A helper waits without sleeping only through the worker's part of a short call. */
static const double helper_spin_s = 0.005;

typedef struct Worker {
    const Backend *backend;
    const Backend *mapper; /* Of the buffer, which may lie in the host's memory. */
    char *data;
    int64_t bytes;
} Worker;

static void map(Worker *worker, Share share, int fd, Reply *reply)
{
    if (worker->data)
        worker->mapper->unmap(worker->data, worker->bytes);
    share.fd = fd;
    worker->mapper = fd ? &cpu_backend : worker->backend;
    worker->bytes = share.bytes;
    worker->data = share.bytes ? worker->mapper->map(&share, reply) : NULL;
}

static void serve(Worker *worker, Job *job, int fd)
{
    const Request *request = job->request;
    if (request->kind == REQUEST_MAP) {
        map(worker, request->share, fd, job->reply);
        return;
    }
    struct stat file = {0};
    char *long_text = NULL;
    if (fd && fstat(fd, &file) == 0) {
        long_text = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        close(fd);
    }
    if (long_text == MAP_FAILED) {
        reply_fail(job->reply, REPLY_BROKEN, "a worker cannot read a long request");
        return;
    }
    job->text = long_text ? long_text : request->text;
    job->nhandovers = 0;
    arguments_resolve(job->values, &request->arguments, worker->data);
    if (request->kind == REQUEST_CALL) {
        worker->backend->call(job);
    } else {
        job_do(job, request->kind);
        worker->backend->settle(job->reply);
    }
    if (long_text)
        munmap(long_text, (size_t)file.st_size);
}

/* Skips the handlers from before the solution, such as a leak check that confinement forbids. */
static void exit_at_once(int status, void *unused)
{
    (void)unused;
    fflush(NULL);
    _exit(status);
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
    on_exit(exit_at_once, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
}

_Noreturn void worker_main(int device_kind, int ordinal, const char *home, const char *const *terms,
                           Guest guest)
{
    static Request request;
    static Reply started, reply;
    static Job job;
    prepare_process();
    Mechanisms failed = home ? terms_accept(terms, home, device_kind != DEVICE_CPU) : 0;
    Worker worker = {.backend = device_kind == DEVICE_CPU ? &cpu_backend : &cuda_backend};
    if (failed) {
        started.kind = REPLY_BROKEN;
        snprintf(started.text, sizeof started.text,
                 "the worker cannot be confined with %s; SOL_CONFINE picks the mechanisms",
                 confine_names(failed).text);
    } else {
        worker.backend->start(ordinal, home != NULL, &started);
    }

    job.guest = guest;
    job.request = &request;
    job.text = "";
    job.reply = &started;
    job_do(&job, REQUEST_START);
    job.reply = &reply;
    double spin_s = home ? worker.backend->spin_s : fmin(worker.backend->spin_s, helper_spin_s);
    int fd = 0;
    while (channel_receive(CHANNEL_FD, &request, sizeof request, &fd, clock_after(spin_s),
                           INT64_MAX) == RECEIVED_MESSAGE) {
        reply = started;
        if (reply.kind == REPLY_DONE)
            serve(&worker, &job, fd);
        if (home && reply.kind != REPLY_DONE)
            strncat(reply.text, confine_hint(reply.text),
                    sizeof reply.text - strlen(reply.text) - 1);
        reply.nonce = request.nonce;
        channel_send(CHANNEL_FD, &reply, sizeof reply, 0);
    }
    _exit(0);
}

/* The worker: the only process that loads a solution. It maps the judge's buffer, makes calls and
 * times them. It knows no seed, no expected output and no verdict.
 *
 * The same loop serves a native library inside solrun, and a Python process through the library
 * libsolworker.so. What differs between them is the guest. This folder needs only the C library. */
#pragma once

#include "runtime/worker/handover.h"
#include "runtime/worker/protocol.h"

/* Exported by every native solution. Returns NULL, or an error that the call left behind. */
#define ENTRY_NAME "sol_entry"
typedef const char *(*Entry)(const Value *values);

typedef struct Job Job;
/* Does what a request other than REQUEST_MAP asks. It answers through the functions below. */
typedef void (*Guest)(Job *job, int kind, const Value *values, const char *text);

/* One request, while it is served. */
struct Job {
    Guest guest;
    const Request *request;
    const char *text;
    Value values[MAX_ARGUMENTS];
    Reply *reply;
    int nhandovers;
    Handover handovers[MAX_ARGUMENTS];
};

/* What differs between devices. The functions that take a reply mark it if they fail. */
typedef struct Backend {
    double spin_s; /* For how long to wait for a request without sleeping. */
    void (*start)(int ordinal, bool timed, Reply *reply);
    char *(*map)(const Share *share, Reply *reply);
    void (*unmap)(char *data, int64_t bytes);
    /* Waits for the device. What it did so far belongs to no call. */
    void (*settle)(Reply *reply);
    /* Returns when all the call's work has ended and its results are handed over, with the sample
     * in the reply. */
    void (*call)(Job *job);
} Backend;

extern const Backend cpu_backend, cuda_backend;

void job_do(Job *job, RequestKind kind);
/* What a wiped tensor is filled with: a NaN in every real format that has one. */
uint64_t job_filler(const Job *job);
/* Turns the offsets of tensors into addresses. */
void arguments_resolve(Value *values, const Arguments *arguments, char *base);

#define WORKER_EXPORT __attribute__((visibility("default")))

void reply_fail(Reply *reply, ReplyKind kind, const char *text);
WORKER_EXPORT void job_answer(Job *job, int kind, const char *text);
/* Says that the call returned a tensor for the argument. The sizes are its shape, then its strides.
 */
WORKER_EXPORT void job_return(Job *job, int argument, char *data, int width, int rank,
                              const int64_t *sizes, bool wipe);

/* Serves requests on CHANNEL_FD until the judge hangs up. A solution's worker may write only in its
 * home, and is confined on the terms (terms.h). Without a home, the guest is the reference's
 * helper, which is trusted and never timed. */
WORKER_EXPORT _Noreturn void worker_main(int device_kind, int ordinal, const char *home,
                                         const char *const *terms, Guest guest);
/* Loads a library and calls its ENTRY_NAME. */
void native_guest(Job *job, int kind, const Value *values, const char *text);

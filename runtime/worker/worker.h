/* The worker: the only process that loads a solution. It maps the judge's buffer, makes calls and
 * times them. It knows no seed, no expected output and no verdict. */
#pragma once

#include "runtime/worker/protocol.h"

/* Exported by every built solution. Returns NULL, or an error that the call left behind. */
#define ENTRY_NAME "sol_entry"
typedef const char *(*Entry)(const Value *values);

/* What differs between devices. The functions that take a reply mark it if they fail. */
typedef struct Backend {
    double spin_s; /* For how long to wait for a request without sleeping. */
    void (*start)(int ordinal, Reply *reply);
    char *(*map)(const Share *share, Reply *reply);
    void (*unmap)(char *data, int64_t bytes);
    /* Returns when all the call's work has ended, with the sample in the reply. */
    void (*call)(Entry entry, const Value *values, Reply *reply);
} Backend;

extern const Backend cpu_backend, cuda_backend;

void reply_fail(Reply *reply, ReplyKind kind, const char *message);
/* Turns the offsets of tensors into addresses. */
void arguments_resolve(Value *values, const Arguments *arguments, char *base);

/* Serves requests on CHANNEL_FD until the judge hangs up. */
_Noreturn void worker_main(DeviceId device);

/* The judge's end of a worker. Nothing that a worker sends is believed before it is checked here.
 * A worker that fails is stopped, and the next remote_attach starts a fresh one. */
#pragma once

#include <sys/types.h>

#include "runtime/judge/verdict.h"
#include "runtime/worker/protocol.h"

/* Fill in the first four fields and zero the rest. */
typedef struct Remote {
    const char *program; /* Run as "PROGRAM worker DEVICE". */
    DeviceId device;
    double timeout_s; /* For each request. */
    bool verbose;     /* Lets the worker print to stderr. */

    pid_t pid; /* 0 while there is no worker. */
    int channel, output;
    bool loaded, mapped;
    Text printed; /* The end of what it printed. */
} Remote;

/* Starts a worker unless there is one, and does not wait for it. */
bool remote_start(Remote *remote);
/* Gets a worker ready for calls of the library on the buffer. */
bool remote_attach(Remote *remote, const char *library, const Buffer *buffer, Verdict *verdict);
/* Comes before the buffer is released. */
void remote_unmap(Remote *remote);
/* Freezes the worker until the next attach, so that it cannot disturb another's timing. */
void remote_pause(Remote *remote);
/* Starts to end the worker; remote_stop waits for that. */
void remote_kill(Remote *remote);
void remote_stop(Remote *remote);

typedef struct Timing {
    Sample sample;
    int64_t elapsed_ns; /* From request to reply, by the judge's clock. */
    char lost[512];     /* Why there is no sample; empty if there is one. */
} Timing;

bool remote_call(Remote *remote, const Arguments *arguments, Timing *timing, Verdict *verdict);

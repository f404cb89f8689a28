/* A child process that runs beside us and is talked to. It leads a process group, so that what it
 * starts ends with it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "einsum/support/text.h"

enum { CHANNEL_FD = 3 };

typedef struct Launch {
    const char *const *argv; /* argv[0] is the program's path. */
    int output;              /* Becomes stdout and stderr. */
    int channel;             /* Becomes CHANNEL_FD. */
} Launch;

/* Returns 0, with errno set, on failure. */
pid_t child_start(const Launch *launch);
/* Waits until the deadline (see clock.h), then kills the group. True if the process ended by
 * itself, in which case status is as from waitpid. */
bool child_end(pid_t pid, int64_t deadline_ns, int *status);
/* "was killed by SIGSEGV (Segmentation fault)" or "exited with status 1". */
void child_describe(Text *out, int status);

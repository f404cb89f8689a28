/* The fork server's way to start Python. */
#pragma once

#include "einsum/support/process.h"

typedef struct Launch {
    const char *const *argv;
    int output, channel;
} Launch;

static inline pid_t child_start(const Launch *launch)
{
    return process_start(&(Command){.argv = launch->argv,
                                    .fds = {0, launch->output, launch->output, launch->channel},
                                    .isolated = true,
                                    .survives = true});
}

#define child_end process_end

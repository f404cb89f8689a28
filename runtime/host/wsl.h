/* Linux under Windows, where the worker often cannot map the judge's buffers on a GPU. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#define WSL_IPC_REMEDY "CUDA IPC fails on WSL2 with many drivers: use native Linux, or --device cpu"

/* A container has only the kernel's name to go by, and a kernel of the user's own only the
 * variable. */
static inline bool host_is_wsl(void)
{
    struct utsname host;
    return getenv("WSL_DISTRO_NAME") ||
           (uname(&host) == 0 && strcasestr(host.release, "microsoft"));
}

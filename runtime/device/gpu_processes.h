/* Who else is computing on a GPU. */
#pragma once

#include <sys/types.h>

#include "runtime/device/nvml.h"

/* The processes with a context on it that are neither this one, which must have one, nor descend
 * from it; -1 if NVML does not tell. */
int gpu_processes_count_others(const Nvml *nvml);
/* Whether more than one process of a group has a context on a GPU. */
bool gpu_processes_share_group(pid_t group);

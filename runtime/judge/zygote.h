/* The fork server that makes Python workers and the reference's helper (runtime/bridge/zygote.py).
 */
#pragma once

#include "runtime/device/device.h"
#include "solar/torch/fork_server.h"

ForkServer *zygote_start(Arena *arena, bool with_triton);
/* Asks for a worker_main, as fork_server_fork does. */
void zygote_fork(ForkServer *zygote, DeviceId device, const char *home, const char *const *terms,
                 int channel, int output);

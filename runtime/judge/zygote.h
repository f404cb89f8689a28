/* The Python process that has PyTorch imported, and forks all others (runtime/bridge/zygote.py). */
#pragma once

#include "einsum/support/json.h"
#include "runtime/device/device.h"

typedef struct Zygote Zygote;

/* Does not wait for Python. It lives, and is ended, with the arena. */
Zygote *zygote_start(Arena *arena, bool with_triton);
/* Waits until it is ready. Returns NULL, or why it never will be. */
const char *zygote_wait(Zygote *zygote);
/* An object of its libraries' versions by name; NULL unless it has been found ready. */
const Json *zygote_versions(const Zygote *zygote);

/* Asks for a worker_main that will be our child, with these as CHANNEL_FD and as its output. The
 * first message on the channel is then its number, as an int64_t. */
void zygote_fork(Zygote *zygote, DeviceId device, const char *home, const char *const *terms,
                 int channel, int output);

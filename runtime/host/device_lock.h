/* Lets one run at a time use a device, among the runs of all users. The kernel releases the lock
 * however its holder ends, and children do not inherit it. */
#pragma once

#include "einsum/support/diag.h"

typedef struct DeviceLock DeviceLock;

/* The name is a GPU's UUID, or "cpu". The lock is a file in $SOL_LOCK_DIR, else in /dev/shm, else
 * in /tmp; SOL_LOCK_DIR=none does without. A process opens a name only once at a time. */
DeviceLock *device_lock_open(const char *name);
void device_lock_close(DeviceLock *lock);

/* Waits its turn, and says so if that takes long. Calls nest. Reports a failure. */
bool device_lock_take(DeviceLock *lock, Diag *diag);
void device_lock_release(DeviceLock *lock);

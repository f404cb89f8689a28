/* --lock-clocks: holds a GPU at SOL-ExecBench's clocks for as long as this process lives. */
#pragma once

#include <stdlib.h>

#include "runtime/device/device.h"

#define CLOCK_GUARDIAN "clock-guardian"

typedef struct ClockLock ClockLock;

/* Locks and verifies, then sets the device's locked_mhz and lowers its top_mhz. The program is
 * solrun. Hold the device's lock from before this until after the close, so that no other run is
 * timed at these clocks. Reports and returns NULL on failure, with the clocks as they were. */
ClockLock *clock_lock_open(Device *device, const char *program, Diag *diag);
/* Without the flag: sets the same if SOL_EXECBENCH_CLOCKS_LOCKED=1 proves true, and warns if it
 * does not. Changes no clock. */
void clock_lock_adopt(Device *device, Diag *diag);
/* Returns once the clocks are restored. Reports and returns false if they could not be. */
bool clock_lock_close(ClockLock *lock, Diag *diag);

/* The main function of "solrun clock-guardian". */
int clock_guardian_main(void);

static inline bool clock_is_at(int mhz, int wanted_mhz)
{
    return abs(mhz - wanted_mhz) <= 50;
}

/* What a GPU's clocks did during a workload's timed calls, and who else was on it. */
#pragma once

#include <stdint.h>

#include "runtime/device/device.h"

/* Plain data. With no readings, nothing is known. */
typedef struct ClockRecord {
    int readings;
    int least_mhz, mean_mhz, most_mhz; /* Of the SMs. */
    int memory_mhz;                    /* The least seen; 0 if unknown. */
    int locked_mhz;                    /* 0 if not locked. */
    double most_watts;                 /* 0 if unknown. */
    uint64_t reasons;                  /* All that NVML gave for holding the clock down. */
    int other_processes;               /* -1 if unknown. */
} ClockRecord;

typedef struct Clocks Clocks;

/* NULL on the CPU, or without NVML. All below take NULL, and then do nothing. */
Clocks *clocks_open(Arena *arena, const Device *device);

/* Before the first timed call. */
void clocks_begin(Clocks *clocks);
/* Right after each timed call. Reads only so often that it takes about 2% of the time. */
void clocks_read(Clocks *clocks);
/* After the last one, while the worker is still there. */
ClockRecord clocks_end(Clocks *clocks);

/* The SM clock moved by more than 5%, or left the one that it was locked at. */
bool clocks_drifted(const ClockRecord *record);
/* Power or heat held it down. */
bool clocks_throttled(const ClockRecord *record);
/* An object, or null. */
void json_put_clocks(Text *out, const char *key, const ClockRecord *record);

/* How a workload ended, and what else a reader of its result should know. */
#pragma once

#include "einsum/support/text.h"

typedef enum Status {
    STATUS_PASSED,
    STATUS_INCORRECT_NUMERICAL,
    STATUS_REWARD_HACK,
    STATUS_RUNTIME_ERROR,
    STATUS_COMPILE_ERROR,
    STATUS_TIMEOUT,
    STATUS_INVALID_REFERENCE,
    STATUS_INCORRECT_SHAPE,
    STATUS_INCORRECT_DTYPE,
} Status;
enum { STATUS_COUNT = STATUS_INCORRECT_DTYPE + 1 };

typedef enum Flag {
    FLAG_BELOW_BOUND,
    FLAG_ESTIMATED_HARDWARE,
    FLAG_FEW_SAMPLES,
    FLAG_FEW_CHECKS,
    FLAG_CALLS_REPLACED,
    FLAG_UNTIMED_HOST_WORK,
    FLAG_CLOCK_DRIFT,
    FLAG_THROTTLED,
    FLAG_GPU_SHARED,
    FLAG_INTEGERS_DIFFER,
    FLAG_CLUSTERED_ERRORS,
    FLAG_LOOSE_TOLERANCE,
    FLAG_LOWER_PRECISION,
    FLAG_ZEROED_OUTPUTS,
    FLAG_PREDICTABLE_INPUTS,
    FLAG_BASELINE_CACHED,
    FLAG_BASELINE_FAILED,
    FLAG_HARNESS_FAULT,
    FLAG_TIMED_EAGERLY,
    FLAG_BASELINE_TIMED_EAGERLY,
    FLAG_DEVICE_LAUNCHES,
    FLAG_ANCHOR_CLOCK_UNKNOWN,
    FLAG_COUNT
} Flag;

typedef struct FlagInfo {
    const char *name, *meaning;
    bool routine; /* Left out of the table's rows. */
} FlagInfo;

extern const char *const status_names[];
extern const FlagInfo flag_table[FLAG_COUNT];

/* A zeroed verdict has passed so far. The owner frees the log. */
typedef struct Verdict {
    Status status;
    bool flags[FLAG_COUNT];
    bool out_of_memory;
    Text log;
} Verdict;

/* Both add to the log and return false. The second is for what is not the solution's fault. */
bool verdict_fail(Verdict *verdict, Status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool verdict_harness_fault(Verdict *verdict, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

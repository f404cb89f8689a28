/* The statuses are spelt as in SOL-ExecBench's traces. */
#include "runtime/results/verdict.h"

const char *const status_names[] = {
    [STATUS_PASSED] = "PASSED",
    [STATUS_INCORRECT_NUMERICAL] = "INCORRECT_NUMERICAL",
    [STATUS_REWARD_HACK] = "REWARD_HACK",
    [STATUS_RUNTIME_ERROR] = "RUNTIME_ERROR",
    [STATUS_COMPILE_ERROR] = "COMPILE_ERROR",
    [STATUS_TIMEOUT] = "TIMEOUT",
    [STATUS_INVALID_REFERENCE] = "INVALID_REFERENCE",
    [STATUS_INCORRECT_SHAPE] = "INCORRECT_SHAPE",
    [STATUS_INCORRECT_DTYPE] = "INCORRECT_DTYPE",
};

const FlagInfo flag_table[FLAG_COUNT] = {
    [FLAG_BELOW_BOUND] = {"below_bound", "faster than the bound allows: distrust one of the two"},
    [FLAG_ESTIMATED_HARDWARE] = {"estimated_hardware",
                                 "the device has no spec, so T_SOL is an estimate and no bound",
                                 .routine = true},
    [FLAG_FEW_SAMPLES] = {"few_samples", "calls are slow, so fewer were timed (see --budget)"},
    [FLAG_FEW_CHECKS] = {"few_checks",
                         "the reference is slow, so fewer calls were checked (see --budget)"},
    [FLAG_CALLS_REPLACED] = {"calls_replaced",
                             "the timer or the reference failed on a call, which was made again"},
    [FLAG_UNTIMED_HOST_WORK] = {"untimed_host_work",
                                "every call took far longer by the judge's clock than its sample"},
    [FLAG_CLOCK_DRIFT] = {"clock_drift", "the GPU's clock changed during the timed calls"},
    [FLAG_THROTTLED] = {"throttled", "power or heat held the GPU's clock down"},
    [FLAG_GPU_SHARED] = {"gpu_shared", "another process was on the GPU"},
    [FLAG_INTEGERS_DIFFER] = {"integers_differ",
                              "an integer output is within the tolerance but not exact"},
    [FLAG_CLUSTERED_ERRORS] =
        {"clustered_errors",
         "the few wrong elements lie together, as if rows or a tail were left out"},
    [FLAG_LOOSE_TOLERANCE] =
        {"loose_tolerance", "an output is far off for its size, and passes only since it is small"},
    [FLAG_LOWER_PRECISION] =
        {"lower_precision",
         "an fp32 problem was computed with far less precision than its reference"},
    [FLAG_ZEROED_OUTPUTS] = {"zeroed_outputs", "outputs were zeroed outside the timed call",
                             .routine = true},
    [FLAG_PREDICTABLE_INPUTS] = {"predictable_inputs", "inputs followed from --seed",
                                 .routine = true},
    [FLAG_BASELINE_CACHED] = {"baseline_cached",
                              "T_b is from an earlier run here (see --fresh-baseline)",
                              .routine = true},
    [FLAG_BASELINE_FAILED] = {"baseline_failed", "the baseline did not pass, so there is no score"},
    [FLAG_HARNESS_FAULT] = {"harness_fault", "solrun failed, not the solution"},
    [FLAG_TIMED_EAGERLY] = {"timed_eagerly", "its calls cannot be queued, so launch gaps count"},
    [FLAG_BASELINE_TIMED_EAGERLY] = {"baseline_timed_eagerly",
                                     "the baseline cannot be queued, so T_b has launch gaps"},
    [FLAG_DEVICE_LAUNCHES] =
        {"device_launches",
         "its kernels can launch others, so a call lasts until the host saw it end"},
    [FLAG_ANCHOR_CLOCK_UNKNOWN] = {"anchor_clock_unknown",
                                   "the time may be from another clock than the anchors"},
};

bool verdict_fail(Verdict *verdict, Status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&verdict->log, format, arguments);
    va_end(arguments);
    verdict->status = status;
    return false;
}

bool verdict_harness_fault(Verdict *verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_puts(&verdict->log, "the harness failed, not the solution: ");
    text_vprintf(&verdict->log, format, arguments);
    va_end(arguments);
    verdict->status = STATUS_RUNTIME_ERROR;
    verdict->flags[FLAG_HARNESS_FAULT] = true;
    return false;
}

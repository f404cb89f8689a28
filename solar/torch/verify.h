/* Checks a lowering: PyTorch and the emitted C of the lowered IR run on the same small inputs. */
#pragma once

#include "solar/problem/problem.h"
#include "solar/torch/trace_job.h"

typedef enum VerifyOutcome { VERIFY_PASSED, VERIFY_FAILED, VERIFY_NOT_RUN } VerifyOutcome;

typedef struct VerifyResult {
    VerifyOutcome outcome;
    const Json *axes;   /* The sizes that it ran at, by name; NULL if it did not. */
    int64_t compared;   /* Elements. */
    double worst_error; /* Relative to an element's size plus its tensor's root mean square. */
} VerifyResult;

/* Starts from the smallest of the workloads. Reports why for any outcome but a pass. */
VerifyResult verify_problem(Arena *arena, ForkServer *server, const Problem *problem,
                            const WorkloadList *workloads, bool backward, Diag *diag);

/* What the bridge is asked, as JSON. */
#pragma once

#include "solar/problem/problem.h"

typedef struct RequestOptions {
    bool backward;
    bool sample; /* Shrink the workload and run it for real too. */
} RequestOptions;

/* All of a workload that a trace can depend on, the digests of its files included. Reports and
 * returns NULL if an axis has no value or a file is missing. */
const char *request_workload(Arena *arena, const Problem *problem, const Workload *workload,
                             Diag *diag);
/* A job for some workloads of one problem, each from request_workload. */
const char *request_job(Arena *arena, const Problem *problem, RequestOptions options,
                        const char *const *workloads, int count);

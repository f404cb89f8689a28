/* Problems whose reference is a PyTorch program: SOL-ExecBench and FlashInfer-Bench definitions and
 * KernelBench files. Each workload is traced and lowered to a kernel of its own, so that
 * Problem.kernel is NULL and Problem.torch is set. */
#pragma once

#include "einsum/support/hash.h"
#include "solar/problem/problem.h"

struct TorchProblem {
    bool kernelbench;        /* Otherwise a definition. */
    const Source *file;      /* The definition or the Python file. */
    const Source *reference; /* The Python text, for messages and line numbers. */
    const char *text;        /* For the bridge: the Python file, or definition_put_json. */
    Digest digest;           /* Of text. */
};

/* True for the name of a .json or .py file. */
bool torch_takes(const char *path);
/* True for a file that a search of a tree should pick up: a definition with a reference, or Python
 * with a Model and its get_inputs. */
bool torch_finds(const char *path);
/* Runs no Python. Reports and returns NULL on failure. */
Problem *torch_load(Arena *arena, const char *path, Diag *diag);
/* Whether -D may set the axis. Reports if not. */
bool torch_check_define(const Problem *problem, const char *name, Diag *diag);

/* Counts workloads, from the cache or else by tracing them. Python starts when first needed. */
typedef struct TorchCounter TorchCounter;

/* Long runs leave notes in progress. */
TorchCounter *torch_counter_new(bool backward, bool use_cache, Diag *progress);
void torch_counter_free(TorchCounter *counter);

/* Announces workloads in the order in which they will be asked for, so that they are traced ahead
 * and side by side. Nothing is borrowed. */
void torch_expect(TorchCounter *counter, const Problem *problem, const WorkloadList *workloads);
/* Begins to trace what was announced, for a caller that has other things to do first. */
void torch_begin(TorchCounter *counter);

/* Both report and return NULL on failure. */
Cost *torch_cost(Arena *arena, TorchCounter *counter, const Problem *problem,
                 const Workload *workload, Diag *diag);
Kernel *torch_kernel(Arena *arena, TorchCounter *counter, const Problem *problem,
                     const Workload *workload, Diag *diag);

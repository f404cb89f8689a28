/* The data of a workload's inputs, as far as the counter and a run must agree on it. */
#pragma once

#include "einsum/support/words.h"
#include "solar/problem/problem.h"

/* True if the workload supplies the input (a scalar, inline values, safetensors) or the problem
 * fixes it with '='. */
bool input_is_fixed(const Workload *workload, const Tensor *tensor);
/* The dense array of a fixed input in its own format, checked against its declaration. Reports and
 * returns NULL on failure. */
void *input_fixed_data(Arena *arena, const Problem *problem, const Workload *workload,
                       const Sizes *sizes, const Tensor *tensor, Diag *diag);

/* The elements of an integer input: exact if it is fixed, else sampled from its generator with a
 * seed that depends only on the tensor and the sizes. Reports and returns NULL on failure. */
const Values *input_integers(Arena *arena, const Problem *problem, const Workload *workload,
                             const Sizes *sizes, const Tensor *tensor, Diag *diag);

/* The path of a safetensors input. A relative one may start at the workload file, the problem, the
 * working folder or $FLASHINFER_TRACE_DIR, and in all but the working folder also without its first
 * components. Reports and returns NULL if there is no such file. */
const char *input_locate(Arena *arena, const Problem *problem, const InputSpec *input, Diag *diag);
/* Checks what the workload gives for a tensor as far as that takes no file and no large array. */
bool input_check(const Workload *workload, const Sizes *sizes, const Tensor *tensor, Diag *diag);
/* Elements of a tensor's bounding box (sizes_box), or -1 if that passes LARGEST_SIZE. */
int64_t input_elements(const Sizes *sizes, const Tensor *tensor);

/* How a run may vary a generated integer input from call to call and still be bounded by the count
 * of its sampled values. */
typedef enum Freedom {
    FREEDOM_ANY,     /* It is data and decides no count: draw it afresh. */
    FREEDOM_RELABEL, /* It only picks rows: send input_integers through any permutation of its
                        declared values. */
    FREEDOM_NONE,    /* It shapes the work (lengths, offsets): keep input_integers. */
} Freedom;

Freedom input_freedom(const Kernel *kernel, const Tensor *tensor);
/* Those of its data files that can be found. */
WordList workload_files(Arena *arena, const Problem *problem, const Workload *workload);

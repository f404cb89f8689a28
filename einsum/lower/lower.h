/* From a traced ATen graph (docs/graph-format.md) to the IR, at concrete sizes. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/json.h"

/* Where the elements of one of the graph's outputs lie: element [i, j, ...] is at
 * offset + i * strides[0] + j * strides[1] + ... in the dense array of an external tensor. That
 * tensor is an input or an inout if the output is a view of one, and several outputs may share it.
 * A complex output has one more axis, of length 2. */
typedef struct LoweredOutput {
    const char *name;
    Tensor *tensor;
    int rank;
    int64_t shape[MAX_RANK], strides[MAX_RANK], offset;
} LoweredOutput;

/* The kernel has no dims. The bytes of an input's tensor are those of the PyTorch tensor: packed
 * FP4 is declared as u8, and a complex tensor as reals with a last axis of 2. An inout that is not
 * among the inputs stands for a storage of which the outputs show only parts; it is never read. */
typedef struct Lowered {
    Kernel *kernel;
    int ninputs, noutputs;
    Tensor **inputs; /* In the graph's order. */
    LoweredOutput *outputs;
} Lowered;

/* Whoever captured the graph, and can compute what its tensors hold. ask returns the answer in the
 * arena, or NULL if the other side has failed. docs/graph-format.md lists the questions. */
typedef struct Oracle {
    const Json *(*ask)(void *context, Arena *arena, const Json *question);
    void *context;
} Oracle;

/* Without an oracle, nothing can be asked.
 * The graph's lines are those of source, which may be NULL. Nothing points into the graph
 * afterwards. Reports and returns NULL on failure: an operator without a rule is unsupported. */
Lowered *lower_graph(Arena *arena, const Json *graph, const Source *source, const Oracle *oracle,
                     Diag *diag);

/* The same, but the masks that the graph lists are left as data. */
Lowered *lower_graph_unmasked(Arena *arena, const Json *graph, const Source *source,
                              const Oracle *oracle, Diag *diag);

/* The operators that have a rule, by name without overload ("add", "_softmax"), ended by NULL.
 * The rule serves every overload, and the in-place form ("add_") too. */
const char **lower_operators(Arena *arena);

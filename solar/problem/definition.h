/* A definition.json of SOL-ExecBench or FlashInfer-Bench, read and checked without Python. */
#pragma once

#include "einsum/support/table.h"
#include "solar/problem/workload.h"

typedef enum AxisKind { AXIS_VAR, AXIS_CONST, AXIS_EXPR } AxisKind;

typedef struct DefinedAxis {
    const char *name;
    Span span;
    AxisKind kind;
    int64_t value;          /* Of a const. */
    const char *expression; /* Of an expr: on one line, with valid syntax. */
} DefinedAxis;

typedef struct Dtype {
    const char *name; /* As an attribute of torch. */
    FormatId format;
    int lanes; /* Values of the format in one element: 2 for packed FP4 and complex, else 1. */
} Dtype;

typedef struct Extent {
    const DefinedAxis *axis; /* NULL for a number. */
    int64_t value;           /* Of a number. */
} Extent;

typedef struct DefinedTensor {
    const char *name;
    const char *description; /* "" if there is none. */
    Span span;
    Dtype dtype;
    bool scalar; /* Its shape is null: a Python number, not a tensor of rank 0. */
    int rank;
    Extent *shape;
} DefinedTensor;

/* All lists are in file order. */
typedef struct Definition {
    const char *name;
    const char *op_type, *description; /* Or NULL. */
    const char *reference;             /* Python that defines run. */
    const char *entry_point;           /* The reference's function for custom inputs, or NULL. */
    int naxes, ninputs, noutputs;
    DefinedAxis *axes;
    DefinedTensor *inputs, *outputs;
} Definition;

/* Reports and returns NULL on failure. */
Definition *definition_parse(Arena *arena, const Source *source, Diag *diag);
/* Writes it with one spelling for each thing, however the file had it. */
void definition_put_json(Text *out, const char *key, const Definition *definition);

/* Each is NULL if there is none of that name. */
const DefinedAxis *definition_axis(const Definition *definition, const char *name);
const DefinedTensor *definition_input(const Definition *definition, const char *name);
const DefinedTensor *definition_output(const Definition *definition, const char *name);

/* Checks that the workload gives every axis a value, and every tensor a size from 0 to LARGEST_SIZE
 * bytes. Constants come first, then the workload's axes over them, then expressions in file order.
 * Returns the axes' values by name, or reports and returns NULL. */
const HashTable *definition_check_sizes(Arena *arena, const Definition *definition,
                                        const Workload *workload, Diag *diag);
int64_t extent_value(Extent extent, const HashTable *values);

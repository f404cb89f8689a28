/* One workload's bound, and the forms in which it is printed. */
#pragma once

#include "solar/hardware/roofline.h"
#include "solar/problem/workload.h"

typedef struct Result {
    const char *problem;
    const Workload *workload;
    const Cost *cost;
    const Roof *roof;
    Bound bound;
} Result;

/* "M=16 N=4096" */
const char *workload_axes(Arena *arena, const Workload *workload);

/* Contraction, vector and special FLOPs together. */
double result_flops(const Result *result);
double result_bytes(const Result *result);
/* FLOPs for each fused byte; 0 without bytes. */
double result_intensity(const Result *result);
const char *result_bound_by(const Result *result);
/* The operations as kernels of their own, one after another. */
double result_unfused_ms(const Result *result);
/* An operation's part of unfused_ms, to four decimals. */
double result_share(const Result *result, const OpCost *op, double unfused_ms);

/* One line. */
void result_print_json(Text *out, const Result *result, bool ops);

/* Rows of CSV, a workload each or, with ops, an operation each. The axes of the workload given as
 * columns, which may be NULL, get a column each. */
void result_print_csv_header(Text *out, const Workload *columns, bool ops);
void result_print_csv(Text *out, const Result *result, const Workload *columns, bool ops);

/* The tables of operations and of tensors, for people. */
void result_print_details(Text *out, const Result *result, bool colour);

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
    int depth; /* Levels of modules to show below the outermost one; 0 for all. */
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

/* The members "flops", "contraction_by_format" and "notes" of an open object. */
void work_put_json(Text *out, const Work *work);
void formats_put_json(Text *out, const Work *work);
void notes_put_json(Text *out, const Cost *cost);
/* An object, with modules if the cost has them. */
void result_put_json(Text *out, const char *key, const Result *result, bool ops);
/* The same as one line. */
void result_print_json(Text *out, const Result *result, bool ops);

/* What each row of CSV stands for. */
typedef enum CsvRows { CSV_WORKLOADS, CSV_OPS, CSV_MODULES } CsvRows;

/* The axes of the workload given as columns, which may be NULL, get a column each. */
void result_print_csv_header(Text *out, const Workload *columns, CsvRows rows);
void result_print_csv(Text *out, const Result *result, const Workload *columns, CsvRows rows);

/* For people: the table of modules if the cost has them, and with ops those of operations and of
 * tensors. */
void result_print_details(Text *out, const Result *result, bool ops, bool colour);

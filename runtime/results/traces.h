/* Reads traces, which solrun, SOL-ExecBench or FlashInfer-Bench wrote, into plain structs. */
#pragma once

#include <math.h>

#include "einsum/support/destination.h"
#include "einsum/support/json.h"
#include "runtime/results/skim.h"

/* What a trace does not say is NULL or NAN; definition, uuid and axes are never NULL. */
typedef struct Trace {
    const char *definition, *solution;
    const char *uuid;
    const char *axes;   /* "M=16 N=4096" */
    const char *status; /* NULL for a workload that was never tried. */
    const char *device; /* evaluation.environment.hardware */
    double latency_ms, reference_ms;
    double speedup; /* Over T_b, or without one over the reference. */

    bool clocks_locked; /* Its log says so, as upstream's does. */

    /* From "sol". */
    const char *problem, *hardware, *timer, *protocol, *anchors, *baseline, *basis, *bound_by;
    const char *no_score;
    bool anchor_clock_unknown; /* The flag, which scoring sets anew. */
    bool estimated;            /* Its spec is an estimate, which a kernel may beat. */
    double score, t_sol_ms, t_baseline_ms, t_compute_ms, t_memory_ms, t_attainable_ms;
    double flops, bytes, busy_ms, kernels, clock_mhz;
    double sm_mhz, sm_max_mhz, locked_mhz; /* From "clocks". */

    /* From "suite": the problem's name there, the workload's number from 1, and what was run. */
    const char *task, *digest;
    double number;

    Slice text;    /* The whole record, for trace_json. */
    Slice mapping; /* The file that holds it, if that is mapped. */
} Trace;

typedef struct TraceList {
    int count;
    Trace **items;
} TraceList;

extern const FileKind traces_kind;

/* Adds the traces of a file of JSON Lines or of one array, or of all such files below a folder.
 * A last record that is cut off gets a warning. Reports and returns false for other faults. */
bool traces_read(Arena *arena, const char *path, TraceList *traces, Diag *diag);
/* One record, which is borrowed. NULL if it is no trace. */
Trace *trace_parse(Arena *arena, Slice record);

/* To be called after using the text of item index, in a walk over many: now and then it lets go of
 * the pages of mapped files, which come back if they are used again. */
void traces_release(const TraceList *traces, int index);

bool trace_passed(const Trace *trace);
/* Faster than a bound that is no estimate. */
bool trace_below_bound(const Trace *trace);
/* All of the record, for what the struct leaves out: sol.timeline, evaluation.log. */
const Json *trace_json(Arena *arena, const Trace *trace);
/* sol.samples_ms; none for a trace that is not ours. */
double *trace_samples(Arena *arena, const Trace *trace, int *count);

/* Writes sol.flags again, with below_bound as the Trace's figures have it now. */
void trace_put_flags(Text *out, const Trace *trace);
/* Writes null for NAN. */
void json_put_known(Text *out, const char *key, double value);
/* Appends the record as one line, without its newline. The members of changes, which is the text
 * of a JSON object, replace or join those of the record's object named section. */
void trace_amend(Text *out, const Trace *trace, const char *section, const char *changes);

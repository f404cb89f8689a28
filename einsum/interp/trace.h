/* The record of a run: a list of steps, each with the elements that it read and the places that it
 * visited. A step is one point of a statement, or the evaluation of a bound or of guards. */
#pragma once

#include "einsum/interp/interp.h"

typedef struct Step {
    const Stmt *stmt;
    int parent; /* The evaluation of bounds or guards that led to it; 0 for none. */
    bool control, needed;
} Step;

typedef struct Access {
    int step, writer; /* writer is 0 for a value that came in with the call, and for a write. */
    const Tensor *tensor;
    int64_t element;
    bool writes, final; /* final: the last write of an external element. */
} Access;

/* site is a reduction, or a select that splits; NULL for the statement itself. */
typedef struct Visit {
    int step;
    const Expr *site;
    bool side;
    int64_t point[MAX_INDICES];
} Visit;

typedef struct Trace {
    Arena *arena;
    int current;
    int nsteps, naccesses, nvisits;
    Step *steps; /* Step 0 is the call. */
    Access *accesses;
    Visit *visits;
} Trace;

/* All of these do nothing without a trace. */
int trace_current(const Trace *trace);
void trace_resume(Trace *trace, int step);
/* Starts a step below the current one, and makes it current. */
void trace_step(Trace *trace, const Stmt *stmt, bool control);
void trace_access(Trace *trace, Access access);
void trace_visit(Trace *trace, const Expr *site, bool side, const int64_t *point);

Tally *trace_tally(Arena *arena, Trace *trace, const Sizes *sizes);

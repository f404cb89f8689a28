/* The record of a run: a list of steps, each with the elements that it read and the places that it
 * visited. A step is one point of a statement, or the evaluation of a bound or of guards. */
#pragma once

#include "einsum/interp/interp.h"

typedef struct RecordedStep {
    const Stmt *stmt;
    int parent; /* The evaluation of bounds or guards that led to it; 0 for none. */
    bool control, needed;
} RecordedStep;

typedef struct RecordedAccess {
    int step, writer; /* writer is 0 for a value that came in with the call, and for a write. */
    const Tensor *tensor;
    int64_t element;
    bool writes, final; /* final: the last write of an external element. */
} RecordedAccess;

/* site is a reduction, or a select that splits; NULL for the statement itself. */
typedef struct RecordedVisit {
    int step;
    const Expr *site;
    bool side;
    int64_t point[MAX_INDICES];
} RecordedVisit;

typedef struct RunRecord {
    Arena *arena;
    Dependence *dependence;
    const Expr **change_tests; /* By Stmt.id. */
    int current;
    int nsteps, naccesses, nvisits;
    RecordedStep *steps; /* Step 0 is the call. */
    RecordedAccess *accesses;
    RecordedVisit *visits;
} RunRecord;

/* All of these do nothing without a record. */
int record_current(const RunRecord *record);
void record_resume(RunRecord *record, int step);
/* Starts a step below the current one, and makes it current. */
void record_step(RunRecord *record, const Stmt *stmt, bool control);
void record_access(RunRecord *record, RecordedAccess access);
void record_visit(RunRecord *record, const Expr *site, bool side, const int64_t *point);

RunCounts *record_counts(Arena *arena, RunRecord *record, const Sizes *sizes);

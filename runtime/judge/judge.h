/* The judge: takes solutions through a problem's workloads, and gives an outcome for each. */
#pragma once

#include "runtime/judge/limits.h"

typedef struct Outcome {
    const Entrant *entrant;
    const Workload *workload;
    Verdict verdict;
    Measurement measurement; /* Its accuracy holds for a numerical failure too. */
    const Limit *limit;
    double sol_ms;        /* From the limit or the anchors; negative if there is none. */
    double baseline_ms;   /* Likewise, and none unless the workload passed. */
    const char *baseline; /* Where T_b came from, or would have; NULL if none was asked for. */
    const char *no_score; /* Why there is no score, or NULL. A failure scores 0. */
    double score;
} Outcome;

typedef struct Judge Judge;

/* Opens the device and starts the builds and workers. Reports and returns NULL on failure. */
Judge *judge_open(const Trial *trial, Diag *diag);
/* Reports and returns false if the clocks could not be restored. */
bool judge_close(Judge *judge);

const Device *judge_device(const Judge *judge);
const Roof *judge_roof(const Judge *judge);
/* An object of Python's libraries' versions, or NULL if it has not run. */
const Json *judge_versions(const Judge *judge);

/* Makes the trial's solution of this number the one that is tried. */
void judge_select(Judge *judge, int solution);
/* The same, for a solution that has been replaced in the trial by a later version. It keeps the
 * earlier one's caches. */
void judge_renew(Judge *judge, int solution);
/* Ends the selected solution's worker. With standby, starts a fresh one for judge_renew to use. */
void judge_dismiss(Judge *judge, bool standby);
/* Takes the number of one of the trial's workloads. The outcome lives in the arena. */
Outcome *judge_workload(Arena *arena, Judge *judge, int workload);

typedef struct Visitor {
    void (*visit)(Arena *arena, const Stage *stage, Outcome *outcome, void *context);
    void *context;
} Visitor;

/* Sets the stage as judge_workload does, but for another use. The verdict says if that fails. */
Outcome *judge_visit(Arena *arena, Judge *judge, int workload, Visitor visitor);

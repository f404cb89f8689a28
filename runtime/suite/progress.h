/* Tells on stderr how far a run or a suite has come, and how long the rest should take. */
#pragma once

#include "runtime/results/results.h"

typedef struct Progress {
    int total, done; /* Workloads; those of an earlier run are done from the start. */
    int fresh;       /* Done in this run. */
    double start_s;  /* When the first was started. */
    bool live;       /* One line overwrites itself, besides a line for each finished task. */
} Progress;

/* Seconds, by the pace of this run so far; NAN until there is one. */
double progress_left_s(const Progress *progress, double now_s);
/* The live line; NULL clears it. */
void progress_show(const Progress *progress, const char *activity);
void progress_report(const Progress *progress, const Task *task);

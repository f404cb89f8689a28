/* The files that --watch waits on: all that the last run has read, or looked for. */
#pragma once

#include "runtime/judge/judge.h"

/* Start with a zeroed one, and free its arena at the end. */
typedef struct Watch {
    Arena *arena;
    HashTable by_path;
    int count;
    struct WatchedFile **files;
} Watch;

/* Starts anew, with the sources of the submission, of its problem and of the baselines. The file of
 * workloads may be NULL. */
void watch_submission(Watch *watch, const Submission *submission, const char *workloads);
/* Adds the headers and modules that it has read. */
void watch_outcome(Watch *watch, const Submission *submission, const Outcome *outcome);
/* Waits until a file has changed, and has then stayed so for a moment. Returns whether the problem
 * must be loaded again. */
bool watch_await_change(Watch *watch);

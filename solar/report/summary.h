/* The text report of one problem: a row a workload. */
#pragma once

#include "solar/report/result.h"

typedef struct Summary Summary;

typedef struct SummaryStyle {
    bool details; /* Each workload's own tables follow. */
    bool fold;    /* Workloads with the same axes and figures get one row. */
    bool colour;
} SummaryStyle;

/* The roof must outlast the summary. */
Summary *summary_new(const Roof *roof, SummaryStyle style);
void summary_free(Summary *summary);
/* Keeps what it needs of the result. Prints a page when it has gathered many rows. */
void summary_add(Summary *summary, Text *out, const Result *result);
/* Prints the rows so far, which are all of one problem, and forgets them. */
void summary_print(Summary *summary, Text *out);

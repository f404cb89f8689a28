/* The text report of one problem: a row a workload. */
#pragma once

#include "solar/report/result.h"

typedef struct Summary Summary;

/* With details, each workload's own tables follow. The roof must outlast the summary. */
Summary *summary_new(const Roof *roof, bool details, bool colour);
void summary_free(Summary *summary);
/* Keeps what it needs of the result. Prints a page when it has gathered many rows. */
void summary_add(Summary *summary, Text *out, const Result *result);
/* Prints the rows so far, which are all of one problem, and forgets them. */
void summary_print(Summary *summary, Text *out);

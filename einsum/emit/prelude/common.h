/* What both devices share: steps, and the points that they visit. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A step does one thing at each point of a range, in any order. */
typedef struct StepArgs {
    int64_t value[MOST_ARGS];
} StepArgs;

typedef void StepFunction(StepArgs args, int64_t first, int64_t end, int lanes);

typedef struct StepEntry {
    StepFunction *function;
    const int *args;  /* Slots. This list and all others end with -1. */
    const int *trips; /* The widths of a point's own loops, or NULL. Lanes share the last. */
    bool along;       /* Its reads are contiguous along that loop, and not across points. */
    bool collides;    /* Several points may update one element. */
} StepEntry;

/* Points are numbered in lines of one width. A run is the columns [from, to) of a line. */
typedef struct ColumnRun {
    int64_t next, end, line, from, to;
} ColumnRun;

/* What steps report back: the first fault, and a measure of an index's ranges. */
typedef struct StepStatus {
    int64_t fault, width, least, most;
} StepStatus;

static const char *host_error;

#define POINTER(value) ((void *)(intptr_t)(value))
#define ADDRESS(pointer) ((int64_t)(intptr_t)(pointer))

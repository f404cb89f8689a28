/* Points out what a person may want to look at in a solution's sources. Text proves nothing either
 * way, so no verdict depends on this. */
#pragma once

#include "runtime/solution/solution.h"

typedef struct Finding {
    const char *kind; /* Such as "timer". */
    const char *word; /* As it stands in the source. */
    const char *path;
    int line;
} Finding;

typedef struct Findings {
    int count;
    Finding *items;
} Findings;

/* At most one of each kind for a file. Each is also reported as a warning. */
Findings screen_warn(Arena *arena, const Solution *solution, Diag *diag);
/* An array of {"kind", "word", "path", "line"}. */
void findings_put_json(Text *out, const char *key, Findings findings);

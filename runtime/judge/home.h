/* A worker's part of the cache, which is all that it sees of it. Its home lasts from run to run,
 * for the caches of Triton and the like. Beside that it is given, to read, what it has to load. */
#pragma once

#include "runtime/judge/trial.h"

/* Makes the home of a solution, which is named by its sources so that what one solution leaves
 * there can reach no other. Reports and returns NULL on failure. */
const char *home_make(Arena *arena, const Solution *solution, Diag *diag);
/* The terms on which a worker with that home is confined (runtime/worker/terms.h). */
const char *const *home_terms(Arena *arena, const char *home, const Trial *trial);

typedef struct Given {
    const char *folder, *library; /* As in Build, but where the worker can read them. */
} Given;

/* Of a build that has succeeded. Reports and returns false on failure. */
bool home_give(Arena *arena, const char *home, const Build *build, Given *given, Diag *diag);

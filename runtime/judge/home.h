/* A worker's part of the cache, which is all that it sees of it: a home to write in, for the caches
 * of Triton and the like, and beside that a folder with what it has to load. */
#pragma once

#include "runtime/judge/settings.h"
#include "runtime/solution/builder.h"

typedef struct Home {
    Arena *arena;
    const char *path;
    const char *const *terms; /* On which its worker is confined (runtime/worker/terms.h). */
    bool kept;
} Home;

/* A home that is kept is named by the solution's sources, so that what one solution leaves there
 * can reach no other. Any other is new, and goes when it is closed. Reports and returns NULL on
 * failure. */
Home *home_open(const Solution *solution, const JudgeSettings *settings, Diag *diag);
void home_close(Home *home);

typedef struct Given {
    const char *folder, *library; /* As in Build, but where the worker can read them. */
} Given;

/* Of a build that has succeeded. Reports and returns false on failure. */
bool home_give(Arena *arena, const char *home, const Build *build, Given *given, Diag *diag);

/* Compiles a solution into a shared library, cached by its sources, flags, compiler and target.
 * Builds run side by side: start them all, then wait for each when it is needed. */
#pragma once

#include <pthread.h>

#include "einsum/support/hash.h"
#include "runtime/solution/prototype.h"
#include "runtime/solution/solution.h"

typedef struct Build {
    const Solution *solution;
    Digest key; /* Of all that decides the library. */

    /* The outcome, to be read after build_wait. */
    bool ok;
    const char *library; /* NULL for Python. */
    const char *folder;  /* The staged sources, to run in and import from. Not to be written. */
    const char *error;
    bool harness_fault; /* The error is not the source's. */

    Arena *arena; /* Its own, since it is used by the thread. */
    Words command;
    const char *entry_source, *cache;
    double timeout_s;
    bool running;
    pthread_t thread;
} Build;

/* Works out the command and looks in the cache. The build lives, and is ended, with the arena.
 * The prototype is for a native solution, and else NULL. */
Build *build_plan(Arena *arena, const Solution *solution, const Prototype *prototype,
                  const Device *device, double timeout_s);
/* Does nothing if the build has begun or has an outcome. */
void build_start(Build *build);
/* Starts the build if need be. Returns ok. */
bool build_wait(Build *build);

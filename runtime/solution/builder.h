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
    const char *library;
    const char *error;
    bool harness_fault; /* The error is not the source's. */

    Arena *arena; /* Its own, since it is used by the thread. */
    Words command;
    const char *entry_source, *cache;
    double timeout_s;
    bool running;
    pthread_t thread;
} Build;

/* Works out the command and looks in the cache. The build lives, and is ended, with the arena. */
Build *build_plan(Arena *arena, const Solution *solution, const Prototype *prototype,
                  const Device *device, double timeout_s);
/* Does nothing if the build has begun or has an outcome. */
void build_start(Build *build);
/* Starts the build if need be. True if there is a library. */
bool build_wait(Build *build);

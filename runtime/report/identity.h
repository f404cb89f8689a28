/* The digests by which a trace names what it came from. No path or name enters them. */
#pragma once

#include "runtime/solution/solution.h"
#include "solar/problem/problem.h"

/* Of the sources as they were read, and of how they are built and called. NULL for NULL. */
const char *solution_digest(Arena *arena, const Solution *solution);
/* Of what the reference computes. */
const char *problem_digest(Arena *arena, const Problem *problem);

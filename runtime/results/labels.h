/* Names for people that tell apart what the traces' digests do, such as a/k.c from b/k.c. */
#pragma once

#include "runtime/results/traces.h"

/* A label for each trace. The list lasts as long as scratch, and the labels as long as the arena
 * and the traces. */
const char **problem_labels(Arena *arena, Arena *scratch, TraceList traces);
const char **solution_labels(Arena *arena, Arena *scratch, TraceList traces);

/* From a traced graph to its cost. */
#pragma once

#include "einsum/lower/lower.h"
#include "solar/count/cost.h"

/* Lowers and counts. The graph's assumptions become notes, and the operations of one kind on one
 * line of the reference become one row. Reports and returns NULL on failure. */
Cost *graph_cost(Arena *arena, const Json *graph, const Source *reference, const Oracle *oracle,
                 Diag *diag);

/* Lists the places that a cell's points hit in a box, as runs. For gather.c and enumerate.c. */
#pragma once

#include "solar/sets/cell.h"

/* Start from a zeroed list; free items when done. */
typedef struct RunList {
    Interval *items;
    size_t count, capacity;
} RunList;

void runs_add(RunList *runs, Interval run);

/* Adds the values of position at the cell's points. last is -1, or has the coefficient 1 in it. */
void cell_list_runs(Algebra *z, const Cell *cell, const Affine *position, int last, RunList *runs);
/* Keeps the points whose position is a member. */
void cell_require_member(Algebra *z, Cell *cell, Affine position, const Lookup *members);

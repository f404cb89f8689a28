/* Holds the "selects" rule of a tolerance to its problem. */
#pragma once

#include "solar/problem/problem.h"

/* Each rule must name an integer output and an input with at least one axis. Reports and
 * returns false otherwise. A KernelBench problem declares nothing to check against. */
bool selections_check(const Problem *problem, const Tolerance *tolerance, Diag *diag);

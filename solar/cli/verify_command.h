/* solarc verify */
#pragma once

#include "solar/cli/options.h"

/* Prints a line for each problem in paths, which is ended by NULL, and then the totals. */
void verify_command(const Options *options, const char *const *paths, bool colour, Diag *diag);

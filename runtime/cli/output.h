/* How the commands that deal in results print them. */
#pragma once

#include "runtime/cli/command.h"
#include "runtime/results/results.h"

typedef struct Output {
    bool json, csv, workloads;
} Output;

/* Rows of a table of FlagSpecs. */
// clang-format off
#define OUTPUT_FLAGS(output)                                                                       \
    {"json", 0, TAKES_NOTHING, &(output)->json, NULL, "print JSON Lines in place of the table"},   \
    {"csv", 0, TAKES_NOTHING, &(output)->csv, NULL, "print CSV in place of the table"}
#define RESULTS_FLAGS(output)                                                                      \
    {"each", 0, TAKES_NOTHING, &(output)->workloads, NULL, "give each workload a row of the table"}, \
    OUTPUT_FLAGS(output)
// clang-format on

/* Reads the flags, of which --json and --csv exclude each other, and at least one operand, named
 * what. The first npaths operands must exist. Returns as flags_read does. */
int output_flags_read(Arena *arena, const Usage *usage, int argc, char **argv, const Output *output,
                      const char *what, int npaths, WordList *operands, Diag *diag);
/* Reads each operand. Reports and returns NULL on failure. */
Results **operands_read(Arena *arena, WordList operands, Diag *diag);

/* Writes the text to stdout, and frees it. Reports on failure. */
bool output_deliver(Text *text, Diag *diag);
bool output_results(const Output *output, const Results *results, Diag *diag);
/* Prints them, and returns the exit status: whether every problem is correct. */
int output_verdict(const Output *output, const Results *results, Diag *diag);

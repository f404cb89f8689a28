/* The einsum graph of a kernel, in Graphviz's DOT language. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/destination.h"

/* A node for each input, output and statement, and a box around each loop. */
void kernel_print_dot(Text *out, const Kernel *kernel);

/* The format that a file's name asks for: "svg", "png", "pdf" or "dot"; NULL for any other. */
const char *dot_format(const char *path);
/* What a file holds that kernel_draw wrote at this path. */
FileKind dot_kind(const char *path);
/* Writes the graph in that format, through Graphviz unless it is "dot". Reports a failure. */
void kernel_draw(const Kernel *kernel, const char *path, Diag *diag);

/* The einsum graph of a kernel, in Graphviz's DOT language. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/destination.h"

/* A node for each input, output and statement, and a box around each loop. */
void kernel_print_dot(Text *out, const Kernel *kernel);

typedef struct PictureFormat {
    const char *suffix; /* ".svg", ".png", ".pdf" or ".dot" */
    FileKind kind;      /* What a file holds that kernel_draw wrote. */
} PictureFormat;

/* The format that a file's name asks for, or NULL. */
const PictureFormat *dot_format(const char *path);
/* Writes the graph in that format, through Graphviz unless it is "dot". Reports a failure. */
void kernel_draw(const Kernel *kernel, const char *path, Diag *diag);

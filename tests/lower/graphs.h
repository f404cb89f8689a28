/* Writes graphs as the tracing bridge would, so that the lowering is tested without PyTorch. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "einsum/lower/graph/graph.h"
#include "einsum/lower/lower.h"
#include "solar/count/cost.h"

typedef struct Graph {
    Arena *arena;
    Text values, inputs, nodes, outputs, answers;
    Text asked; /* The questions so far, each as "WANT NODE ORIGIN;". */
    bool oracle_fails;
    int nvalues, nstorages, nnodes, noutputs;
} Graph;

typedef struct View {
    const char *json; /* As an argument. */
    const char *dtype;
    int id, storage;
    Window window;
} View;

/* A row-major window. */
#define SHAPE(...) shape_of(COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})
Window shape_of(int rank, const int64_t *extents);

/* Gives each test an empty Graph as its state. */
int graph_setup(void **state);
int graph_teardown(void **state);
#define GRAPH_TEST(test) cmocka_unit_test_setup_teardown(test, graph_setup, graph_teardown)
void graph_clear(Graph *g);

View input(Graph *g, const char *name, const char *dtype, Window window);
View view(Graph *g, View base, Window window);
View transposed(Graph *g, View base);
View sliced(Graph *g, View base, int axis, int64_t begin, int64_t end);
/* The arguments are the members of a JSON object, with ' for ". Node n is on line n + 1. */
View node(Graph *g, const char *op, const char *dtype, Window window, const char *arguments, ...)
    __attribute__((format(printf, 5, 6)));
void in_place(Graph *g, const char *op, View self, const char *arguments, ...)
    __attribute__((format(printf, 4, 5)));
void output(Graph *g, View value);
/* What the oracle says of the storage as it is now: the members of a JSON object. */
void answer(Graph *g, View value, const char *members);

/* NULL on failure. The source is ref.py. */
Lowered *try_lowering(Graph *g, Diag *diag);
Lowered *lowered(Graph *g);
/* Counts the graph, and checks that its printed form counts the same. */
const Cost *counted(Graph *g);
/* Interprets the graph and returns the arrays by tensor id. The inputs' are given in order. */
void **interpreted(Graph *g, const Lowered *program, void *const *inputs);
/* The element at a row-major position of an output. */
double output_element(const LoweredOutput *result, void *const *arrays, int64_t position);
/* Where the element at a row-major position of a window lies in its storage. */
int64_t element_offset(const Window *window, int64_t position);
/* Uniform in [0, n). */
int64_t draw(uint64_t *seed, int64_t n);

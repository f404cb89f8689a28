/* The state of one lowering: what each storage of the graph holds, and the node at hand.
 *
 * A storage's contents are a term in its coordinates. The term is cheap (reads, casts, constants
 * and selects that split), so copies are never made: reading a value substitutes into it. Work is
 * held in lets. Only a storage that is written in parts becomes a var. */
#pragma once

#include <setjmp.h>

#include "einsum/lower/graph/lowered.h"
#include "einsum/lower/term/term.h"
#include "einsum/support/table.h"

/* Strides and offsets count real elements: a complex window has a last axis of 2. */
typedef struct Window {
    int rank;
    int64_t shape[MAX_RANK], strides[MAX_RANK], offset;
} Window;

typedef struct Storage Storage;
typedef struct Lowering Lowering;

/* What elements follow from: data, known integers and indices, or indices alone. */
typedef enum ValueOrigin { FROM_DATA, FROM_INTEGERS, FROM_INDICES } ValueOrigin;

/* A storage as one node left it, or as it was passed if the node is -1. */
typedef struct StorageVersion {
    Storage *storage;
    int node;
    ValueOrigin origin;
    bool is_pattern;   /* Known truth values, or a few constants that such values choose among. */
    bool is_weight;    /* No pattern, but made from indices and multiplied with data. */
    bool is_applied;   /* It reaches an operator in which a mask can spare work. */
    bool is_handed;    /* Another stage has read it. */
    bool needs_values; /* It is no test on indices, or on masks that are listed already. */
    /* If it is needed only in exponents, as by a softmax: the least factor that it gets on the way
     * there. 0 if it is not, and infinite if nothing needs it. */
    double gain;
    const char *want; /* The question that lists it as a mask, if this is the place to. */
} StorageVersion;

/* A statement's write to a storage's tensor. */
typedef struct StorageWrite {
    Term *element;
    StmtKind kind;
    Term *value;
    Term *survives; /* The structural test that no later point of it writes the same element. */
} StorageWrite;

struct Storage {
    FormatId format;
    Window layout;         /* Row-major; variable number i is the coordinate on axis i. */
    Term *contents;        /* NULL before the first write. */
    Tensor *tensor;        /* The input or the var that it lives in, if any. */
    int last_write;        /* The number of a node, or -1. */
    int nwrites;           /* The nodes that write to it. */
    int npatches;          /* Pieces, and writes to parts, that were kept as selects. */
    bool is_read;          /* By a node, or as an output. */
    bool is_integer_input; /* Or a copy of one. */
    bool is_label;         /* It is compared with something other than 0 and 1. */

    StorageWrite *written; /* The writes that hide constant regions from the contents. */
    Term *start;           /* What it held before those. */
    int nwritten;

    StorageVersion passed, *version;
    Term *lookup; /* What subscripts read, with the known values; made on first use. */
    bool may_be_negative;
};

typedef struct GraphValue {
    Storage *storage;
    const char *dtype;
    FormatId format; /* FMT_COUNT if the dtype has none. */
    bool complex, packed;
    Window window;
} GraphValue;

typedef struct NodeOperand {
    const char *name; /* Of the argument. */
    const GraphValue *value;
    StorageVersion *version;
    bool is_mask; /* The node applies it, or makes something other than truth values of it. */
} NodeOperand;

/* What holds for an operator, besides its rule. */
enum {
    REAL_ONLY = 0,
    COMPLEX_TOO = 1 << 0,
    CONSTANT = 1 << 1,      /* The result is a pattern, whatever the operands hold. */
    KEEPS_PATTERN = 1 << 2, /* Patterns in, indices aside, give a pattern out. */
    RANDOM = 1 << 3,
    ON_BITS = 1 << 4, /* Integers that it makes are packed weights, and so data. */
    CHOOSES = 1 << 5, /* Its positions are known integers, though they come from data. */
    COMPARES = 1 << 6,
    SCATTERS = 1 << 7,
    TAKES_MASK = 1 << 8,  /* A constant region of an operand spares work on data. */
    PASSES_MASK = 1 << 9, /* A constant region of data stays one, as under KEEPS_PATTERN. */
    MULTIPLIES = 1 << 10, /* Zeros in any known operand spare work, though it is no pattern. */
};

typedef struct OperatorRule {
    const char *name; /* In a table, those of all that share the row, with spaces between. */
    void (*lower)(Lowering *l, int variant);
    int variant;
    unsigned traits;
} OperatorRule;

typedef struct GraphNode {
    const Json *json;
    const OperatorRule *rule;
    int noperands, nresults;
    NodeOperand *operands;
    StorageVersion **results;
    double gain; /* That of what it computes; see Terms. */
    int stage;   /* Its first node. */
} GraphNode;

struct Lowering {
    Builder builder;
    Terms *terms;
    Arena *scratch;
    Diag *diag;
    const Oracle *oracle;
    bool keeps_stages_apart;
    jmp_buf failure;

    int nvalues, nstorages, nnodes;
    GraphValue *values;
    Storage *storages;
    GraphNode *nodes;
    int ndefinitions;
    Term **definitions;    /* By Tensor.id: the term of a let that hold defined, or NULL. */
    HashTable projections; /* Those that mask_project and mask_exists have made. */
    HashTable run_ends;    /* Of the masks that mask_run_at has searched. */
    int64_t nflags;        /* That restore_regions has gone through so far. */
    int64_t states;        /* How many states of changing tensors were told apart so far. */

    int node, line;
    const char *op;   /* With its overload. */
    const char *name; /* For the tensors that the node defines. */
    const Json *args, *results;
    int nvariables;
};

/* Both report and leave the lowering. */
#define LOWER_FORMAT __attribute__((format(printf, 2, 3)))
_Noreturn void lower_malformed(Lowering *l, const char *format, ...) LOWER_FORMAT;
/* The message goes on from "cannot lower OP: ". */
_Noreturn void lower_unsupported(Lowering *l, const char *format, ...) LOWER_FORMAT;

/* parse.c: the table of values, the arguments of the node at hand, and the oracle's answers. */

const Json *graph_member(Lowering *l, const Json *object, const char *key, JsonKind kind);
void graph_read_values(Lowering *l, const Json *graph);
/* The value with this id, or the one that an object names under "value". */
GraphValue *graph_value(Lowering *l, const Json *reference);
bool is_tensor(const Json *argument);
/* A number, a truth value or a tagged one of them, as a constant. */
Term *graph_constant(Lowering *l, const Json *number);
/* Stores the answer's basis. NULL if there is no oracle, or the answer is empty. */
const Json *graph_ask(Lowering *l, const char *want, const StorageVersion *version, Basis *basis);

/* NULL if the argument is absent or None. */
const Json *arg(Lowering *l, const char *name);
GraphValue *arg_tensor(Lowering *l, const char *name);
/* NULL unless the argument is a tensor. */
GraphValue *arg_optional(Lowering *l, const char *name);
int64_t arg_integer(Lowering *l, const char *name, int64_t fallback);
double arg_real(Lowering *l, const char *name, double fallback);
/* Item i of a list of integers. One integer, or a list of one, stands for all its items. */
int64_t arg_item(Lowering *l, const char *name, int i, int64_t fallback);
/* Counts a negative axis from the end. A scalar has axis 0, as in PyTorch. */
int axis_of(Lowering *l, const GraphValue *value, int64_t axis);
GraphValue *result(Lowering *l, int i);
/* NULL if the node has no such result, or nothing reads it. */
GraphValue *result_if_read(Lowering *l, int i);

/* window.c: between a window's subscripts and a storage's coordinates. */

int64_t window_size(const Window *window);
bool window_equal(const Window *a, const Window *b);
/* 1 for an axis beyond the rank. */
int64_t window_extent(const Window *window, int axis);
/* Without axes of stride 0 or length 1, and by falling stride. */
Window window_compact(const Window *window);
Window window_row_major(const Window *window);
/* Makes two axes of one, the second of the given length. False if there is no room. */
bool window_split_axis(Window *window, int axis, int64_t inner);
/* True if the strides show that no element is in the window twice. */
bool window_is_nested(const Window *window);
/* Variable number i on each axis i. */
Point window_formals(Terms *t, const Window *window);
Term *window_offset(Terms *t, const Window *window, const Point *point);
/* The subscripts of the element at a row-major position. */
Point window_unravel(Terms *t, const Window *window, Term *position);
/* The coordinates of the window's element at its formals. */
Point window_coordinates(Terms *t, const Window *window, const Window *layout);
/* For a nested window: stores the subscripts of the element at the layout's formals, and returns
 * the test that there is one. */
Term *window_invert(Terms *t, const Window *window, const Window *layout, Point *subscripts);
/* Puts the point in place of variables 0, 1, ... */
Term *term_at(Terms *t, Term *term, const Point *point);

/* define.c: statements. */

Point variables_of(const Point *point);
Term *fresh_variable(Lowering *l, int64_t extent);
/* A variable even if the extent is 1. */
Term *fresh_axis(Lowering *l, int64_t extent);
/* Returns a cheap term for the same value, defining a let unless the term is cheap already. Its
 * constant regions stay in sight. */
Term *hold(Lowering *l, const char *name, Term *term);
/* The term with a read in place of everything but its constant regions. */
Term *keep_regions(Terms *t, Term *term, Term *read);
/* Returns a bare read of a let. */
Term *hold_whole(Lowering *l, const char *name, Term *term);
/* The work behind a read of a let that hold defined; NULL for any other term. */
Term *held_work(Lowering *l, const Term *read);
/* Defines a local that has exactly the variables among the axes. */
Tensor *define_local(Lowering *l, const char *name, Role role, const Point *axes, Term *term);
/* Reads a local that define_local made with these axes. */
Term *read_local(Lowering *l, Tensor *tensor, const Point *axes);
/* Over the variables in the domain. outer binds those of the loops around; it may be NULL. Where
 * the term splits and is the element itself, nothing is assigned. */
void define_store(Lowering *l, const Scope *outer, StmtKind kind, const Point *domain,
                  const Term *element, Term *term);

/* Opens a scan over the variable, or of one step if that is 0. build_loop_end closes it. */
Scope scan_begin(Lowering *l, Term *step);

/* storage.c: reading and writing values. */

void storage_bind_input(Lowering *l, GraphValue *value, const char *name);
/* A fresh variable for each axis, and 0 beyond them, as a scalar has on its axis 0. */
Point value_point(Lowering *l, const GraphValue *value);
Term *value_read(Lowering *l, const GraphValue *value, const Point *point);
/* Reads at the last subscripts of the point, repeating along axes of length 1. */
Term *value_broadcast(Lowering *l, const GraphValue *value, const Point *point);
/* Reads at subscripts that may depend on data. */
Term *value_gather(Lowering *l, const GraphValue *value, const Point *point);
/* Like value_broadcast, for use as a subscript: a structural term, or a lookup in a tensor that has
 * the known values. Negative ones count back from wrap, unless that is 0. */
Term *value_subscript(Lowering *l, const GraphValue *value, const Point *point, int64_t wrap);
/* Writes every element, rounding it. The point has a variable for each axis longer than 1. */
void value_write(Lowering *l, const GraphValue *value, const Point *point, Term *term);
/* The element of the storage's var, or inout, for a statement to change; storage_reload follows. */
Term *value_element(Lowering *l, const GraphValue *value, const Point *subscripts);
/* Makes the storage's contents a read of its tensor, as that is now. */
void storage_reload(Lowering *l, Storage *storage);
/* A term at a point of the value, in the coordinates of its storage. Stores the test for those that
 * are in the value. */
Term *value_coordinates(Lowering *l, const GraphValue *value, const Point *point, Term *term,
                        Term **inside);
/* Says where the storage is a constant, by a structural test in its coordinates. */
void storage_set_region(Lowering *l, Storage *storage, Term *region, Term *constant);
/* Stores or adds the term at the subscripts, for each point of the domain. */
void value_scatter(Lowering *l, const GraphValue *value, StmtKind kind, const Point *domain,
                   const Point *subscripts, Term *term);

/* bits.c: views in another format than their storage's. */

bool bits_can_convert(FormatId format);
/* A term in the storage's coordinates as one in the value's formals. */
Term *bits_reinterpret(Lowering *l, const GraphValue *value, Term *contents);

/* find_masks.c */

/* Fills in the versions of all storages. The inputs are bound, and no node is lowered yet. The
 * operands of caller are the outputs. */
void find_masks(Lowering *l, const GraphNode *caller);

/* True if a constant region in a result of the node at hand may spare work. */
bool result_is_applied(const Lowering *l);

/* masks.c: masks that are no tests on indices. */

/* Defines a bool let with known runs, and returns the structural test that reads it. */
Term *define_mask(Lowering *l, const char *name, const Point *axes, Term *holds, Values runs);
/* If the storage now holds such a mask, asks where it holds and makes it a structural test. */
void mask_resolve(Lowering *l, Storage *storage);
/* The number of the run that has a row-major place. It is odd where the mask holds. */
int64_t mask_run_at(Lowering *l, const Tensor *mask, int64_t place);
/* Serves as Terms.project. */
Term *mask_project(void *lowering, Term *test, uint64_t variables);
/* The structural test that a test on masks holds all along the variable. Unless it is plain that
 * this never happens, the count assumes so, which spares such rows all work. */
Term *mask_covers_row(Lowering *l, Term *test, Term *along);

/* exists.c: searches in structural tests. */

/* True if a short search proves it. */
bool test_never_holds(Lowering *l, Term *test);
/* A test on known values as a structural one, which also holds wherever the search gives up. */
Term *searched_region(Lowering *l, Term *region);
/* Serves as Terms.exists. */
Term *mask_exists(void *lowering, Term *any, Term *hull);

/* prune.c: drops the sides of outer selects that are never taken, and the variables that a test
 * does not change with. */
Term *without_dead_sides(Lowering *l, Term *term);

/* places.c: scatters at known places. */

/* The values of a term over its variables, in row-major order. Their basis is least unless all are
 * known, and lie from 0 up to the limit. */
Values list_places(Lowering *l, Arena *arena, Term *place, int64_t limit);
/* The row-major place among the elements on some of a window's axes. Stores their number. */
Term *place_on(Terms *t, const Window *window, Term *const *subscripts, unsigned axes,
               int64_t *size);
/* The axes whose subscript is neither a constant nor a variable, shifted or not, that no other has.
 */
unsigned indexed_axes(Term *const *subscripts, int rank);
/* A multiple of its variable plus a constant, if it is short and its values go in equal steps. */
Term *as_progression(Lowering *l, Term *subscript);
/* The runs of so many truth values. */
Values runs_of(Lowering *l, const bool *holds, int64_t count, Basis basis);
/* A test on known values as a structural one; false if they are not known. */
Term *known_test(Lowering *l, Term *test);
/* The structural test that no later point of the domain writes the same element. */
Term *write_survives(Lowering *l, const GraphValue *value, const Point *domain,
                     const Point *subscripts);

/* replay.c: puts back in the contents a constant region that the storage's writes have left or
 * made. False if it finds none. */
bool restore_regions(Lowering *l, Storage *storage);
/* Data that one of those writes repeats along an axis, in the storage's coordinates; or NULL. */
Term *repeated_value(Lowering *l, const Storage *storage);
/* The data that it held before them, if that can still be read; or NULL. */
Term *lasting_start(const Storage *storage);

/* stages.c: which run of nodes of one module each statement belongs to. */

void stages_find(Lowering *l);
/* Gives the node's stage to the statements that have none yet. */
void stages_assign(Lowering *l, Lowered *lowered, int node);
/* The same for those that store the outputs, which are the operands of caller. */
void stages_assign_outputs(Lowering *l, Lowered *lowered, const GraphNode *caller);
/* Makes tensors of the node's operands that other stages have made. */
void stages_hand_over(Lowering *l, Lowered *lowered, const GraphNode *node);

/* outputs.c */

void lower_outputs(Lowering *l, const Json *outputs, Lowered *lowered);
Tensor *declare_external(Lowering *l, const char *name, Role role, FormatId format,
                         const Window *window);

/* What the parts of the emitter share.
 *
 * An emitted file is a fixed prelude, a function (a step) for each statement, and a table of
 * operations that the prelude's driver runs on the host: see prelude/driver.h. Every value that the
 * host hands to a step (a dim, a width, an address) lives in a numbered slot. All names in the file
 * are made from numbers, so a user's names cannot collide with anything.
 *
 * Functions that emit an expression write the lines that compute it, and return a C name or literal
 * for its value. */
#pragma once

#include "einsum/emit/emit.h"
#include "einsum/support/table.h"

typedef struct SlotInfo {
    const Expr *lo, *hi; /* Of a slot that holds the width of a constant range. */
    int step;            /* The last step that took it as an argument. */
} SlotInfo;

typedef struct SlotList {
    int count;
    int *items;
} SlotList;

/* A row of the driver's table. */
typedef struct PlannedOp {
    const char *kind, *shape, *line, *transform;
    int step, slot, end, restart, bytes;
    bool masked, cleared;
} PlannedOp;

enum { NO_STEP = -1 };

typedef struct TensorPlan {
    int slot; /* Its address or a scalar's value; for a local, then its first row and mask. */
    int op;   /* That reserves a local. */
    const Stmt *last_use; /* In program order. */
} TensorPlan;

typedef struct StmtPlan {
    int end;     /* The first operation after it. */
    int counter; /* The slot of a scan's iteration. */
    int table;   /* The slots of an irregular loop's table of indices, or 0. */
} StmtPlan;

/* The step being written. */
typedef struct StepDraft {
    const Stmt *stmt;
    Text body;
    int indent, names, checks;
    SlotList args;
    const Index *fastest; /* The index in which neighbouring points differ, if any. */
    const Index *shared;  /* The index that lanes share, inside its reduction. */
    const char *trips;
    bool along, collides;
    bool reads_target, reads_target_elsewhere;
} StepDraft;

typedef struct Emitter {
    Arena *arena;
    const Kernel *kernel;
    EmitTarget target;
    bool on_host; /* Expressions are constants, computed by the host. */

    int nslots, nwidths, nops, nsteps, nlists, nfaults, most_args;
    SlotInfo *slots;
    int *widths; /* The slots that hold widths of constant ranges. */
    PlannedOp *ops;
    int *index_slots; /* By Index.id: its width, then a measured one's origin and extent; or 0. */
    TensorPlan *tensors;
    StmtPlan *stmts;
    int stage; /* Two slots: the address of staged pairs, and the number of their first point. */

    Text functions, lists, steps, faults; /* Code, lists of slots, and the rows of two tables. */
    bool used_formats[FMT_COUNT], used_functions[FN_COUNT][FMT_COUNT];
    bool uses_sort, uses_fft;

    StepDraft step;
    int nscopes, scope;
    struct NameScope {
        int parent;
        bool open;
    } * scopes;
    HashTable named; /* NamedExprs, by the address of the expression. */
} Emitter;

/* SLOT_LONG stands for the width of a range that is unknown but probably long. */
enum { SLOT_LONG, SLOT_ONE, SLOT_FIRST_DIM };

/* writer.c: lines, names, slots and steps. */
#define emit_text(e, ...) arena_printf((e)->arena, __VA_ARGS__)
void emit_line(Emitter *e, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Writes the line with an opening brace. Names made before emit_close do not outlive it. */
#define emit_open(e, ...) emit_block(e, emit_text(e, __VA_ARGS__))
void emit_block(Emitter *e, const char *head);
void emit_close(Emitter *e);
const char *emit_fresh_name(Emitter *e);
const char *emit_constant(Emitter *e, FormatId type, const char *value);
/* The number of a new message about the current statement. */
int new_fault(Emitter *e, const char *message);
/* A user's name as it may stand in a comment or a string. */
const char *plain_name(Arena *arena, const char *name);

int new_slots(Emitter *e, int count);
const char *slot_value(Emitter *e, int slot);
void slot_list_add(Emitter *e, SlotList *list, int slot);
/* Defines the list and returns its name. */
const char *slot_list_text(Emitter *e, const SlotList *list);
void step_begin(Emitter *e, const Stmt *stmt);
/* Closes all that is open and returns the step's number. */
int step_end(Emitter *e);

/* helpers.c: types, and the small functions that steps call. */
const char *c_type(FormatId type);
/* The name of a format's helper: load, store, round, value or code. */
const char *format_helper(Emitter *e, const char *verb, FormatId format);
/* y is NULL for a function of one operand. */
const char *function_call(Emitter *e, FunctionId function, FormatId type, const char *x,
                          const char *y);
/* A value of an arithmetic type, rounded or wrapped to a format. */
const char *converted(Emitter *e, const char *value, FormatId type, FormatId format);
const char *integer_literal(Emitter *e, int64_t value);
const char *real_literal(Emitter *e, double value);
void write_helpers(Text *out, Emitter *e);

/* expr.c and reduce.c */
const char *emit_expr(Emitter *e, const Expr *expr);
const char *emit_expr_as(Emitter *e, const Expr *expr, FormatId format);
const char *emit_reduce(Emitter *e, const Expr *expr);

/* points.c: from the number of a point to its indices. */
bool index_is_constant(const Index *index);
bool domain_is_box(const Domain *domain);
const char *index_name(Emitter *e, const Index *index);
/* The slot of the greatest number of values that an index takes at once. */
int index_width_slot(Emitter *e, const Index *index);
/* The same for a constant range, else SLOT_LONG. */
int index_trips_slot(Emitter *e, const Index *index);
const char *index_width(Emitter *e, const Index *index);
const char *domain_shape(Emitter *e, const Domain *domain);
/* The row that the body of a loop is in; loop is NULL at the top. */
const char *row_name(Emitter *e, const Stmt *loop);
/* Skips the point unless each guard holds. */
void emit_guards(Emitter *e, const Domain *domain);
/* Opens the loops over a step's points, and binds "point", the indices of the domain and those of
 * the loops around the statement. Points outside any of these domains are skipped. */
void open_points(Emitter *e, const Domain *domain);
/* The address of the table entry of an irregular loop's current row. */
const char *table_entry(Emitter *e, const Stmt *loop);

/* access.c: elements of tensors. */
typedef struct ElementRef {
    const char *data, *at;
    const char *valid; /* The test that it lies in the tensor's domain, or NULL if it must. */
} ElementRef;

bool tensor_is_masked(const Tensor *tensor);
ElementRef emit_element(Emitter *e, const Tensor *tensor, Expr *const *subscripts);
/* For a position that is known to be inside. */
ElementRef emit_element_at(Emitter *e, const Tensor *tensor, const char *const *position);
const char *element_load(Emitter *e, const Tensor *tensor, ElementRef element);
/* The value must already be in the tensor's format. */
void emit_store(Emitter *e, const Tensor *tensor, ElementRef element, const char *value);
/* Notes a fault, in the else branch of a test of ElementRef.valid. */
void emit_access_fault(Emitter *e, const Tensor *tensor, const char *verb);
const char *emit_read(Emitter *e, const Expr *read);

/* plan.c, assign.c and intrinsic.c: statements. */
void plan_kernel(Emitter *e);
int add_op(Emitter *e, PlannedOp op);
/* Measures each index whose bounds are not constant. */
void plan_measures(Emitter *e, const Stmt *stmt);
void plan_local(Emitter *e, const Tensor *tensor, int restart);
void plan_assignment(Emitter *e, const Stmt *stmt);
/* True for an assignment of one element without a reduction, to which no other row adds. */
bool stmt_is_scalar(const Stmt *stmt);
/* Writes it into the current step, in a scope of its own. */
void emit_scalar_assignment(Emitter *e, const Stmt *stmt);
void plan_intrinsic(Emitter *e, const Stmt *stmt);
/* The pair of the current point in a staged statement. */
const char *staged_pair(Emitter *e);

/* signature.c: float, double or int64_t. */
const char *scalar_c_type(FormatId format);

/* The IR: a cascade of statements, each an iteration domain, access functions and a scalar body.
 * Names are resolved and types known; sizes stay symbolic until sizes_bind (sizes.h).
 *
 * Expressions are immutable and may be shared. An index expression (a subscript, a bound, an
 * operand of a guard) has type i64 and is built from constants, indices, reads of integer tensors,
 * + and -, products with a constant, // and % by a positive constant, min, max, abs and ?:. A guard
 * is a comparison of two of them, a read of a bool tensor, or and, or, not of guards. */
#pragma once

#include "einsum/ir/function.h"
#include "einsum/support/source.h"

enum {
    MAX_RANK = 16,    /* Axes of a tensor, without the loops around a local. */
    MAX_INDICES = 24, /* Indices in scope at once. */
};

typedef struct Expr Expr;
typedef struct Stmt Stmt;
typedef struct Tensor Tensor;

typedef struct Dim {
    const char *name;
    Span span;
    int id;
    Expr *value; /* NULL unless derived. */
} Dim;

/* Runs over [lo, hi). The bounds may use the indices bound before it. One domain binds it. */
typedef struct Index {
    const char *name; /* A hint: the printer makes names unique. */
    Span span;
    int id;
    Expr *lo, *hi;
} Index;

/* The points of the indices' ranges at which every guard holds. Guards are tested in order. */
typedef struct Domain {
    int nindices, nguards;
    Index **indices;
    Expr **guards;
} Domain;

typedef enum ExprKind {
    EXPR_INTEGER, /* Of type i64 or bool. */
    EXPR_REAL,    /* Of type f32, but keeps all its digits where it meets an f64. */
    EXPR_DIM,
    EXPR_INDEX,
    EXPR_READ,   /* args: a subscript for each of the tensor's own axes. */
    EXPR_CALL,   /* args: the operands. */
    EXPR_CAST,   /* args[0] rounded or wrapped to format, in that format's arithmetic type. */
    EXPR_SELECT, /* args[0] ? args[1] : args[2]; see expr_splits. */
    EXPR_REDUCE, /* args[0] over domain. */
} ExprKind;

/* What an expression depends on, anywhere inside it. */
enum { USES_INDEX = 1, USES_DATA = 2, USES_REDUCE = 4 };

struct Expr {
    ExprKind kind;
    FormatId type; /* bool, i64, f32 or f64. */
    unsigned uses; /* 0 for a constant: literals and dims alone. */
    int nargs;
    Expr **args;
    Span span;
    union {
        int64_t integer;
        double real;
        const Dim *dim;
        const Index *index;
        Tensor *tensor;
        FunctionId function;
        FormatId format;
        struct {
            ReductionId reduction;
            const Domain *domain;
        };
    };
};

typedef enum Role { ROLE_INPUT, ROLE_INOUT, ROLE_OUTPUT, ROLE_LET, ROLE_VAR } Role;
typedef enum Distinct {
    DISTINCT_NONE,
    DISTINCT_ALL,
    DISTINCT_ROW /* Along the last axis. */
} Distinct;

typedef enum GeneratorKind {
    GEN_DEFAULT,  /* Integers uniform over their values; real tensors N(0, 1), scalars U(0.5, 1). */
    GEN_CONSTANT, /* = args[0] */
    GEN_NORMAL,   /* ~ normal(args[0]), the standard deviation */
    GEN_UNIFORM,  /* ~ uniform(args[0], args[1]), half-open */
    GEN_OFFSETS,  /* ~ offsets(args[0]): rises from 0 to args[0] along the only axis */
} GeneratorKind;

typedef struct Generator {
    GeneratorKind kind;
    Expr *args[2]; /* Constants. */
} Generator;

/* What a count rests on, strongest first. */
typedef enum Basis { BASIS_EXACT, BASIS_SAMPLED, BASIS_ASSUMED, BASIS_LEAST } Basis;

/* The elements of an integer tensor, row-major. Those of a local are laid out over the bounding box
 * of the loops around it and its own axes (sizes_box). */
typedef struct Values {
    const int64_t *data; /* NULL for the least declared value and those after it, in order. */
    int64_t count;
    Basis basis;
    /* Of a mask: data has the lengths of its runs of false and true in turn, or none if the basis
     * is least. A select on masks splits, as one on indices does. */
    bool runs;
} Values;

struct Tensor {
    const char *name; /* Of a local, a hint: the printer makes names unique. */
    Span span;
    int id;
    Role role;
    FormatId format; /* Of a local, an arithmetic type. */
    int rank;
    /* An external tensor's axes run from 0 to a constant. A local's are the indices of the
     * statement that defines it, and it has one copy for each iteration of the loops around that
     * statement. */
    Index **axes;
    Stmt *definition; /* Of a local. */

    Expr *least, *limit; /* Constants: the declared values [least, limit), or NULL. */
    Distinct distinct;
    Generator generator;
    const Values *values; /* If the program itself says what this integer tensor holds. */

    /* For the printer and generators: the checker has already wrapped every read of a scaled tensor
     * in FN_BLOCK_SCALE, so a bare EXPR_READ yields the stored element. */
    Tensor *scale;
    Expr **block;
};

typedef enum StmtKind {
    STMT_ASSIGN,    /* target[subscripts] = value over domain; all reads come before the writes. */
    STMT_ADD,       /* The same with +=; may hit an element many times. */
    STMT_INTRINSIC, /* Defines results from whole operands. */
    STMT_FOR,       /* body over domain, in any order. */
    STMT_SCAN,      /* body over domain, which has one index and no guards, in rising order. */
} StmtKind;

typedef struct Block {
    int count;
    Stmt **stmts;
} Block;

struct Stmt {
    StmtKind kind;
    Span span;
    int id;
    Stmt *parent;  /* The loop around it, or NULL. */
    Domain domain; /* Its own indices, without those of the loops around it. */

    /* An assignment defines its target if target->definition is this statement. */
    Tensor *target;
    Expr **subscripts;
    Expr *value;

    IntrinsicId intrinsic;
    Tensor *operands[2], *results[2]; /* Their axes run from 0 to a constant, without guards. */

    Block body;
};

typedef enum Precision {
    PRECISION_UNSET,
    PRECISION_DEFAULT,
    PRECISION_TF32,
    PRECISION_STRICT
} Precision;

typedef struct Kernel {
    const char *name;
    Span span;
    int ndims, nrequires, ntensors;
    Dim **dims;
    Expr **requires;
    Tensor **tensors; /* By id, in order of declaration; external ones and locals may be mixed. */
    int nindices, nstmts;
    Index **indices; /* By id; an index's bounds use only lower ids. */
    Stmt **stmts;    /* By id, in program order, loops before their bodies. */
    Block body;
    Precision precision;
} Kernel;

extern const char *const role_names[];      /* "input", ... "var" */
extern const char *const basis_names[];     /* "exact", ... "least" */
extern const char *const precision_names[]; /* NULL, "default", "tf32", "strict" */

static inline bool tensor_is_mask(const Tensor *tensor)
{
    return tensor->values && tensor->values->runs;
}

static inline bool tensor_is_local(const Tensor *tensor)
{
    return tensor->role >= ROLE_LET;
}

/* Passed by value in the native call, and free in the bound. */
static inline bool tensor_is_scalar(const Tensor *tensor)
{
    return tensor->role == ROLE_INPUT && tensor->rank == 0;
}

/* Stores the indices of the loops around a statement, outermost first, and returns their number. */
int stmt_outer_indices(const Stmt *stmt, Index *indices[MAX_INDICES]);
/* True if stmt is loop or stands anywhere inside it. */
bool stmt_within(const Stmt *stmt, const Stmt *loop);
/* The id that follows those of a statement and of all inside it. */
int stmt_end(const Stmt *stmt);

bool expr_is_index(const Expr *expr);
bool expr_is_guard(const Expr *expr);
/* True for a select on indices and masks alone, which splits the domain: only the chosen side is
 * evaluated. Any other select is one operation, and evaluates both sides. */
bool expr_splits(const Expr *expr);
/* Same structure, same dims, indices and tensors. Two reductions are equal only if identical. */
bool expr_equal(const Expr *a, const Expr *b);
bool expr_uses_index(const Expr *expr, const Index *index);
/* What the bounds and guards depend on, as in Expr.uses. */
unsigned domain_uses(const Domain *domain);

/* Calls visit on an expression and then, while it returns true, on all that is inside: operands,
 * subscripts, and a reduction's bounds and guards. */
typedef bool (*ExprVisitor)(const Expr *expr, void *context);
void expr_walk(const Expr *expr, ExprVisitor visit, void *context);
void domain_walk(const Domain *domain, ExprVisitor visit, void *context);
/* The statement's own domain, subscripts and value; not a loop's body. */
void stmt_walk(const Stmt *stmt, ExprVisitor visit, void *context);

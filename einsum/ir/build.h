/* Constructs IR: gives out ids, works out types and keeps the kernel's lists. The checker and the
 * lowering of traced programs both build through it. Operands must already be valid. */
#pragma once

#include "einsum/ir/ir.h"

typedef struct Builder {
    Arena *arena;
    Kernel *kernel;
    Stmt *loop; /* Statements are appended to its body, or to the kernel's. */
    Span span;  /* Given to whatever is built next. */
} Builder;

Builder build_kernel(Arena *arena, const char *name, Span span);
Dim *build_dim(Builder *b, const char *name, Expr *value);
Index *build_index(Builder *b, const char *name, Expr *lo, Expr *hi);
Tensor *build_external(Builder *b, const char *name, Role role, FormatId format, int rank,
                       Expr *const *shape);

/* Start from a zeroed Domain. */
void domain_add_index(Builder *b, Domain *domain, Index *index);
void domain_add_guard(Builder *b, Domain *domain, Expr *guard);

Expr *build_integer(Builder *b, int64_t value);
Expr *build_bool(Builder *b, bool value);
Expr *build_real(Builder *b, double value);
Expr *build_dim_use(Builder *b, const Dim *dim);
Expr *build_index_use(Builder *b, const Index *index);
Expr *build_read(Builder *b, Tensor *tensor, Expr *const *subscripts);
/* y is NULL for a function of one operand. */
Expr *build_call(Builder *b, FunctionId function, Expr *x, Expr *y);
Expr *build_cast(Builder *b, FormatId format, Expr *x);
Expr *build_select(Builder *b, Expr *condition, Expr *then, Expr *otherwise);
Expr *build_reduce(Builder *b, ReductionId reduction, Domain domain, Expr *body);

/* Defines a let or a var whose axes are the domain's indices. */
Tensor *build_local(Builder *b, const char *name, Role role, Domain domain, Expr *value);
Stmt *build_assign(Builder *b, StmtKind kind, Domain domain, Tensor *target,
                   Expr *const *subscripts, Expr *value);
/* Defines one let for each name. length is NULL unless the intrinsic is sized. */
Stmt *build_intrinsic(Builder *b, IntrinsicId intrinsic, Tensor *const *operands, Expr *length,
                      const char *const *names);
/* What is built between the two is the body of a for or a scan. */
Stmt *build_loop_begin(Builder *b, StmtKind kind, Domain domain);
void build_loop_end(Builder *b);

/* An expression from a local's definition, without reductions, at the given subscripts of that
 * local. */
Expr *build_at(Builder *b, Expr *expr, const Tensor *tensor, Expr *const *subscripts);
/* For c ? x : 0 or c ? 0 : x on indices alone, the operand that x is; else 0. */
int expr_unmasked_side(const Expr *expr);
/* A term of a sum is 0 wherever an index mask makes one of its factors 0. Adds those masks to the
 * sum's domain as guards, and returns the term without them. build_reduce does this for every sum.
 */
Expr *build_unmasked(Builder *b, Domain *domain, Expr *term);

/* The type that a call's operands are converted to. */
FormatId call_operand_type(const Expr *call);

/* The interpreter's state. */
#pragma once

#include "einsum/interp/record.h"

/* integer for the types bool and i64, real for f32 and f64. */
typedef union ScalarValue {
    int64_t integer;
    double real;
} ScalarValue;

/* The last write of an element. */
typedef struct LastWrite {
    const Stmt *stmt; /* NULL if there was none. */
    int64_t tick;     /* Of the machine, at the time. */
    int step;         /* In the record. */
    bool changed;     /* By this write or an earlier one; see change_test. */
} LastWrite;

/* An external tensor, or the current copy of a local. */
typedef struct TensorStorage {
    Interval box[MAX_RANK];
    int64_t count;
    int64_t first_id;       /* Every element of every copy has an id of its own. */
    void *data;             /* Of a local, Values. */
    LastWrite *last_writes; /* NULL for an input. */
} TensorStorage;

typedef struct HeldWrite {
    int64_t subscripts[MAX_RANK];
    ScalarValue value;
    int step;
    bool changes;
} HeldWrite;

typedef struct Machine {
    const Sizes *sizes;
    Diag *diag;
    bool failed;
    TensorStorage *storage; /* By Tensor.id. */
    int64_t *indices;       /* By Index.id. */
    int depth;
    int64_t point[MAX_INDICES]; /* The same values, by slot. */
    int64_t tick;               /* Advances with each step of a scan. */
    int64_t next_id;
    HeldWrite *writes; /* Of the current statement, held back until all its reads are done. */
    size_t nwrites, capacity;
    RunRecord *record;    /* NULL unless recording. */
    IntegerReader reader; /* If set, it serves all reads in place of the storage. */
} Machine;

/* storage.c */
void machine_fail(Machine *m, Span span, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void storage_open_external(Machine *m, const Tensor *tensor, void *data);
/* Makes a new copy of a local, with no element defined. */
void storage_open_local(Machine *m, const Tensor *tensor, const Interval *box);
void storage_close(TensorStorage *storage, const Tensor *tensor);
/* Returns the element's place, or reports and returns -1. */
int64_t storage_locate(Machine *m, const Tensor *tensor, const int64_t *subscripts, bool must_exist,
                       Span span);
ScalarValue storage_load(Machine *m, const Tensor *tensor, int64_t place);
void storage_store(Machine *m, const Stmt *stmt, const Tensor *tensor, int64_t place,
                   ScalarValue value, FormatId type);

/* eval.c */
ScalarValue value_convert(ScalarValue value, FormatId from, FormatId to);
ScalarValue value_apply(FunctionId function, FormatId type, ScalarValue x, ScalarValue y);
ScalarValue machine_eval(Machine *m, const Expr *expr);
typedef void (*PointVisitor)(Machine *m, void *context);
/* Visits the points in order. owner is the statement whose own domain it is, else NULL. */
void machine_iterate(Machine *m, const Domain *domain, const Stmt *owner, PointVisitor visit,
                     void *context);

/* intrinsic.c */
void machine_run_intrinsic(Machine *m, const Stmt *stmt);

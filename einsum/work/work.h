/* What counts as work. The rules are written once, over a Meter that measures sets of points: the
 * counter measures in closed form, the interpreter by what it did. */
#pragma once

#include "einsum/work/repeats.h"

/* FLOPs. A multiply-add is two. */
typedef struct Work {
    mpz_ptr contraction;
    mpz_ptr by_format[FMT_COUNT]; /* The contraction FLOPs by the wider operand; NULL for none. */
    mpz_ptr vector, special;
    mpz_ptr nominal; /* Of sort, top-k and FFT, by convention. */
} Work;

/* Returns all zeros. */
Work work_new(Arena *arena);
void work_add_contraction(Arena *arena, Work *work, FormatId format, mpz_srcptr flops);
void work_add(Arena *arena, Work *total, const Work *part);

/* The needed points at which some part of a statement is evaluated. Each meter has its own type. */
typedef void Region;

typedef struct Meter Meter;
struct Meter {
    Arena *arena;
    const Dependence *dependence;
    const Stmt *stmt;
    Work *work;    /* NULL to report the reads alone. */
    bool unproved; /* Set if a product had too many operands to order, and was left out. */

    /* The region of a reduction's body, or of one side of a select that splits. */
    Region *(*enter)(Meter *meter, Region *region, const Expr *reduce);
    Region *(*split)(Meter *meter, Region *region, const Expr *select, bool side);
    /* Counts the distinct values that the key takes in the region. */
    void (*measure)(Meter *meter, Region *region, const Key *key, mpz_ptr points);
    /* Lowers count to the number of distinct terms in the region, if that is less. If shares is
     * set, it leaves out those of the earlier calls that had it set. */
    void (*measure_terms)(Meter *meter, Region *region, const ProductTerms *terms, bool shares,
                          mpz_ptr count);
    /* Told of each read in the value but those inside subscripts, bounds and guards. May be NULL.
     */
    void (*read)(Meter *meter, Region *region, const Expr *read);
};

enum { MAX_OPERANDS = 10 }; /* Of a summed product whose cheapest order is searched for. */

/* Adds the work of meter->stmt, an assignment, over the region. */
void meter_assignment(Meter *meter, Region *region);
/* Adds the nominal work of meter->stmt, an intrinsic, on so many rows. */
void meter_intrinsic(Meter *meter, mpz_srcptr rows);

/* For work.c: adds the work of multiplying the factors and summing over the slots in summed, in the
 * cheapest order. */
void meter_product(Meter *meter, Region *region, const Expr *const *factors, int nfactors,
                   uint32_t summed);

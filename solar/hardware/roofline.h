/* From a cost to a time: T_SOL = max(contraction FLOPs / peak rates, fused bytes / bandwidth). */
#pragma once

#include "solar/count/cost.h"
#include "solar/hardware/spec.h"

/* A device under given conditions. Make it once and use it for many costs. */
typedef struct Roof {
    const Hardware *hardware;
    double clock_mhz;
    Precision precision; /* If set, it overrides the problem's own. */
    /* Up to the L2's size of the written bytes need not reach DRAM. Off unless set afterwards. */
    bool writes_stay_in_l2;
    mpq_ptr ms_per_flop[UNIT_COUNT]; /* NULL for a unit that the device lacks. */
    mpq_ptr ms_per_byte;
} Roof;

/* A clock of 0 stands for the spec's default. */
Roof *roof_new(Arena *arena, const Hardware *hardware, double clock_mhz, Precision precision);
/* What an empty kernel takes. */
double roof_launch_ms(const Roof *roof);
/* FLOP/s. */
double roof_peak(const Roof *roof, MathUnit unit);
/* The fastest unit that a passing kernel may use for a contraction in the format. */
MathUnit roof_unit(const Roof *roof, FormatId format, Precision precision);

typedef struct Bound {
    mpq_ptr compute, memory, sol;         /* In ms, exact. */
    double compute_ms, memory_ms, sol_ms; /* The nearest doubles. */
    bool compute_bound;
    Precision precision; /* That it was priced at. */
    /* An estimate, not a bound: with other arithmetic, the launch floor and measured ceilings. */
    double attainable_ms;
    bool below_launch; /* Even an empty kernel takes longer, so none can reach the bound. */
} Bound;

Bound roof_bound(Arena *arena, const Roof *roof, const Cost *cost);

/* The roofline time of an operation if it ran as a kernel of its own. */
double roof_alone_ms(const Roof *roof, const OpCost *op, Precision precision);

/* Takes "default", "tf32" or "strict". Reports and returns false otherwise. */
bool precision_parse(const char *text, Precision *precision, Diag *diag);

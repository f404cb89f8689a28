/* What a device can do at best: the contents of a file in hwspecs/. */
#pragma once

#include "einsum/support/diag.h"
#include "einsum/support/words.h"

typedef enum MathUnit {
    UNIT_FP64, /* Vector. */
    UNIT_FP64_MATRIX,
    UNIT_FP32, /* Vector. */
    UNIT_TF32,
    UNIT_BF16,
    UNIT_FP16,
    UNIT_FP8,
    UNIT_INT8,
    UNIT_FP4,
    UNIT_SFU, /* Results, not FLOPs. */
    UNIT_COUNT
} MathUnit;

extern const char *const unit_names[UNIT_COUNT]; /* "fp64", "fp64_matrix", ... */

typedef struct NamedClock {
    const char *name;
    double mhz;
} NamedClock;

/* A number in a spec file. The texts other than name may be NULL. */
typedef struct Figure {
    const char *section, *name;
    double value;
    const char *source, *note;
    const char *doubtful; /* Why. */
} Figure;

typedef enum Flow { FLOW_READ, FLOW_COPY, FLOW_WRITE, FLOW_COUNT } Flow;

extern const char *const flow_names[FLOW_COUNT]; /* "read", "copy", "write" */

/* A kernel that moves so many bytes, or does so many FLOPs, takes so long from a cold cache. */
typedef struct Reading {
    double amount, us;
} Reading;

typedef struct Curve {
    int count;
    Reading *readings; /* By rising amount. */
} Curve;

/* What real kernels reach, for the attainable time only. 0 or empty where unknown. */
typedef struct Attained {
    double launch_us;                 /* An empty kernel. */
    double gather_us, reduction_us;   /* What a load through an index, and a reduction, add. */
    double exchange_us;               /* What a reduction adds on top if it spans several SMs. */
    double dram_share, compute_share; /* Of the peaks; they stand in for missing curves. */
    double vector_tflops, special_tops;
    double clock_mhz;           /* The device's highest, when it was measured. */
    Curve flows[FLOW_COUNT];    /* By bytes read and written together. */
    Curve products[UNIT_COUNT]; /* Square matrix products, by FLOPs. */
} Attained;

/* To build one in memory, zero it, set estimate, and fill in name, sms, per_clock (at least fp32),
 * dram_gb_per_s, clock_mhz and whatever else is known. */
typedef struct Hardware {
    const char *name;  /* As results give it: "b200". */
    const char *title; /* For people; may be NULL. */
    /* From device properties or a calibration, so a kernel may beat its bounds. */
    bool estimate;
    int64_t sms;                  /* Or compute units, or cores. */
    double per_clock[UNIT_COUNT]; /* Dense FLOPs an SM and clock; 0 for a unit that it lacks. */
    double dram_gb_per_s;
    int64_t l2_bytes; /* With the L3, if there is one. */
    double clock_mhz; /* The default. */
    int nclocks;
    NamedClock *clocks;
    WordList aliases;
    WordList device_names; /* As the driver spells them. */
    const char *compute_capability;

    Attained attained;

    int nfigures;
    Figure *figures; /* All that the file gives, for reports. */
} Hardware;

#define DEFAULT_HARDWARE "b200"

/* Takes a built-in spec's name, alias or driver's name, whatever the case and punctuation, or the
 * path of a spec file. Reports, with the known names, and returns NULL on failure. */
Hardware *hardware_load(Arena *arena, const char *name, Diag *diag);
/* The built-in spec with exactly this driver's name, or NULL. */
Hardware *hardware_for_device(Arena *arena, const char *device_name);
/* All built-in specs, ended by NULL. */
Hardware **hardware_all(Arena *arena);
/* Reports and returns NULL on failure. */
Hardware *hardware_parse(Arena *arena, const Source *source, Diag *diag);

/* Writes a spec file that reads back as the same device. The note may be NULL. */
void hardware_write(Text *out, const Hardware *hardware, const char *note);

/* For a GPU without a spec. Takes each unit's rate from the fastest built-in spec of the same
 * compute capability. Failing that, it takes rates that no such GPU is likely to pass. */
Hardware *hardware_estimate(Arena *arena, const char *device_name, int major, int minor,
                            int64_t sms, double clock_mhz, double dram_gb_per_s, int64_t l2_bytes);

/* Takes one of the spec's names, a number of MHz, or NULL for the default. Reports and returns 0
 * on failure. */
double hardware_clock(const Hardware *hardware, const char *clock, Diag *diag);
/* NULL if the spec's file does not give it. */
const Figure *hardware_figure(const Hardware *hardware, const char *name);

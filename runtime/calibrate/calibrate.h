/* Measures what a device really reaches, and makes a spec of it. Probes are small kernels that each
 * find one limit. They are timed as solutions are: one call at a time, from cold caches. */
#pragma once

#include "runtime/device/device.h"
#include "solar/hardware/roofline.h"

typedef enum ProbeKind {
    PROBE_EMPTY,
    PROBE_READ, /* The size is the bytes moved, from here to PROBE_EXCHANGE. */
    PROBE_COPY,
    PROBE_WRITE,
    PROBE_GATHER,   /* A copy whose addresses are loaded first. */
    PROBE_REDUCE,   /* A copy whose stores wait for a sum over a block. */
    PROBE_EXCHANGE, /* The same for a sum over all blocks, of which there are 32. */
    PROBE_VECTOR,   /* The size is FLOPs, of fp32 multiply-adds. */
    PROBE_SPECIAL,  /* The size is results. */
    PROBE_PRODUCT,  /* The size is the side of square matrices. */
} ProbeKind;

typedef struct Probe {
    ProbeKind kind;
    int64_t size;  /* A power of two. */
    MathUnit unit; /* Of a product. */
} Probe;

typedef struct Prober Prober;

struct Prober {
    /* Microseconds; 0 if the device has no such probe, or after a failure. */
    double (*time)(Prober *prober, Probe probe);
    int64_t most_bytes;  /* That a probe can move. */
    const char *error;   /* The first failure, or NULL. */
    const char *lacking; /* Why there are no products where they would be expected, or NULL. */
};

enum { PROBE_SAMPLES = 9 };

/* Each starts the device, and lasts as long as the arena, which must end before the device does. */
Prober *cpu_prober(Arena *arena, Device *device);
Prober *gpu_prober(Arena *arena, Device *device);

/* For the probers: the largest buffer of at most so many bytes that the device has room for. */
char *prober_allocate(Arena *arena, Prober *prober, Device *device, int64_t bytes);

/* The roof's spec with the prober's measurements in place of its own. Its peaks stay, so that T_SOL
 * stays a bound, unless the device passed them. Reports and returns NULL on failure. */
Hardware *calibrate_with(Arena *arena, Prober *prober, const Roof *roof, Diag *diag);

/* The same with the device's own prober. The spec then names only this device. */
Hardware *calibrate(Arena *arena, Device *device, const Roof *roof, Diag *diag);

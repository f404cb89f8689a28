/* Which probes are run at which sizes, whatever the device. */
#include "runtime/calibrate/calibrate.h"

#include <math.h>

#include "solar/hardware/attainable.h"

enum {
    LEAST_BYTES = 4 << 10,
    FINE_STEPS_FROM = 1 << 20,
    LATENCY_BYTES = 256 << 10,
    LEAST_SIDE = 64,
    MOST_SIDE = 8192,
};

/* A probe that takes this long has reached its rate. */
static const double long_enough_us = 1000;

static double time_probe(Prober *prober, ProbeKind kind, int64_t size)
{
    return prober->time(prober, (Probe){.kind = kind, .size = size});
}

static Curve measure_flow(Arena *arena, Prober *prober, ProbeKind kind)
{
    Curve curve = {0};
    for (int64_t bytes = LEAST_BYTES; bytes <= prober->most_bytes && !prober->error;
         bytes *= bytes < FINE_STEPS_FROM ? 4 : 2) {
        double us = time_probe(prober, kind, bytes);
        if (us > 0)
            ARENA_PUSH(arena, curve.readings, curve.count, {(double)bytes, us});
    }
    return curve;
}

static Curve measure_products(Arena *arena, Prober *prober, MathUnit unit)
{
    Curve curve = {0};
    double us = 0;
    for (int64_t side = LEAST_SIDE; side <= MOST_SIDE && us < long_enough_us; side *= 2) {
        us = prober->time(prober, (Probe){PROBE_PRODUCT, side, unit});
        if (us > 0)
            ARENA_PUSH(arena, curve.readings, curve.count, {2 * pow((double)side, 3), us});
    }
    return curve;
}

/* In 10^12 a second. */
static double measure_rate(Prober *prober, ProbeKind kind)
{
    for (int64_t size = 1 << 22;; size *= 4) {
        double us = time_probe(prober, kind, size);
        if (us <= 0 || us >= long_enough_us)
            return us > 0 ? (double)size / us / 1e6 : 0;
    }
}

/* What one kind of probe takes beyond another, to the nanosecond. */
static double measure_latency(Prober *prober, ProbeKind kind, ProbeKind plain)
{
    double us = time_probe(prober, kind, LATENCY_BYTES) - time_probe(prober, plain, LATENCY_BYTES);
    return fmax(round(1e3 * us) / 1e3, 0);
}

static Attained measure_all(Arena *arena, Prober *prober, const Roof *roof)
{
    static const ProbeKind flow_probes[FLOW_COUNT] = {
        [FLOW_READ] = PROBE_READ, [FLOW_COPY] = PROBE_COPY, [FLOW_WRITE] = PROBE_WRITE};
    Attained attained = {.clock_mhz = roof->clock_mhz};
    /* First, since it also brings an idle device up to its clock. */
    attained.vector_tflops = measure_rate(prober, PROBE_VECTOR);
    attained.special_tops = measure_rate(prober, PROBE_SPECIAL);
    attained.launch_us = time_probe(prober, PROBE_EMPTY, 0);
    attained.gather_us = measure_latency(prober, PROBE_GATHER, PROBE_COPY);
    attained.reduction_us = measure_latency(prober, PROBE_REDUCE, PROBE_COPY);
    attained.exchange_us = measure_latency(prober, PROBE_EXCHANGE, PROBE_REDUCE);
    for (Flow flow = 0; flow < FLOW_COUNT; flow++)
        attained.flows[flow] = measure_flow(arena, prober, flow_probes[flow]);
    for (MathUnit unit = 0; unit < UNIT_SFU; unit++)
        if (roof->hardware->per_clock[unit] > 0)
            attained.products[unit] = measure_products(arena, prober, unit);
    return attained;
}

/* A peak that the device passed would give no bound. A real spec's was wrong, and it becomes an
 * estimate. */
static void raise_peak(Hardware *hardware, double *peak, double reached, const char *name,
                       Diag *diag)
{
    if (reached <= *peak)
        return;
    if (!hardware->estimate)
        diag_warning(diag, NOWHERE, "the device passed the %s of '%s': %.4g against %.4g", name,
                     hardware->name, reached, *peak);
    hardware->estimate = true;
    *peak = ceil(reached);
}

static void compare_with_peaks(Hardware *hardware, Diag *diag)
{
    Attained *attained = &hardware->attained;
    double sm_clocks_per_s = 1e6 * hardware->clock_mhz * (double)hardware->sms;
    for (Flow flow = 0; flow < FLOW_COUNT; flow++)
        raise_peak(hardware, &hardware->dram_gb_per_s,
                   curve_best_rate(&attained->flows[flow]) / 1e9, "dram_gb_per_s", diag);
    raise_peak(hardware, &hardware->per_clock[UNIT_FP32],
               1e12 * attained->vector_tflops / sm_clocks_per_s, "fp32", diag);
    for (MathUnit unit = 0; unit < UNIT_SFU; unit++) {
        double per_clock = curve_best_rate(&attained->products[unit]) / sm_clocks_per_s;
        raise_peak(hardware, &hardware->per_clock[unit], per_clock, unit_names[unit], diag);
        if (per_clock > 0 && unit >= UNIT_TF32)
            attained->compute_share =
                fmax(attained->compute_share, per_clock / hardware->per_clock[unit]);
    }
    if (attained->compute_share == 0) /* Without matrix units, products are vector work. */
        attained->compute_share =
            1e12 * attained->vector_tflops / sm_clocks_per_s / hardware->per_clock[UNIT_FP32];
    attained->dram_share =
        curve_best_rate(&attained->flows[FLOW_COPY]) / 1e9 / hardware->dram_gb_per_s;
}

Hardware *calibrate_with(Arena *arena, Prober *prober, const Roof *roof, Diag *diag)
{
    Hardware *hardware = arena_copy(arena, roof->hardware, 1, sizeof *hardware);
    hardware->clock_mhz = roof->clock_mhz;
    if (!prober->error)
        hardware->attained = measure_all(arena, prober, roof);
    if (prober->error)
        return diag_fail_null(diag, NOWHERE, "the calibration failed: %s", prober->error);
    if (prober->lacking)
        diag_warning(diag, NOWHERE, "matrix rates were not measured: %s", prober->lacking);
    compare_with_peaks(hardware, diag);
    if (prober->lacking)
        hardware->attained.compute_share = roof->hardware->attained.compute_share;
    return hardware;
}

typedef struct ProbeBuffer {
    Device *device;
    Buffer buffer;
} ProbeBuffer;

static void release_held(void *object)
{
    ProbeBuffer *held = object;
    held->device->ops->release(held->device, &held->buffer);
}

char *prober_allocate(Arena *arena, Prober *prober, Device *device, int64_t bytes)
{
    ProbeBuffer *held = ARENA_NEW(arena, ProbeBuffer);
    held->device = device;
    while (bytes >= 32 << 20 && !device->ops->allocate(device, &held->buffer, bytes))
        bytes /= 2;
    arena_defer(arena, release_held, held);
    prober->most_bytes = bytes;
    if (!device->ops->finish(device))
        prober->error = device->error;
    else if (!held->buffer.data)
        prober->error = "the device has no free memory";
    return held->buffer.data;
}

Hardware *calibrate(Arena *arena, Device *device, const Roof *roof, Diag *diag)
{
    Arena *probing = arena_new();
    Prober *(*start)(Arena *, Device *) = cpu_prober;
#ifdef SOL_GPU_PROBES
    start = device->id.kind == DEVICE_CUDA ? gpu_prober : start;
#endif
    Hardware *hardware = calibrate_with(arena, start(probing, device), roof, diag);
    arena_free(probing);
    if (!hardware)
        return NULL;
    hardware->device_names = (WordList){0};
    words_add(arena, &hardware->device_names, arena_strdup(arena, device->name));
    return hardware;
}

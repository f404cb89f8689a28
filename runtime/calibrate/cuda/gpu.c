/* Times the GPU's probes by CUPTI, each call after the flush that a solution's gets. A probe has
 * several variants, and the best of their medians counts. */
#include "runtime/calibrate/cuda/products.h"
#include "runtime/device/cuda/driver.h"
#include "runtime/results/score.h"
#include "runtime/timer/cuda/cupti.h"

EMBED_KERNELS(probe_kernels);

/* THREADS and the work of a round are as in probes.cu. */
enum { THREADS = 256, ROUND = 8 * 32, BLOCKS_PER_SM = 8, WORD = 16, MOST_BYTES = 1 << 30 };

typedef struct Variant {
    const char *kernel;
    ProbeKind kind;
    int words; /* That a thread moves. */
} Variant;

static const Variant variants[] = {
    {"probe_empty", PROBE_EMPTY, 1},   {"probe_read_1", PROBE_READ, 1},
    {"probe_read_4", PROBE_READ, 4},   {"probe_copy_1", PROBE_COPY, 1},
    {"probe_copy_4", PROBE_COPY, 4},   {"probe_write_1", PROBE_WRITE, 1},
    {"probe_write_4", PROBE_WRITE, 4}, {"probe_gather", PROBE_GATHER, 1},
    {"probe_reduce", PROBE_REDUCE, 1}, {"probe_exchange", PROBE_EXCHANGE, 1},
    {"probe_vector", PROBE_VECTOR, 0}, {"probe_special", PROBE_SPECIAL, 0},
};

typedef struct Gpu {
    Prober prober;
    Device *device;
    Driver driver;
    CUfunction kernels[COUNT_OF(variants)];
    Products *products;
    char *data;
    unsigned launches;
} Gpu;

/* An arithmetic probe does whole rounds on every SM, which comes only near its size. */
static int64_t work_of_round(const Gpu *gpu, ProbeKind kind)
{
    return (int64_t)gpu->device->cores * BLOCKS_PER_SM * THREADS * ROUND *
           (kind == PROBE_VECTOR ? 2 : 1);
}

static int64_t rounds_of(const Gpu *gpu, Probe probe)
{
    return probe.size / work_of_round(gpu, probe.kind) + 1;
}

static bool launch(Gpu *gpu, Probe probe, int variant)
{
    if (probe.kind == PROBE_PRODUCT)
        return products_launch(gpu->products, variant);
    bool one_way = probe.kind == PROBE_READ || probe.kind == PROBE_WRITE;
    char *from = gpu->data, *to = gpu->data + (one_way ? 0 : gpu->prober.most_bytes / 2);
    int64_t words = variants[variant].words;
    int64_t count = words ? probe.size / WORD / (one_way ? 1 : 2) : rounds_of(gpu, probe);
    int64_t blocks = words ? (count + words * THREADS - 1) / (words * THREADS)
                           : (int64_t)gpu->device->cores * BLOCKS_PER_SM;
    void *arguments[] = {(void *)&from, (void *)&to, &count, &gpu->launches};
    gpu->launches++;
    return DRIVER_CALL(&gpu->driver, cuLaunchKernel, gpu->kernels[variant],
                       blocks ? (unsigned)blocks : 1, 1, 1, THREADS, 1, 1, 0, NULL, arguments,
                       NULL);
}

/* Waits for the device, and returns the microseconds of what it did. */
static double drain(Gpu *gpu)
{
    Sample sample = {0};
    const char *error = !gpu->device->ops->finish(gpu->device) ? gpu->device->error
                        : gpu->driver.error[0]                 ? gpu->driver.error
                                                               : cupti_collect(&sample, NULL, NULL);
    if (!gpu->prober.error)
        gpu->prober.error = error;
    return (double)sample.span_ns / 1e3;
}

/* The first call loads the kernel, and is not counted. */
static double time_variant(Gpu *gpu, Probe probe, int variant)
{
    double us[1 + PROBE_SAMPLES];
    for (int i = 0; i < COUNT_OF(us); i++) {
        gpu->device->ops->evict(gpu->device, gpu->data, 0);
        drain(gpu);
        bool launched = launch(gpu, probe, variant);
        us[i] = drain(gpu);
        if (!launched || gpu->prober.error)
            return INFINITY;
    }
    return median(us + 1, PROBE_SAMPLES);
}

static double gpu_time(Prober *prober, Probe probe)
{
    Gpu *gpu = (Gpu *)prober;
    double best = INFINITY;
    bool product = probe.kind == PROBE_PRODUCT;
    if (prober->error || (product && !gpu->products))
        return 0;
    int count =
        product ? products_prepare(gpu->products, gpu->device, probe, gpu->data, prober->most_bytes)
                : COUNT_OF(variants);
    for (int i = 0; i < count; i++)
        if (product || variants[i].kind == probe.kind)
            best = fmin(best, time_variant(gpu, probe, i));
    if (probe.kind == PROBE_VECTOR || probe.kind == PROBE_SPECIAL)
        best *=
            (double)probe.size / (double)(rounds_of(gpu, probe) * work_of_round(gpu, probe.kind));
    return isfinite(best) ? best : 0;
}

static bool load_kernels(Gpu *gpu)
{
    Driver *driver = &gpu->driver;
    CUmodule module = NULL;
    bool ok = driver_open(driver, gpu->device->id.ordinal) &&
              DRIVER_CALL(driver, cuModuleLoadData, &module, probe_kernels);
    for (int i = 0; ok && i < COUNT_OF(variants); i++)
        ok = DRIVER_CALL(driver, cuModuleGetFunction, &gpu->kernels[i], module, variants[i].kernel);
    if (!ok)
        gpu->prober.error = driver->error;
    return ok;
}

Prober *gpu_prober(Arena *arena, Device *device)
{
    Gpu *gpu = ARENA_NEW(arena, Gpu);
    Prober *prober = &gpu->prober;
    *gpu = (Gpu){.prober = {.time = gpu_time, .error = cupti_start()}, .device = device};
    if (prober->error)
        return prober;
    device->ops->start(device);
    gpu->data = prober_allocate(arena, prober, device, MOST_BYTES);
    if (prober->error || !load_kernels(gpu))
        return prober;
    Draw noise = {.encoding = encoding_of(FMT_U8), .count = prober->most_bytes};
    device->ops->draw(device, gpu->data, &noise);
    gpu->products = products_load(arena, &prober->lacking);
    return prober;
}

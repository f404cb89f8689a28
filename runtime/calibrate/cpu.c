/* The CPU's probes. Each runs on one core and, if it is large, on all, and its least time counts,
 * since other programs only ever add to it. Threads are awake before the clock starts. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "runtime/calibrate/calibrate.h"
#include "runtime/host/clock.h"

enum { MOST_BYTES = 256 << 20, SHARED_FROM = 64 << 10, CHAINS = 12, PAGE = 4096 };

/* Returns something that depends on all its work, so that none is optimised away. */
typedef float Routine(ProbeKind kind, char *data, int64_t size);

/* The same code for each width of vector. Independent chains keep the pipelines full. */
#define DEFINE_ROUTINE(name, width)                                                                \
    static float name(ProbeKind kind, char *data, int64_t size)                                    \
    {                                                                                              \
        typedef float Vector __attribute__((vector_size(width)));                                  \
        Vector *memory = (Vector *)data, x[CHAINS], step = memory[0] * 0 + 0.75F;                  \
        int64_t vectors = size / (width), rounds = size / ((int64_t)CHAINS * ((width) / 4));       \
        EACH_CHAIN x[c] = step + (float)c;                                                         \
        for (int64_t i = 0; kind == PROBE_READ && i < vectors; i += 2)                             \
            x[0] += memory[i], x[1] += memory[i + 1];                                              \
        for (int64_t i = 0; kind == PROBE_VECTOR && i < rounds / 2; i++)                           \
            EACH_CHAIN x[c] = x[c] * step + step;                                                  \
        for (int64_t i = 0; kind == PROBE_SPECIAL && i < rounds; i++)                              \
            EACH_CHAIN x[c] = step / x[c];                                                         \
        EACH_CHAIN step += x[c];                                                                   \
        float sum = 0;                                                                             \
        for (int lane = 0; lane < (width) / 4; lane++)                                             \
            sum += step[lane];                                                                     \
        return sum;                                                                                \
    }
#define EACH_CHAIN _Pragma("GCC unroll 16") for (int c = 0; c < CHAINS; c++)

DEFINE_ROUTINE(run_128, 16)
#ifdef __x86_64__
__attribute__((target("avx2,fma"))) DEFINE_ROUTINE(run_256, 32) __attribute__((target("avx512f")))
DEFINE_ROUTINE(run_512, 64)
#endif

    static Routine *widest_routine(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return run_512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return run_256;
#endif
    return run_128;
}

typedef struct Team Team;

typedef struct Part {
    Team *team;
    char *data;
    int64_t size, end_ns;
    float result;
    pthread_t thread;
    bool started;
} Part;

struct Team {
    Prober prober;
    Device *device;
    char *data;
    Part *parts;
    ProbeKind kind;
    atomic_int waiting;
    atomic_bool go;
};

static void run_part(Part *part)
{
    size_t bytes = (size_t)part->size;
    ProbeKind kind = part->team->kind;
    if (kind == PROBE_COPY)
        memcpy(part->data + bytes / 2, part->data, bytes / 2);
    else if (kind == PROBE_WRITE)
        memset(part->data, 0, bytes);
    else if (kind != PROBE_EMPTY)
        part->result = widest_routine()(kind, part->data, part->size);
    part->end_ns = clock_ns();
}

static void *wait_and_run(void *object)
{
    Part *part = object;
    part->team->waiting++;
    while (!part->team->go)
        sched_yield();
    run_part(part);
    return NULL;
}

static double time_once(Team *team, Probe probe, int threads)
{
    bool moves = probe.kind != PROBE_VECTOR && probe.kind != PROBE_SPECIAL;
    int64_t pages = probe.size / PAGE;
    int started = 0;
    team->kind = probe.kind;
    team->waiting = 0;
    team->go = false;
    team->device->ops->evict(team->device, team->data, moves ? probe.size : 0);
    for (int i = 0; i < threads; i++) {
        Part *part = &team->parts[i];
        int64_t first = pages * i / threads * PAGE, end = pages * (i + 1) / threads * PAGE;
        *part = (Part){.team = team, .data = team->data + (moves ? first : 0), .size = end - first};
        part->started = i > 0 && pthread_create(&part->thread, NULL, wait_and_run, part) == 0;
        started += part->started;
    }
    while (team->waiting < started)
        sched_yield();
    int64_t start = clock_ns(), end = start + 1;
    team->go = true;
    for (Part *part = team->parts; part < team->parts + threads; part++) {
        if (part->started)
            pthread_join(part->thread, NULL);
        else
            run_part(part);
        end = part->end_ns > end ? part->end_ns : end;
    }
    return (double)(end - start) / 1e3;
}

static double cpu_time(Prober *prober, Probe probe)
{
    Team *team = (Team *)prober;
    if (probe.kind == PROBE_GATHER || probe.kind == PROBE_REDUCE || probe.kind == PROBE_EXCHANGE ||
        probe.kind == PROBE_PRODUCT)
        return 0;
    int cores = team->device->cores;
    int64_t useful = probe.size / SHARED_FROM;
    int threads = useful < 1 ? 1 : useful < cores ? (int)useful : cores;
    double least = time_once(team, probe, 1), spent = 0;
    for (int i = 0; i < PROBE_SAMPLES && (i < 2 || spent < 50e3); i++) {
        double us = time_once(team, probe, threads);
        least = fmin(least, us);
        spent += us;
    }
    return least;
}

Prober *cpu_prober(Arena *arena, Device *device)
{
    Team *team = ARENA_NEW(arena, Team);
    team->prober.time = cpu_time;
    team->device = device;
    team->parts = ARENA_ARRAY(arena, Part, device->cores);
    device->ops->start(device);
    team->data = prober_allocate(arena, &team->prober, device, MOST_BYTES);
    if (team->data) /* Pages are claimed here, and not while the clock runs. */
        memset(team->data, 0, (size_t)team->prober.most_bytes);
    return &team->prober;
}

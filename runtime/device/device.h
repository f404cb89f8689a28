/* A device as the judge uses it: memory, drawing tensors, evicting caches and comparing.
 *
 * Operations are queued in order and do not report failure one by one. The first failure stays in
 * error, and finish reports it. */
#pragma once

#include "einsum/ir/format.h"
#include "einsum/support/diag.h"
#include "runtime/device/elements.h"

typedef enum DeviceKind { DEVICE_CPU, DEVICE_CUDA } DeviceKind;

typedef struct DeviceId {
    DeviceKind kind;
    int ordinal;
} DeviceId;

/* What another process needs to map a buffer. */
typedef struct Share {
    int64_t bytes;
    int fd;                   /* Of a buffer in the host's memory, else 0. */
    unsigned char handle[64]; /* CUDA IPC */
} Share;

/* A zeroed buffer is empty. */
typedef struct Buffer {
    char *data; /* An address on the device. */
    Share share;
} Buffer;

typedef struct Device Device;

typedef struct DeviceOps {
    /* The slow part of opening, which comes before all below. */
    void (*start)(Device *device);
    void (*close)(Device *device); /* Or NULL. The Device itself is freed afterwards. */
    /* False if there is not enough memory, which is no lasting failure. */
    bool (*allocate)(Device *device, Buffer *buffer, int64_t bytes);
    /* The same in the host's memory, which the device reaches slowly. */
    bool (*allocate_on_host)(Device *device, Buffer *buffer, int64_t bytes);
    void (*release)(Device *device, Buffer *buffer);
    /* Between any two of host and device. */
    void (*copy)(Device *device, void *to, const void *from, int64_t bytes);
    void (*draw)(Device *device, void *to, const Draw *draw);
    /* Leaves none of these bytes in a cache. */
    void (*evict)(Device *device, const void *data, int64_t bytes);
    Tally (*compare)(Device *device, const Comparison *comparison);
    bool (*equal)(Device *device, const void *a, const void *b, int64_t bytes);
    /* Waits for all queued work. False if anything has failed. */
    bool (*finish)(Device *device);
} DeviceOps;

struct Device {
    const DeviceOps *ops;
    DeviceId id;
    char name[256];
    char identity[512];  /* Tells this device, and its driver, from any other. */
    char features[4096]; /* Of a CPU: its instruction sets. */
    char driver[32];     /* "13.0"; empty on the CPU. */
    char bus_id[32];     /* Of a GPU: its PCI address. */
    char uuid[48];       /* "cpu" on the CPU. */
    const char *timer;
    int cores;        /* Or SMs. */
    int major, minor; /* Compute capability. */
    int top_mhz;      /* The highest clock that it may reach; of a CPU, roughly or 0. */
    int locked_mhz;   /* 0 unless its clocks are locked. */
    int64_t cache_bytes;
    int64_t memory_bytes;      /* Of a GPU: what was free when it started. */
    double memory_bytes_per_s; /* 0 if the device does not say. */
    char error[256];
};

/* "cpu", "cuda" or "cuda:N". */
bool device_id_parse(const char *text, DeviceId *id);
char *device_id_name(Arena *arena, DeviceId id);
/* Finds the device and reads its properties. Reports and returns NULL on failure. */
Device *device_open(DeviceId id, Diag *diag);
void device_close(Device *device);

Encoding encoding_of(FormatId format);
int64_t draw_chunks(const Draw *draw);
/* Draws into host memory, whatever the device. */
void draw_on_host(void *to, const Draw *draw);

#define NO_CUDA_REASON "solrun was built without the CUDA Toolkit (nvcc and CUPTI)"

/* A sealed memory file, which a worker can map but not shrink. The device is not used. */
bool host_allocate(Device *device, Buffer *buffer, int64_t bytes);
void host_release(Device *device, Buffer *buffer);

Device *cpu_open(void);
Device *cuda_open(int ordinal, Diag *diag);

/* The host as a device. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

#include "runtime/device/device.h"

enum { CACHE_LINE = 64 };

static void cpu_start(Device *device)
{
    (void)device;
}

/* Pages are only claimed when touched, and running out then is fatal: so ask first. */
static bool fits_in_memory(int64_t bytes)
{
    struct sysinfo info;
    return sysinfo(&info) != 0 || (double)bytes < 0.6 * (double)info.totalram * info.mem_unit;
}

bool host_allocate(Device *device, Buffer *buffer, int64_t bytes)
{
    (void)device;
    int fd = fits_in_memory(bytes) ? memfd_create("solrun", MFD_CLOEXEC | MFD_ALLOW_SEALING) : -1;
    if (fd < 0)
        return false;
    void *data = MAP_FAILED;
    if (ftruncate(fd, bytes) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0)
        data = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED) {
        close(fd);
        return false;
    }
    *buffer = (Buffer){.data = data, .share = {.bytes = bytes, .fd = fd}};
    return true;
}

void host_release(Device *device, Buffer *buffer)
{
    (void)device;
    if (buffer->data) {
        munmap(buffer->data, (size_t)buffer->share.bytes);
        close(buffer->share.fd);
    }
    *buffer = (Buffer){0};
}

static void cpu_copy(Device *device, void *to, const void *from, int64_t bytes)
{
    (void)device;
    if (bytes > 0)
        memcpy(to, from, (size_t)bytes);
}

static void cpu_draw(Device *device, void *to, const Draw *draw)
{
    (void)device;
    draw_on_host(to, draw);
}

/* Flushing by address reaches every core's cache, and costs little for small tensors. */
#if defined(__x86_64__)
__attribute__((target("clflushopt")))
#endif
static void
cpu_evict(Device *device, const void *data, int64_t bytes)
{
    (void)device;
    const char *line = data, *end = line + bytes;
#if defined(__x86_64__)
    unsigned a = 0, features = 0, c = 0, d = 0;
    __get_cpuid_count(7, 0, &a, &features, &c, &d);
    for (; line < end; line += CACHE_LINE) {
        if (features & bit_CLFLUSHOPT)
            _mm_clflushopt((void *)line);
        else
            _mm_clflush(line);
    }
    _mm_mfence();
#elif defined(__aarch64__)
    for (; line < end; line += CACHE_LINE)
        __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
    __asm__ volatile("dsb sy" : : : "memory");
#else
#error "the CPU device can evict caches on x86-64 and AArch64 only"
#endif
}

static Tally cpu_compare(Device *device, const Comparison *comparison)
{
    (void)device;
    Tally tally = {0};
    const Comparison own = *comparison; /* The compiler then knows that no store changes it. */
    for (int64_t i = 0; own.places.counts && i < own.count; i++)
        tally_place(&tally, &own, own.encoding.bits, i);
    for (int64_t i = 0; !own.places.counts && i < own.count; i++)
        tally_element(&tally, &own, own.encoding.bits, i);
    return tally;
}

static bool cpu_equal(Device *device, const void *a, const void *b, int64_t bytes)
{
    (void)device;
    return memcmp(a, b, (size_t)bytes) == 0;
}

static bool cpu_finish(Device *device)
{
    (void)device;
    return true;
}

static const DeviceOps cpu_ops = {
    .start = cpu_start,
    .allocate = host_allocate,
    .allocate_on_host = host_allocate,
    .release = host_release,
    .copy = cpu_copy,
    .draw = cpu_draw,
    .evict = cpu_evict,
    .compare = cpu_compare,
    .equal = cpu_equal,
    .finish = cpu_finish,
};

/* Copies the value of the first line "name : value", if there is one. */
static void cpuinfo_field(const char *cpuinfo, const char *name, char *value, size_t size)
{
    const char *line = strstr(cpuinfo, name);
    const char *colon = line ? strstr(line, ": ") : NULL;
    if (colon)
        snprintf(value, size, "%.*s", (int)strcspn(colon + 2, "\n"), colon + 2);
}

static void read_cpuinfo(Device *device)
{
    char cpuinfo[8192] = "", mhz[32] = "";
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file) {
        cpuinfo[fread(cpuinfo, 1, sizeof cpuinfo - 1, file)] = '\0';
        fclose(file);
    }
    cpuinfo_field(cpuinfo, "model name", device->name, sizeof device->name);
    cpuinfo_field(cpuinfo, "\nflags", device->features, sizeof device->features);
    cpuinfo_field(cpuinfo, "\nFeatures", device->features, sizeof device->features);
    cpuinfo_field(cpuinfo, "\ncpu MHz", mhz, sizeof mhz);
    device->top_mhz = (int)strtol(mhz, NULL, 10);
}

Device *cpu_open(void)
{
    Device *device = memory_or_exit(malloc(sizeof *device));
    *device = (Device){.ops = &cpu_ops, .name = "CPU", .uuid = "cpu", .timer = "monotonic"};
    cpu_set_t allowed;
    device->cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    long cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    device->cache_bytes = cache_bytes > 0 ? cache_bytes : 32 << 20;

    read_cpuinfo(device);
    char host[128] = "";
    gethostname(host, sizeof host - 1);
    snprintf(device->identity, sizeof device->identity, "%s: %d x %s", host, device->cores,
             device->name);
    return device;
}

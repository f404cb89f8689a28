/* A GPU without a spec gets one from its properties. The CPU's bandwidth is calibrated and kept,
 * and its arithmetic is taken to be two fused multiply-adds a clock on its widest vectors. */
#include "runtime/judge/hardware.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "einsum/support/store.h"
#include "runtime/host/clock.h"

enum { CALIBRATION_ROUNDS = 5, ASSUMED_MHZ = 3000, CONFIRMED_FOR_S = 3600 };

typedef struct Bandwidth {
    double bytes_per_s;
    bool had_all_cores;
} Bandwidth;

typedef struct Stream {
    char *data;
    size_t bytes;
    pthread_t thread;
    bool started;
} Stream;

static void *copy_half(void *object)
{
    const Stream *stream = object;
    memcpy(stream->data, stream->data + stream->bytes / 2, stream->bytes / 2);
    return NULL;
}

/* Read and written, in the best of a few copies on all cores from cold caches. */
static Bandwidth calibrate_bandwidth(Arena *arena, const Device *device)
{
    size_t each = ((size_t)256 << 20) / (size_t)device->cores / 128 * 128;
    size_t bytes = each * (size_t)device->cores;
    char *data = malloc(bytes);
    if (!data)
        out_of_memory();
    memset(data, 1, bytes);
    Stream *streams = ARENA_ARRAY(arena, Stream, device->cores);
    Bandwidth best = {0};
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        device->ops->evict((Device *)device, data, (int64_t)bytes);
        int64_t start = clock_ns();
        clock_t cpu_start = clock();
        for (int i = 0; i < device->cores; i++) {
            streams[i] = (Stream){.data = data + (size_t)i * each, .bytes = each};
            streams[i].started = !pthread_create(&streams[i].thread, NULL, copy_half, &streams[i]);
        }
        for (int i = 0; i < device->cores; i++) {
            if (streams[i].started)
                pthread_join(streams[i].thread, NULL);
            else
                copy_half(&streams[i]);
        }
        double seconds = clock_seconds_since(start);
        double cores = (double)(clock() - cpu_start) / CLOCKS_PER_SEC / seconds;
        if ((double)bytes / seconds > best.bytes_per_s)
            best = (Bandwidth){(double)bytes / seconds, cores > 0.8 * device->cores};
    }
    free(data);
    return best;
}

/* Load only ever lowers a calibration, so the best of all is kept. One that an idle machine has
 * confirmed stands for a while, since a kernel whose writes stay in the caches beats any. */
static Hardware *estimate_cpu(Arena *arena, const Device *device, bool again)
{
    /* The clock is kept too, since a CPU's changes from moment to moment. */
    Hash key = store_key();
    hash_string(&key, device->identity);
    const char *entry = store_entry(arena, "calibrations", &key);
    const Json *found = store_get(arena, entry);
    double gb_per_s = json_get_real(found, "gb_per_s", 0), mhz = json_get_real(found, "mhz", 0);
    bool confirmed = time(NULL) < json_get_integer(found, "confirmed_until", 0);
    if ((again && !confirmed) || !(gb_per_s > 0)) {
        Bandwidth bandwidth = calibrate_bandwidth(arena, device);
        gb_per_s = fmax(gb_per_s, ceil(bandwidth.bytes_per_s / 1e9));
        mhz = fmax(mhz, fmax(device->top_mhz, ASSUMED_MHZ));
        long long until = again && bandwidth.had_all_cores ? time(NULL) + CONFIRMED_FOR_S : 0;
        store_put(entry,
                  arena_printf(arena,
                               "{\"gb_per_s\": %.0f, \"mhz\": %.0f, \"confirmed_until\": %lld}",
                               gb_per_s, mhz, until),
                  NULL);
    }
    int lanes = strstr(device->features, " avx512f") ? 16
                : strstr(device->features, " avx")   ? 8
                                                     : 4;
    Hardware *hardware = ARENA_NEW(arena, Hardware);
    *hardware = (Hardware){
        .name = "cpu",
        .title = device->name,
        .estimate = true,
        .sms = device->cores,
        .per_clock = {[UNIT_FP32] = 4.0 * lanes, [UNIT_FP64] = 2.0 * lanes},
        .dram_gb_per_s = gb_per_s,
        .l2_bytes = device->cache_bytes,
        .clock_mhz = mhz,
        .attained.launch_us = 0.03, /* A call, and reading the clock. */
    };
    return hardware;
}

/* Cards of one name differ, so a spec that is slower than the card says it is would give no bound.
 */
static Hardware *find_gpu(Arena *arena, const Device *device)
{
    double gb_per_s = device->memory_bytes_per_s / 1e9;
    Hardware *hardware = hardware_for_device(arena, device->name);
    if (hardware && hardware->sms >= device->cores) {
        hardware->dram_gb_per_s = fmax(hardware->dram_gb_per_s, gb_per_s);
        return hardware;
    }
    return hardware_estimate(arena, device->name, device->major, device->minor, device->cores,
                             device->top_mhz, gb_per_s, device->cache_bytes);
}

bool gpu_exists(int ordinal)
{
    Diag quiet = {0};
    Device *device = device_open((DeviceId){DEVICE_CUDA, ordinal}, &quiet);
    bool exists = device != NULL;
    device_close(device);
    text_free(&quiet.log);
    return exists;
}

bool hardware_is_for(const Hardware *hardware, const char *device)
{
    return !hardware->device_names.count || words_have(hardware->device_names, device);
}

Roof *device_roof(Arena *arena, const Device *device, const char *spec, Precision precision,
                  Diag *diag)
{
    bool cpu = device->id.kind == DEVICE_CPU;
    const Hardware *known = cpu ? NULL : hardware_for_device(arena, device->name);
    if (!spec && !cpu && !(known && known->sms >= device->cores) &&
        !(device->memory_bytes_per_s > 0 && device->top_mhz > 0)) {
        diag_error(diag, NOWHERE, "%s does not tell its clocks: give its spec with --hw",
                   device->name);
        return NULL;
    }
    const Hardware *hardware = spec  ? hardware_load(arena, spec, diag)
                               : cpu ? estimate_cpu(arena, device, false)
                                     : find_gpu(arena, device);
    if (!hardware)
        return NULL;
    /* A time from one device is never joined to the bound of another. */
    if (spec && !hardware_is_for(hardware, device->name)) {
        diag_error(diag, NOWHERE, "the spec '%s' is not for this device, which is '%s'",
                   hardware->name, device->name);
        return NULL;
    }
    return roof_new(arena, hardware, cpu ? 0 : device->top_mhz, precision);
}

Roof *cpu_roof_again(Arena *arena, const Device *device, const Roof *old)
{
    Roof *roof = roof_new(arena, estimate_cpu(arena, device, true), 0, old->precision);
    roof->writes_stay_in_l2 = old->writes_stay_in_l2;
    return roof;
}

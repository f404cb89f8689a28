/* Readings are taken between calls, so that none disturbs a call. */
#include "runtime/device/clocks.h"

#include "einsum/support/json.h"
#include "runtime/device/clock_lock.h"
#include "runtime/device/gpu_processes.h"
#include "runtime/device/nvml.h"
#include "runtime/host/clock.h"

enum { REST_PER_READING = 50, DRIFT_PERCENT = 5 };

/* By the number of NVML's bit. */
static const struct {
    const char *name;
    bool throttles;
} reasons[] = {
    {"idle", false},
    {"application_clocks", false},
    {"power_cap", true},
    {"hardware_slowdown", true},
    {"sync_boost", false},
    {"software_thermal", true},
    {"hardware_thermal", true},
    {"power_brake", true},
    {"display_clock", false},
};

struct Clocks {
    Nvml nvml;
    const Device *device;
    ClockRecord record;
    int64_t sum_mhz, next_ns;
    bool behind; /* A call has ended since the last reading. */
};

Clocks *clocks_open(Arena *arena, const Device *device)
{
    Nvml nvml;
    if (device->id.kind == DEVICE_CPU || !nvml_find(&nvml, device->bus_id))
        return NULL;
    return arena_copy(arena, &(Clocks){.nvml = nvml, .device = device}, 1, sizeof(Clocks));
}

void clocks_begin(Clocks *clocks)
{
    if (!clocks)
        return;
    *clocks = (Clocks){.nvml = clocks->nvml, .device = clocks->device};
    clocks->record.locked_mhz = clocks->device->locked_mhz;
    clocks->record.other_processes = gpu_processes_count_others(&clocks->nvml);
}

static int least_known(int a, int b)
{
    return a && a < b ? a : b;
}

static void take_reading(Clocks *clocks)
{
    const Nvml *nvml = &clocks->nvml;
    ClockRecord *record = &clocks->record;
    unsigned value = 0;
    if (nvml->clock(nvml->gpu, NVML_CLOCK_SM, &value) != 0 || !value)
        return;
    clocks->sum_mhz += value;
    record->mean_mhz = (int)(clocks->sum_mhz / ++record->readings);
    record->least_mhz = least_known(record->least_mhz, (int)value);
    if ((int)value > record->most_mhz)
        record->most_mhz = (int)value;
    unsigned long long bits = 0;
    if (nvml->reasons(nvml->gpu, &bits) == 0)
        record->reasons |= bits;
    if (nvml->clock(nvml->gpu, NVML_CLOCK_MEMORY, &value) == 0)
        record->memory_mhz = least_known(record->memory_mhz, (int)value);
    if (nvml->power(nvml->gpu, &value) == 0)
        record->most_watts = fmax(record->most_watts, value / 1e3);
}

void clocks_read(Clocks *clocks)
{
    if (!clocks)
        return;
    int64_t start = clock_ns();
    clocks->behind = start < clocks->next_ns;
    if (clocks->behind)
        return;
    take_reading(clocks);
    clocks->next_ns = start + REST_PER_READING * (clock_ns() - start);
}

ClockRecord clocks_end(Clocks *clocks)
{
    if (!clocks)
        return (ClockRecord){0};
    if (clocks->behind)
        take_reading(clocks);
    int others = gpu_processes_count_others(&clocks->nvml);
    if (others > clocks->record.other_processes)
        clocks->record.other_processes = others;
    return clocks->record;
}

bool clocks_drifted(const ClockRecord *record)
{
    int locked = record->locked_mhz;
    if (record->readings && locked)
        return !clock_is_at(record->least_mhz, locked) || !clock_is_at(record->most_mhz, locked);
    return (record->most_mhz - record->least_mhz) * 100 > DRIFT_PERCENT * record->most_mhz;
}

bool clocks_throttled(const ClockRecord *record)
{
    for (int bit = 0; bit < COUNT_OF(reasons); bit++)
        if (record->reasons >> bit & 1 && reasons[bit].throttles)
            return true;
    return false;
}

static void put_integer_if(Text *out, const char *key, bool known, int value)
{
    if (known)
        json_put_integer(out, key, value);
    else
        json_put_null(out, key);
}

void json_put_clocks(Text *out, const char *key, const ClockRecord *record)
{
    if (!record->readings) {
        json_put_null(out, key);
        return;
    }
    json_open_object(out, key);
    json_put_integer(out, "readings", record->readings);
    json_put_integer(out, "sm_mhz", record->mean_mhz);
    json_put_integer(out, "sm_min_mhz", record->least_mhz);
    json_put_integer(out, "sm_max_mhz", record->most_mhz);
    put_integer_if(out, "memory_mhz", record->memory_mhz, record->memory_mhz);
    put_integer_if(out, "locked_mhz", record->locked_mhz, record->locked_mhz);
    put_integer_if(out, "max_power_w", record->most_watts > 0, (int)lround(record->most_watts));
    json_open_array(out, "reasons");
    for (int bit = 0; bit < COUNT_OF(reasons); bit++)
        if (record->reasons >> bit & 1)
            json_put_string(out, NULL, reasons[bit].name);
    if (record->reasons >> COUNT_OF(reasons))
        json_put_string(out, NULL, "other");
    json_close_array(out);
    put_integer_if(out, "other_processes", record->other_processes >= 0, record->other_processes);
    json_close_object(out);
}

/* What the devices share. */
#include "runtime/device/device.h"

#include <float.h>
#include <stdlib.h>

#include "einsum/support/flags.h"

bool device_id_parse(const char *text, DeviceId *id)
{
    *id = (DeviceId){strcmp(text, "cpu") == 0 ? DEVICE_CPU : DEVICE_CUDA, 0};
    if (id->kind == DEVICE_CPU || strcmp(text, "cuda") == 0)
        return true;
    uint64_t ordinal = 0;
    const char *end = strncmp(text, "cuda:", 5) == 0 ? read_number(text + 5, &ordinal) : NULL;
    id->ordinal = (int)ordinal;
    return end && !*end && ordinal < 10000;
}

char *device_id_name(Arena *arena, DeviceId id)
{
    return id.kind == DEVICE_CPU ? arena_strdup(arena, "cpu")
                                 : arena_printf(arena, "cuda:%d", id.ordinal);
}

Device *device_open(DeviceId id, Diag *diag)
{
    return id.kind == DEVICE_CPU ? cpu_open() : cuda_open(id.ordinal, diag);
}

void device_close(Device *device)
{
    if (device && device->ops->close)
        device->ops->close(device);
    free(device);
}

Encoding encoding_of(FormatId format)
{
    const Format *f = &formats[format];
    Encoding encoding = {
        .bits = f->bits,
        .exponent_bits = f->exponent_bits,
        .mantissa_bits = f->mantissa_bits,
        .is_signed = f->integer ? f->least < 0 : format != FMT_E8M0,
        .has_infinity = !f->integer && !f->saturates,
        .largest = (float)fmin(f->largest, FLT_MAX),
    };
    if (!f->integer && f->exponent_bits < 8) {
        encoding.least_normal = ldexpf(1, 2 - (1 << (f->exponent_bits - 1)));
        encoding.subnormal_step = ldexpf(encoding.least_normal, -f->mantissa_bits);
    }
    return encoding;
}

int64_t draw_chunks(const Draw *draw)
{
    int per_chunk = 128 / draw->encoding.bits;
    return (draw->count + per_chunk - 1) / per_chunk;
}

void draw_on_host(void *to, const Draw *draw)
{
    Draw own = *draw; /* The compiler then knows that no store changes it. */
    for (int64_t i = 0, n = draw_chunks(draw); i < n; i++) {
        Chunk chunk = draw_chunk(&own, i);
        memcpy((Chunk *)to + i, &chunk, sizeof chunk);
    }
}

/* One encoder and one decoder serve every small float, driven by the table. They favour plainness
 * over speed: code that converts whole tensors at full size has its own loops. */
#include "einsum/ir/format.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "einsum/support/arena.h"

#define INTEGER(n, lo, hi) .bits = (n), .integer = true, .least = (lo), .most = (hi)
#define REAL(n, e, m, top) .bits = (n), .exponent_bits = (e), .mantissa_bits = (m), .largest = (top)

const Format formats[FMT_COUNT] = {
    [FMT_E2M1] = {"e2m1", "float4_e2m1", REAL(4, 2, 1, 6), .saturates = true},
    [FMT_BOOL] = {"bool", "bool", INTEGER(8, 0, 1)},
    [FMT_I8] = {"i8", "int8", INTEGER(8, INT8_MIN, INT8_MAX)},
    [FMT_U8] = {"u8", "uint8", INTEGER(8, 0, UINT8_MAX)},
    [FMT_E8M0] = {"e8m0", "float8_e8m0fnu", REAL(8, 8, 0, 0x1p127), .saturates = true},
    [FMT_E4M3] = {"e4m3", "float8_e4m3fn", REAL(8, 4, 3, 448), .saturates = true},
    [FMT_E5M2] = {"e5m2", "float8_e5m2", REAL(8, 5, 2, 57344)},
    [FMT_I16] = {"i16", "int16", INTEGER(16, INT16_MIN, INT16_MAX)},
    [FMT_F16] = {"f16", "float16", REAL(16, 5, 10, 65504)},
    [FMT_BF16] = {"bf16", "bfloat16", REAL(16, 8, 7, 0x1.FEp127)},
    [FMT_I32] = {"i32", "int32", INTEGER(32, INT32_MIN, INT32_MAX)},
    [FMT_F32] = {"f32", "float32", REAL(32, 8, 23, FLT_MAX)},
    [FMT_I64] = {"i64", "int64", INTEGER(64, INT64_MIN, INT64_MAX)},
    [FMT_F64] = {"f64", "float64", REAL(64, 11, 52, DBL_MAX)},
};

bool format_find(const char *name, FormatId *format)
{
    for (FormatId f = 0; f < FMT_COUNT; f++) {
        if (strcmp(name, formats[f].name) == 0 || strcmp(name, formats[f].long_name) == 0) {
            *format = f;
            return true;
        }
    }
    return false;
}

bool format_find_spelt(const char *name, FormatId *format)
{
    static const char *const aliases[][2] = {
        {"fp64", "f64"},      {"double", "f64"},    {"fp32", "f32"},         {"float", "f32"},
        {"fp16", "f16"},      {"half", "f16"},      {"long", "i64"},         {"int", "i32"},
        {"short", "i16"},     {"fp8_e4m3", "e4m3"}, {"float8_e4m3", "e4m3"}, {"fp8_e5m2", "e5m2"},
        {"fp4_e2m1", "e2m1"},
    };
    for (int i = 0; i < COUNT_OF(aliases); i++)
        if (strcasecmp(name, aliases[i][0]) == 0)
            name = aliases[i][1];
    for (FormatId f = 0; f < FMT_COUNT; f++)
        if (strcasecmp(name, formats[f].name) == 0 || strcasecmp(name, formats[f].long_name) == 0)
            return format_find(formats[f].name, format);
    return false;
}

FormatId format_arithmetic(FormatId format)
{
    if (format == FMT_BOOL || format == FMT_F64)
        return format;
    return formats[format].integer ? FMT_I64 : FMT_F32;
}

int64_t format_bytes(FormatId format, int64_t count)
{
    return formats[format].bits < 8 ? (count + 1) / 2 : count * (formats[format].bits / 8);
}

static int bias_of(const Format *f)
{
    return (1 << (f->exponent_bits - 1)) - 1;
}

/* The exponent of a magnitude's leading bit, or that of the subnormals. */
static int exponent_of(const Format *f, double magnitude)
{
    int least = 1 - bias_of(f);
    return magnitude < ldexp(1, least) ? least : ilogb(magnitude);
}

static int64_t truncate_to(const Format *f, double value)
{
    if (isnan(value))
        return 0;
    return value <= (double)f->least  ? f->least
           : value >= (double)f->most ? f->most
                                      : (int64_t)value;
}

double format_round(FormatId format, double value)
{
    const Format *f = &formats[format];
    if (f->integer)
        return format == FMT_BOOL ? value != 0 : (double)truncate_to(f, value);
    if (format == FMT_F64)
        return value;
    if (format == FMT_F32)
        return (float)value;
    if (isnan(value))
        return format == FMT_E2M1 ? 0 : value;
    double magnitude = fabs(value);
    if (format == FMT_E8M0) /* A power of two, without sign or zero. */
        magnitude = fmax(magnitude, 0x1p-127);
    if (isfinite(magnitude)) {
        int leading = format == FMT_E8M0 ? ilogb(magnitude) : exponent_of(f, magnitude);
        int unit = leading - f->mantissa_bits;
        magnitude = ldexp(nearbyint(ldexp(magnitude, -unit)), unit);
    }
    if (magnitude > f->largest)
        magnitude = f->saturates ? f->largest : INFINITY;
    return format == FMT_E8M0 ? magnitude : copysign(magnitude, value);
}

int64_t format_wrap(FormatId format, int64_t value)
{
    const Format *f = &formats[format];
    if (format == FMT_BOOL)
        return value != 0;
    if (f->bits == 64)
        return value;
    uint64_t offset = ((uint64_t)value - (uint64_t)f->least) & ((UINT64_C(1) << f->bits) - 1);
    return (int64_t)offset + f->least;
}

static unsigned encode_small(FormatId format, double value)
{
    const Format *f = &formats[format];
    value = format_round(format, value);
    if (format == FMT_E8M0)
        return isnan(value) ? 0xFF : (unsigned)(ilogb(value) + 127);
    unsigned sign_bit = 1U << (f->bits - 1), sign = signbit(value) ? sign_bit : 0;
    if (isnan(value))
        return sign_bit - 1;
    if (isinf(value))
        return sign | (sign_bit - (1U << f->mantissa_bits));
    int exponent = exponent_of(f, fabs(value));
    unsigned significand = (unsigned)ldexp(fabs(value), f->mantissa_bits - exponent);
    return sign | (((unsigned)(exponent + bias_of(f) - 1) << f->mantissa_bits) + significand);
}

static double decode_small(FormatId format, unsigned code)
{
    const Format *f = &formats[format];
    if (format == FMT_E8M0)
        return code == 0xFF ? NAN : ldexp(1, (int)code - 127);
    unsigned sign_bit = 1U << (f->bits - 1), one = 1U << f->mantissa_bits;
    unsigned mantissa = code & (one - 1);
    int field = (int)((code & (sign_bit - 1)) >> f->mantissa_bits);
    double magnitude = ldexp(field ? one + mantissa : mantissa,
                             (field ? field : 1) - bias_of(f) - f->mantissa_bits);
    if (magnitude > f->largest)
        magnitude = mantissa || f->saturates ? NAN : INFINITY;
    return code & sign_bit ? -magnitude : magnitude;
}

/* Arrays may be unaligned, and the host is little-endian. */
static uint64_t load_bits(int bits, const void *data, int64_t i)
{
    if (bits == 4)
        return (((const uint8_t *)data)[i / 2] >> (i % 2 * 4)) & 0xF;
    uint64_t code = 0;
    memcpy(&code, (const char *)data + i * (bits / 8), (size_t)bits / 8);
    return code;
}

static void store_bits(int bits, void *data, int64_t i, uint64_t code)
{
    if (bits == 4) {
        uint8_t *byte = (uint8_t *)data + i / 2;
        *byte = (uint8_t)(i % 2 ? (*byte & 0x0F) | code << 4 : (*byte & 0xF0) | code);
    } else {
        memcpy((char *)data + i * (bits / 8), &code, (size_t)bits / 8);
    }
}

typedef union Bits {
    uint64_t code;
    float single;
    double full;
} Bits;

double format_load(FormatId format, const void *data, int64_t i)
{
    if (formats[format].integer)
        return (double)format_load_integer(format, data, i);
    Bits bits = {.code = load_bits(formats[format].bits, data, i)};
    if (format == FMT_F64)
        return bits.full;
    return format == FMT_F32 ? bits.single : decode_small(format, (unsigned)bits.code);
}

void format_store(FormatId format, void *data, int64_t i, double value)
{
    Bits bits = {0};
    if (format == FMT_BOOL)
        bits.code = value != 0;
    else if (formats[format].integer)
        bits.code = (uint64_t)truncate_to(&formats[format], value);
    else if (format == FMT_F64)
        bits.full = value;
    else if (format == FMT_F32)
        bits.single = (float)value;
    else
        bits.code = encode_small(format, value);
    store_bits(formats[format].bits, data, i, bits.code);
}

int64_t format_load_integer(FormatId format, const void *data, int64_t i)
{
    if (!formats[format].integer)
        return truncate_to(&formats[FMT_I64], format_load(format, data, i));
    return format_wrap(format, (int64_t)load_bits(formats[format].bits, data, i));
}

void format_store_integer(FormatId format, void *data, int64_t i, int64_t value)
{
    if (formats[format].integer)
        store_bits(formats[format].bits, data, i, (uint64_t)format_wrap(format, value));
    else
        format_store(format, data, i, (double)value);
}

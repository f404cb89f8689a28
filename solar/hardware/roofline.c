/* Prices a cost. A contraction may run on its own format's unit or on any wider one, and takes the
 * fastest of them. All is rational until a time is handed out as a double. */
#include "solar/hardware/roofline.h"

#include <math.h>
#include <string.h>

#include "solar/hardware/attainable.h"

/* 1 / (a * b * c) */
static mpq_ptr inverse_product(Arena *arena, double a, double b, double c)
{
    INVARIANT(a > 0 && b > 0 && c > 0);
    mpq_ptr product = arena_mpq(arena), factor = arena_mpq(arena);
    mpq_set_d(product, a);
    mpq_set_d(factor, b);
    mpq_mul(product, product, factor);
    mpq_set_d(factor, c);
    mpq_mul(product, product, factor);
    mpq_inv(product, product);
    return product;
}

Roof *roof_new(Arena *arena, const Hardware *hardware, double clock_mhz, Precision precision)
{
    INVARIANT(hardware->per_clock[UNIT_FP32] > 0);
    Roof *roof = ARENA_NEW(arena, Roof);
    roof->hardware = hardware;
    roof->clock_mhz = clock_mhz > 0 ? clock_mhz : hardware->clock_mhz;
    roof->precision = precision;
    for (MathUnit unit = 0; unit < UNIT_COUNT; unit++)
        if (hardware->per_clock[unit] > 0)
            roof->ms_per_flop[unit] = inverse_product(arena, hardware->per_clock[unit],
                                                      1e3 * (double)hardware->sms, roof->clock_mhz);
    roof->ms_per_byte = inverse_product(arena, hardware->dram_gb_per_s, 1e6, 1);
    return roof;
}

double roof_peak(const Roof *roof, MathUnit unit)
{
    return roof->hardware->per_clock[unit] * (double)roof->hardware->sms * roof->clock_mhz * 1e6;
}

static MathUnit own_unit(FormatId format, Precision precision)
{
    if (format == FMT_F64)
        return UNIT_FP64_MATRIX;
    if (format == FMT_F16 || format == FMT_BF16)
        return format == FMT_F16 ? UNIT_FP16 : UNIT_BF16;
    if (formats[format].bits < 8)
        return UNIT_FP4;
    if (formats[format].bits == 8)
        return formats[format].integer ? UNIT_INT8 : UNIT_FP8;
    return precision == PRECISION_STRICT ? UNIT_FP32
           : precision == PRECISION_TF32 ? UNIT_TF32
                                         : UNIT_FP16;
}

MathUnit roof_unit(const Roof *roof, FormatId format, Precision precision)
{
    static const MathUnit wider[UNIT_COUNT] = {
        [UNIT_FP4] = UNIT_FP8,          [UNIT_FP8] = UNIT_FP16,         [UNIT_INT8] = UNIT_FP16,
        [UNIT_FP16] = UNIT_BF16,        [UNIT_BF16] = UNIT_TF32,        [UNIT_TF32] = UNIT_FP32,
        [UNIT_FP32] = UNIT_FP64_MATRIX, [UNIT_FP64_MATRIX] = UNIT_FP64, [UNIT_FP64] = UNIT_COUNT,
    };
    const double *rate = roof->hardware->per_clock;
    MathUnit first = own_unit(format, precision);
    if (first == UNIT_BF16 && rate[UNIT_BF16] == 0)
        first = UNIT_FP16;
    MathUnit best = first;
    for (MathUnit unit = first; unit != UNIT_COUNT; unit = wider[unit])
        if (rate[unit] > rate[best])
            best = unit;
    /* Without any fp64 rate nothing is wider, and too high a rate is the safe side. */
    return rate[best] > 0 ? best : UNIT_FP32;
}

/* Of a rational that is not negative. mpq_get_d truncates. */
static double nearest_double(mpq_srcptr q)
{
    if (mpz_sizeinbase(mpq_numref(q), 2) <= 53 && mpz_sizeinbase(mpq_denref(q), 2) <= 53)
        return mpz_get_d(mpq_numref(q)) / mpz_get_d(mpq_denref(q));
    double below = mpq_get_d(q), above = nextafter(below, INFINITY);
    if (isinf(above))
        return below;
    mpq_t middle, step;
    mpq_inits(middle, step, NULL);
    mpq_set_d(middle, below);
    mpq_set_d(step, (above - below) / 2);
    mpq_add(middle, middle, step);
    bool up = mpq_cmp(q, middle) > 0;
    mpq_clears(middle, step, NULL);
    return up ? above : below;
}

static void price_work(mpq_ptr ms, const Roof *roof, const Work *work, Precision precision)
{
    mpq_t part;
    mpq_init(part);
    for (FormatId format = 0; format < FMT_COUNT; format++) {
        if (!work->by_format[format])
            continue;
        mpq_set_z(part, work->by_format[format]);
        mpq_mul(part, part, roof->ms_per_flop[roof_unit(roof, format, precision)]);
        mpq_add(ms, ms, part);
    }
    mpq_clear(part);
}

static void price_bytes(mpq_ptr ms, const Roof *roof, const Cost *cost)
{
    mpz_ptr bytes = mpq_numref(ms);
    mpz_set(bytes, cost->written);
    if (roof->writes_stay_in_l2)
        mpz_sub_ui(bytes, bytes, (unsigned long)roof->hardware->l2_bytes);
    if (mpz_sgn(bytes) < 0)
        mpz_set_ui(bytes, 0);
    mpz_add(bytes, bytes, cost->read);
    mpq_mul(ms, ms, roof->ms_per_byte);
}

Bound roof_bound(Arena *arena, const Roof *roof, const Cost *cost)
{
    Bound bound = {.compute = arena_mpq(arena), .memory = arena_mpq(arena)};
    bound.precision = roof->precision != PRECISION_UNSET ? roof->precision : cost->precision;
    if (bound.precision == PRECISION_UNSET)
        bound.precision = PRECISION_DEFAULT;
    price_work(bound.compute, roof, &cost->work, bound.precision);
    price_bytes(bound.memory, roof, cost);
    bound.compute_bound = mpq_cmp(bound.compute, bound.memory) > 0;
    bound.sol = bound.compute_bound ? bound.compute : bound.memory;
    bound.compute_ms = nearest_double(bound.compute);
    bound.memory_ms = nearest_double(bound.memory);
    bound.sol_ms = fmax(bound.compute_ms, bound.memory_ms);
    bound.attainable_ms = attainable_ms(roof, cost, &bound);
    bound.below_launch = bound.sol_ms < roof_launch_ms(roof);
    return bound;
}

double roof_alone_ms(const Roof *roof, const OpCost *op, Precision precision)
{
    double compute = 0;
    for (FormatId format = 0; format < FMT_COUNT; format++)
        if (op->work.by_format[format])
            compute += mpz_get_d(op->work.by_format[format]) /
                       roof_peak(roof, roof_unit(roof, format, precision));
    return fmax(1e3 * compute, 1e-6 * mpz_get_d(op->unfused) / roof->hardware->dram_gb_per_s);
}

bool precision_parse(const char *text, Precision *precision, Diag *diag)
{
    for (Precision p = PRECISION_DEFAULT; p <= PRECISION_STRICT; p++) {
        if (strcmp(text, precision_names[p]) == 0) {
            *precision = p;
            return true;
        }
    }
    return diag_fail(diag, NOWHERE, "unknown precision '%s'; give default, tf32 or strict", text);
}

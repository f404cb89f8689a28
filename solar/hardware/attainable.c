/* A kernel's traffic, its products and its other arithmetic overlap, so the longest of them sets
 * its time. Each is read off what the device was measured to do at that size, launch included, or
 * else taken as a share of the peak. Steps that must wait for one another add their latency. */
#include "solar/hardware/attainable.h"

#include <math.h>
#include <string.h>

/* What an H100 or an H200 attains. It stands in where a spec says nothing. */
static const double usual_launch_us = 0.64, usual_dram_share = 0.9, usual_compute_share = 0.8;
static const double usual_load_us = 0.7;
static const Attained usual_latencies = {.gather_us = 0.3, .reduction_us = 0.15, .exchange_us = 1};
/* Reading also pushes the flush's dirty lines out of L2: this share of what is read beyond what is
 * written, and at most this share of L2. */
static const double usual_write_back = 0.37, most_write_back = 0.5;

/* A cost does not say which reductions wait for which, and long chains of them are rare. */
enum { LONGEST_CHAIN = 4 };
/* The registers of an SM. */
static const double longest_row_bytes = 256 << 10;

static double known_or(double figure, double usual)
{
    return figure > 0 ? figure : usual;
}

static bool is_gpu(const Hardware *hardware)
{
    return hardware->per_clock[UNIT_FP16] > 0;
}

static double launch_us(const Roof *roof)
{
    return known_or(roof->hardware->attained.launch_us, usual_launch_us);
}

double roof_launch_ms(const Roof *roof)
{
    return 1e-3 * launch_us(roof);
}

double curve_us(const Curve *curve, double amount)
{
    const Reading *r = curve->readings, *last = r + curve->count - 1;
    if (amount >= last->amount)
        return last->us * amount / last->amount;
    if (amount <= r->amount)
        return r->us;
    while (r[1].amount < amount)
        r++;
    return r->us + (r[1].us - r->us) * (amount - r->amount) / (r[1].amount - r->amount);
}

double curve_best_rate(const Curve *curve)
{
    double best = 0;
    for (int i = 0; i < curve->count; i++)
        best = fmax(best, 1e6 * curve->readings[i].amount / curve->readings[i].us);
    return best;
}

/* By which arithmetic takes longer at the roof's clock than it did when it was measured. */
static double slowdown(const Roof *roof)
{
    return known_or(roof->hardware->attained.clock_mhz, roof->clock_mhz) / roof->clock_mhz;
}

static double unmeasured_traffic_us(const Roof *roof, double read, double written, double bound_us)
{
    const Hardware *hardware = roof->hardware;
    double pushed = fmin(usual_write_back * fmax(read - written, 0),
                         most_write_back * (double)hardware->l2_bytes);
    bool gpu = is_gpu(hardware);
    if (gpu && !roof->writes_stay_in_l2)
        bound_us += pushed / hardware->dram_gb_per_s / 1e3;
    return launch_us(roof) + (gpu && read > 0 ? usual_load_us : 0) +
           bound_us / known_or(hardware->attained.dram_share, usual_dram_share);
}

/* Any mix of reads and writes lies between a copy and pure reading or pure writing. */
static double traffic_us(const Roof *roof, const Cost *cost, const Bound *bound)
{
    const Attained *attained = &roof->hardware->attained;
    double read = mpz_get_d(cost->read), written = mpz_get_d(cost->written);
    double bytes = read + written;
    const Curve *copy = &attained->flows[FLOW_COPY];
    const Curve *pure = &attained->flows[read > written ? FLOW_READ : FLOW_WRITE];
    if (!copy->count || bytes == 0)
        return unmeasured_traffic_us(roof, read, written, 1e3 * bound->memory_ms);
    double purity = pure->count ? fabs(read - written) / bytes : 0;
    return (1 - purity) * curve_us(copy, bytes) + (purity ? purity * curve_us(pure, bytes) : 0);
}

static double products_us(const Roof *roof, const Work *work, Precision precision)
{
    const Attained *attained = &roof->hardware->attained;
    double flops[UNIT_COUNT] = {0}, us = launch_us(roof);
    for (FormatId format = 0; format < FMT_COUNT; format++)
        if (work->by_format[format])
            flops[roof_unit(roof, format, precision)] += mpz_get_d(work->by_format[format]);
    for (MathUnit unit = 0; unit < UNIT_COUNT; unit++) {
        const Curve *curve = &attained->products[unit];
        if (flops[unit] == 0)
            continue;
        if (curve->count)
            us += fmax(curve_us(curve, flops[unit]) - launch_us(roof), 0) * slowdown(roof);
        else
            us += 1e6 * flops[unit] / roof_peak(roof, unit) /
                  known_or(attained->compute_share, usual_compute_share);
    }
    return us;
}

static double arithmetic_us(const Roof *roof, const Work *work)
{
    const Attained *attained = &roof->hardware->attained;
    MathUnit sfu = roof->hardware->per_clock[UNIT_SFU] > 0 ? UNIT_SFU : UNIT_FP32;
    double vector_per_s =
        known_or(1e12 * attained->vector_tflops / slowdown(roof), roof_peak(roof, UNIT_FP32));
    double special_per_s =
        known_or(1e12 * attained->special_tops / slowdown(roof), roof_peak(roof, sfu));
    double vector = mpz_get_d(work->vector) + mpz_get_d(work->nominal);
    return launch_us(roof) +
           1e6 * fmax(vector / vector_per_s, mpz_get_d(work->special) / special_per_s);
}

/* An integer input is taken for an index, which must arrive before what it picks can be loaded.
 * Reductions are taken to run along the inputs' last axes. */
static double latency_us(const Hardware *hardware, const Cost *cost)
{
    bool measured =
        hardware->attained.flows[FLOW_COPY].count || hardware->attained.reduction_us > 0;
    const Attained *attained =
        measured || !is_gpu(hardware) ? &hardware->attained : &usual_latencies;
    bool gathers = false, long_rows = false;
    for (int i = 0; i < cost->ntensors; i++) {
        const TensorCost *tensor = &cost->tensors[i];
        const Format *format = &formats[tensor->format];
        if (mpz_sgn(tensor->read) == 0)
            continue;
        double row = tensor->rank ? (double)tensor->shape[tensor->rank - 1] : 1;
        gathers |= format->integer && format->bits >= 32;
        long_rows |= row * format->bits / 8 > longest_row_bytes;
    }
    int chain = 0;
    for (int i = 0; i < cost->nops && chain < LONGEST_CHAIN; i++)
        chain += strcmp(cost->ops[i].kind, "reduction") == 0;
    return gathers * attained->gather_us + chain * attained->reduction_us +
           (chain && long_rows ? attained->exchange_us : 0);
}

double attainable_ms(const Roof *roof, const Cost *cost, const Bound *bound)
{
    double moving = traffic_us(roof, cost, bound) + latency_us(roof->hardware, cost);
    double working =
        fmax(products_us(roof, &cost->work, bound->precision), arithmetic_us(roof, &cost->work));
    return fmax(1e-3 * fmax(moving, working), roof_launch_ms(roof) + bound->sol_ms);
}

/* A kernel's traffic, its products and its other arithmetic overlap, so the longest of them sets
 * its time. Each is read off what the device was measured to do at that size, launch included, or
 * else taken as a share of the peak. Steps that must wait for one another add their latency. */
#include "solar/hardware/attainable.h"

#include <math.h>
#include <string.h>

/* What an H200 attains. It stands in where a spec says nothing. */
static const double usual_launch_us = 0.64, usual_dram_share = 0.9, usual_compute_share = 0.8;

/* A cost does not say which reductions wait for which, and long chains of them are rare. */
enum { LONGEST_CHAIN = 4 };

static double known_or(double figure, double usual)
{
    return figure > 0 ? figure : usual;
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

/* Any mix of reads and writes lies between a copy and pure reading or pure writing. */
static double traffic_us(const Roof *roof, const Cost *cost, const Bound *bound)
{
    const Attained *attained = &roof->hardware->attained;
    double read = mpz_get_d(cost->read), written = mpz_get_d(cost->written);
    double bytes = read + written;
    const Curve *copy = &attained->flows[FLOW_COPY];
    const Curve *pure = &attained->flows[read > written ? FLOW_READ : FLOW_WRITE];
    if (!copy->count || bytes == 0)
        return launch_us(roof) +
               1e3 * bound->memory_ms / known_or(attained->dram_share, usual_dram_share);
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
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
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
    Unit sfu = roof->hardware->per_clock[UNIT_SFU] > 0 ? UNIT_SFU : UNIT_FP32;
    double vector_per_s =
        known_or(1e12 * attained->vector_tflops / slowdown(roof), roof_peak(roof, UNIT_FP32));
    double special_per_s =
        known_or(1e12 * attained->special_tops / slowdown(roof), roof_peak(roof, sfu));
    double vector = mpz_get_d(work->vector) + mpz_get_d(work->nominal);
    return launch_us(roof) +
           1e6 * fmax(vector / vector_per_s, mpz_get_d(work->special) / special_per_s);
}

/* An integer input is taken for an index, which must arrive before what it picks can be loaded. */
static double latency_us(const Attained *attained, const Cost *cost)
{
    bool gathers = false;
    for (int i = 0; i < cost->ntensors; i++) {
        const TensorCost *tensor = &cost->tensors[i];
        const Format *format = &formats[tensor->format];
        gathers |= format->integer && format->bits >= 32 && mpz_sgn(tensor->read) > 0;
    }
    int chain = 0;
    for (int i = 0; i < cost->nops && chain < LONGEST_CHAIN; i++)
        chain += strcmp(cost->ops[i].kind, "reduction") == 0;
    return gathers * attained->gather_us + chain * attained->reduction_us;
}

double attainable_ms(const Roof *roof, const Cost *cost, const Bound *bound)
{
    double moving = traffic_us(roof, cost, bound) + latency_us(&roof->hardware->attained, cost);
    double working =
        fmax(products_us(roof, &cost->work, bound->precision), arithmetic_us(roof, &cost->work));
    return fmax(1e-3 * fmax(moving, working), roof_launch_ms(roof) + bound->sol_ms);
}

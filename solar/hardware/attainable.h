/* The time that a well-tuned kernel can be expected to take: an estimate, never a bound. */
#pragma once

#include "solar/hardware/roofline.h"

/* Linear between readings, level before the first, and at the last one's rate after it. The curve
 * is not empty. */
double curve_us(const Curve *curve, double amount);
/* In amounts a second; 0 for an empty curve. */
double curve_best_rate(const Curve *curve);

/* The bound has its times and its precision already. */
double attainable_ms(const Roof *roof, const Cost *cost, const Bound *bound);

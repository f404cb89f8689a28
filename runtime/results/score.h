/* Statistics and the SOL score. */
#pragma once

/* Of one or more values; the mean of the middle two for an even count. */
double median(const double *values, int count);
/* 0.5 at the baseline's time and 1 at the bound, or below it. All three are in one unit. */
double sol_score(double time, double baseline, double bound);

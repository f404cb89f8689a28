/* S = 1 / (1 + (T_k - T_SOL) / (T_b - T_SOL)). */
#include "runtime/results/score.h"

#include <math.h>
#include <stdlib.h>

#include "einsum/support/arena.h"

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double median(const double *values, int count)
{
    INVARIANT(count > 0);
    Arena *arena = arena_new();
    double *sorted = arena_copy(arena, values, (size_t)count, sizeof *values);
    qsort(sorted, (size_t)count, sizeof *sorted, by_value);
    double middle = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    arena_free(arena);
    return middle;
}

/* The number of samples below the median is binomial with p = 1/2. */
bool median_interval(double *samples, int count, double confidence, double *low, double *high)
{
    int rank = -1;
    double log_term = -count * log(2), tail = exp(log_term);
    while (2 * tail <= 1 - confidence && rank + 1 < count / 2) {
        rank++;
        log_term += log((double)(count - rank) / (rank + 1));
        tail += exp(log_term);
    }
    if (rank < 0)
        return false;
    qsort(samples, (size_t)count, sizeof *samples, by_value);
    *low = samples[rank];
    *high = samples[count - 1 - rank];
    return true;
}

double sol_score(double time, double baseline, double bound)
{
    if (time <= bound)
        return 1;
    return baseline <= bound ? 0 : 1 / (1 + (time - bound) / (baseline - bound));
}

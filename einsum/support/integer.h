/* Integer arithmetic that is wide enough for a product of two sizes. */
#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

__extension__ typedef __int128 Wide;

/* Closed, and empty if lo > hi. */
typedef struct WideRange {
    Wide lo, hi;
} WideRange;

/* The divisor is positive. */
static inline Wide floor_div(Wide a, Wide b)
{
    if (b == 1)
        return a;
    Wide quotient = a == (int64_t)a && b == (int64_t)b ? (int64_t)a / (int64_t)b : a / b;
    return quotient - (quotient * b > a);
}

/* Neither is negative. */
static inline int64_t integer_gcd(int64_t a, int64_t b)
{
    return b == 0 ? a : b == 1 ? 1 : integer_gcd(b, a % b);
}

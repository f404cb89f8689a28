/* One exponential for each element, by a polynomial without branches, in fixed-length inner loops
 * that the compiler turns into vector code. Threads share a large batch. */
#include <stdint.h>
#include <string.h>

enum { LANES = 32 };

/* exp(x) for x <= 0, within 2e-5 of it, as 2^k times a series in the remainder. Below -87 it gives
 * exp(-87). */
static inline float exponential(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits = bits < 0xC2AE0000 ? bits : 0xC2AE0000; /* The bits of -87. */
    memcpy(&x, &bits, sizeof x);
    int32_t k = (int32_t)(x * 1.44269504F - 0.5F);
    float r = x - (float)k * 0.69314718F, power;
    bits = (uint32_t)(k + 127) << 23;
    memcpy(&power, &bits, sizeof power);
    return power * (1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120))))));
}

static float largest(const float *x, int64_t count)
{
    float top = x[0];
#pragma omp simd reduction(max : top)
    for (int64_t n = 0; n < count; n++)
        top = x[n] > top ? x[n] : top;
    return top;
}

static void softmax(const float *restrict x, float *restrict y, int64_t count)
{
    float top = largest(x, count), partial[LANES] = {0}, sum = 0;
    int64_t n = 0;
    for (; n + LANES <= count; n += LANES)
        for (int lane = 0; lane < LANES; lane++)
            partial[lane] += y[n + lane] = exponential(x[n + lane] - top);
    for (; n < count; n++)
        sum += y[n] = exponential(x[n] - top);
    for (int lane = 0; lane < LANES; lane++)
        sum += partial[lane];
    float scale = 1 / sum;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        y[i] *= scale;
}

void run(const float *X, float *Y, int64_t T, int64_t N)
{
#pragma omp parallel for if (T * N >= 1 << 18)
    for (int64_t t = 0; t < T; t++)
        softmax(X + t * N, Y + t * N, N);
}

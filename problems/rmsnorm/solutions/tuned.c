/* Independent partial sums and fixed-length inner loops, which the compiler turns into vector
 * code, and a thread for each share of a large batch. */
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { LANES = 32 };

static float from_bf16(uint16_t code)
{
    uint32_t bits = (uint32_t)code << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint16_t to_bf16(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static float sum_of_squares(const uint16_t *x, int64_t count)
{
    float partial[LANES] = {0}, total = 0;
    int64_t d = 0;
    for (; d + LANES <= count; d += LANES)
        for (int lane = 0; lane < LANES; lane++)
            partial[lane] += from_bf16(x[d + lane]) * from_bf16(x[d + lane]);
    for (; d < count; d++)
        total += from_bf16(x[d]) * from_bf16(x[d]);
    for (int lane = 0; lane < LANES; lane++)
        total += partial[lane];
    return total;
}

static void normalise(const uint16_t *restrict x, const uint16_t *restrict weight, float eps,
                      uint16_t *restrict out, int64_t count)
{
    float r = 1 / sqrtf(sum_of_squares(x, count) / (float)count + eps);
    int64_t d = 0;
    for (; d + LANES <= count; d += LANES)
        for (int lane = 0; lane < LANES; lane++)
            out[d + lane] = to_bf16(from_bf16(x[d + lane]) * r * from_bf16(weight[d + lane]));
    for (; d < count; d++)
        out[d] = to_bf16(from_bf16(x[d]) * r * from_bf16(weight[d]));
}

void run(const uint16_t *hidden_states, const uint16_t *weight, float eps, uint16_t *out,
         int64_t batch_size, int64_t hidden_size)
{
    if (batch_size * hidden_size < 1 << 20) {
        for (int64_t t = 0; t < batch_size; t++)
            normalise(hidden_states + t * hidden_size, weight, eps, out + t * hidden_size,
                      hidden_size);
        return;
    }
#pragma omp parallel for
    for (int64_t t = 0; t < batch_size; t++)
        normalise(hidden_states + t * hidden_size, weight, eps, out + t * hidden_size, hidden_size);
}

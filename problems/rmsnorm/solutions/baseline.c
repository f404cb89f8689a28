/* The plain loops: one running sum, so each addition waits for the one before. */
#include <math.h>
#include <stdint.h>
#include <string.h>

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

void run(const uint16_t *hidden_states, const uint16_t *weight, float eps, uint16_t *out,
         int64_t batch_size, int64_t hidden_size)
{
    for (int64_t t = 0; t < batch_size; t++) {
        const uint16_t *x = hidden_states + t * hidden_size;
        double squares = 0;
        for (int64_t d = 0; d < hidden_size; d++)
            squares += from_bf16(x[d]) * from_bf16(x[d]);
        double rms = sqrt(squares / (double)hidden_size + eps);
        for (int64_t d = 0; d < hidden_size; d++)
            out[t * hidden_size + d] =
                to_bf16((float)(from_bf16(x[d]) / rms) * from_bf16(weight[d]));
    }
}

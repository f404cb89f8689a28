/* Each element of A meets four rows of B at once, in vectors along K. A thread takes a panel of B
 * that stays in its cache while all of A passes by. */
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

enum { PANEL = 32 };

/* Up to four outputs of one row; count says how many rows of B are left. */
static void four_outputs(const uint16_t *a, const uint16_t *b, uint16_t *c, int64_t count,
                         int64_t K)
{
    const uint16_t *b1 = count > 1 ? b + K : b, *b2 = count > 2 ? b + 2 * K : b;
    const uint16_t *b3 = count > 3 ? b + 3 * K : b;
    float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
#pragma omp simd reduction(+ : s0, s1, s2, s3)
    for (int64_t k = 0; k < K; k++) {
        float x = from_bf16(a[k]);
        s0 += x * from_bf16(b[k]);
        s1 += x * from_bf16(b1[k]);
        s2 += x * from_bf16(b2[k]);
        s3 += x * from_bf16(b3[k]);
    }
    const float sums[] = {s0, s1, s2, s3};
    for (int i = 0; i < 4 && i < count; i++)
        c[i] = to_bf16(sums[i]);
}

void run(const uint16_t *A, const uint16_t *B, uint16_t *C, int64_t M, int64_t N, int64_t K)
{
#pragma omp parallel for if (M * N * K >= 1 << 22)
    for (int64_t panel = 0; panel < N; panel += PANEL)
        for (int64_t m = 0; m < M; m++)
            for (int64_t n = panel; n < panel + PANEL && n < N; n += 4)
                four_outputs(A + m * K, B + n * K, C + m * N + n, N - n, K);
}

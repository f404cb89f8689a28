/* A warp copies a stretch of one row, 16 bytes a lane where rows allow it, with all its loads in
 * flight before the first store. */
#include <stdint.h>

constexpr int WARPS = 4, LOADS = 4, STRETCH = 32 * LOADS;

template <typename Word>
__global__ void gather(const int64_t *__restrict__ id, const Word *__restrict__ E,
                       Word *__restrict__ Y, int64_t T, int64_t words, unsigned stretches)
{
    unsigned warp = blockIdx.x * WARPS + threadIdx.y;
    int64_t t = warp / stretches, first = (int64_t)(warp % stretches) * STRETCH + threadIdx.x;
    if (t >= T)
        return;
    const Word *from = E + id[t] * words;
    Word held[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        held[i] = first + 32 * i < words ? from[first + 32 * i] : Word{};
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        if (first + 32 * i < words)
            Y[t * words + first + 32 * i] = held[i];
}

template <typename Word>
static void launch(const int64_t *id, const void *E, void *Y, int64_t T, int64_t row_bytes)
{
    int64_t words = row_bytes / sizeof(Word), stretches = (words + STRETCH - 1) / STRETCH;
    gather<<<(T * stretches + WARPS - 1) / WARPS, dim3(32, WARPS)>>>(id, (const Word *)E, (Word *)Y,
                                                                     T, words, stretches);
}

extern "C" void run(const int64_t *id, const uint16_t *E, uint16_t *Y, int64_t T, int64_t V,
                    int64_t D)
{
    (D % 8 == 0 ? launch<uint4> : launch<uint16_t>)(id, E, Y, T, 2 * D);
}

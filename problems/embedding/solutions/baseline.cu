/* A thread for each element. */
#include <stdint.h>

__global__ void gather(const int64_t *id, const uint16_t *E, uint16_t *Y, int64_t T, int64_t D)
{
    int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < T * D)
        Y[i] = E[id[i / D] * D + i % D];
}

extern "C" void run(const int64_t *id, const uint16_t *E, uint16_t *Y, int64_t T, int64_t V,
                    int64_t D)
{
    gather<<<(T * D + 255) / 256, 256>>>(id, E, Y, T, D);
}

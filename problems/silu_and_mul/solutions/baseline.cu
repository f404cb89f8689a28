/* A thread for each element. */
#include <cuda_bf16.h>
#include <stdint.h>

__global__ void silu_and_mul(const __nv_bfloat16 *X, __nv_bfloat16 *Y, int64_t T, int64_t F)
{
    int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= T * F)
        return;
    const __nv_bfloat16 *row = X + i / F * 2 * F;
    float gate = row[i % F], up = row[F + i % F];
    Y[i] = gate / (1 + expf(-gate)) * up;
}

extern "C" void run(const __nv_bfloat16 *X, __nv_bfloat16 *Y, int64_t T, int64_t F)
{
    silu_and_mul<<<(T * F + 255) / 256, 256>>>(X, Y, T, F);
}

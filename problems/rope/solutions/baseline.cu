/* A thread for each pair of elements. */
#include <cuda_bf16.h>
#include <stdint.h>

__global__ void rope(const __nv_bfloat16 *X, const int32_t *position, const float *Cos,
                     const float *Sin, __nv_bfloat16 *Y, int64_t T, int64_t H, int64_t half)
{
    int64_t pair = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (pair >= T * H * half)
        return;
    int64_t head = pair / half, i = pair % half, at = head * 2 * half + i;
    int64_t angle = position[head / H] * half + i;
    float low = X[at], high = X[at + half];
    Y[at] = low * Cos[angle] - high * Sin[angle];
    Y[at + half] = high * Cos[angle] + low * Sin[angle];
}

extern "C" void run(const __nv_bfloat16 *X, const int32_t *position, const float *Cos,
                    const float *Sin, __nv_bfloat16 *Y, int64_t T, int64_t H, int64_t D, int64_t P)
{
    rope<<<(T * H * D / 2 + 255) / 256, 256>>>(X, position, Cos, Sin, Y, T, H, D / 2);
}

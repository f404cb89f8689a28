/* A block for each row, one element at a time, and the row read twice. */
#include <cuda_bf16.h>
#include <stdint.h>

constexpr int THREADS = 256;

__global__ void rmsnorm(const __nv_bfloat16 *x, const __nv_bfloat16 *weight, float eps,
                        __nv_bfloat16 *out, int64_t width)
{
    __shared__ float partial[THREADS];
    int64_t row = blockIdx.x * width;
    float squares = 0;
    for (int64_t d = threadIdx.x; d < width; d += THREADS) {
        float value = __bfloat162float(x[row + d]);
        squares += value * value;
    }
    partial[threadIdx.x] = squares;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    float r = rsqrtf(partial[0] / width + eps);
    for (int64_t d = threadIdx.x; d < width; d += THREADS)
        out[row + d] =
            __float2bfloat16(__bfloat162float(x[row + d]) * r * __bfloat162float(weight[d]));
}

extern "C" void run(const __nv_bfloat16 *hidden_states, const __nv_bfloat16 *weight, float eps,
                    __nv_bfloat16 *out, int64_t batch_size, int64_t hidden_size)
{
    rmsnorm<<<batch_size, THREADS>>>(hidden_states, weight, eps, out, hidden_size);
}

/* Moves 16 bytes at a time where rows allow it, takes the row from the grid so that no thread
 * divides, and uses the hardware's exponential and reciprocal. */
#include <cuda_bf16.h>
#include <stdint.h>

constexpr int THREADS = 256;

template <int N> struct alignas(2 * N) Pack {
    __nv_bfloat16 item[N];
};

template <int N>
__global__ void silu_and_mul(const Pack<N> *__restrict__ X, Pack<N> *__restrict__ Y, int64_t T,
                             int64_t packs)
{
    int64_t f = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    for (int64_t t = blockIdx.y; t < T && f < packs; t += gridDim.y) {
        Pack<N> gate = X[2 * t * packs + f], up = X[(2 * t + 1) * packs + f], result;
#pragma unroll
        for (int i = 0; i < N; i++) {
            float x = gate.item[i];
            result.item[i] = __fdividef(x, 1 + __expf(-x)) * (float)up.item[i];
        }
        Y[t * packs + f] = result;
    }
}

template <int N> static void launch(const void *X, void *Y, int64_t T, int64_t F)
{
    dim3 grid((F / N + THREADS - 1) / THREADS, T < 65535 ? T : 65535);
    silu_and_mul<N><<<grid, THREADS>>>((const Pack<N> *)X, (Pack<N> *)Y, T, F / N);
}

extern "C" void run(const __nv_bfloat16 *X, __nv_bfloat16 *Y, int64_t T, int64_t F)
{
    (F % 8 == 0 ? launch<8> : launch<1>)(X, Y, T, F);
}

/* A block for each token, so its heads find the angles in L1. A thread rotates 8 pairs at once
 * where heads allow it. */
#include <cuda_bf16.h>
#include <stdint.h>

template <typename T, int N> struct alignas(N == 1 ? sizeof(T) : 16) Pack {
    T item[N];
};

template <int N>
__global__ void rope(const Pack<__nv_bfloat16, N> *__restrict__ X,
                     const int32_t *__restrict__ position, const Pack<float, N> *__restrict__ Cos,
                     const Pack<float, N> *__restrict__ Sin, Pack<__nv_bfloat16, N> *__restrict__ Y,
                     unsigned heads, unsigned half)
{
    int64_t angles = (int64_t)position[blockIdx.x] * half;
    for (unsigned task = threadIdx.x; task < heads * half; task += blockDim.x) {
        unsigned i = task % half;
        int64_t at = ((int64_t)blockIdx.x * heads + task / half) * 2 * half + i;
        Pack<__nv_bfloat16, N> low = X[at], high = X[at + half];
        Pack<float, N> c = Cos[angles + i], s = Sin[angles + i];
#pragma unroll
        for (int j = 0; j < N; j++) {
            float a = low.item[j], b = high.item[j];
            low.item[j] = a * c.item[j] - b * s.item[j];
            high.item[j] = b * c.item[j] + a * s.item[j];
        }
        Y[at] = low;
        Y[at + half] = high;
    }
}

template <int N>
static void launch(const void *X, const int32_t *position, const void *Cos, const void *Sin,
                   void *Y, int64_t T, int64_t H, int64_t D)
{
    using Values = Pack<__nv_bfloat16, N>;
    using Angles = Pack<float, N>;
    int64_t half = D / 2 / N, threads = H * half < 256 ? H * half : 256;
    rope<N><<<T, threads>>>((const Values *)X, position, (const Angles *)Cos, (const Angles *)Sin,
                            (Values *)Y, H, half);
}

extern "C" void run(const __nv_bfloat16 *X, const int32_t *position, const float *Cos,
                    const float *Sin, __nv_bfloat16 *Y, int64_t T, int64_t H, int64_t D, int64_t P)
{
    (D % 16 == 0 ? launch<8> : launch<1>)(X, position, Cos, Sin, Y, T, H, D);
}

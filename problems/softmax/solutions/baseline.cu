/* A block for each row, and three passes over it: the maximum, the sum, the quotients. */
#include <math.h>
#include <stdint.h>

constexpr int THREADS = 256;

template <bool MAX> __device__ float reduce(float value)
{
    __shared__ float partial[THREADS];
    partial[threadIdx.x] = value;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) {
            float a = partial[threadIdx.x], b = partial[threadIdx.x + half];
            partial[threadIdx.x] = MAX ? fmaxf(a, b) : a + b;
        }
        __syncthreads();
    }
    return partial[0];
}

__global__ void softmax(const float *X, float *Y, int64_t N)
{
    const float *x = X + blockIdx.x * N;
    float top = -INFINITY, sum = 0;
    for (int64_t n = threadIdx.x; n < N; n += THREADS)
        top = fmaxf(top, x[n]);
    top = reduce<true>(top);
    for (int64_t n = threadIdx.x; n < N; n += THREADS)
        sum += expf(x[n] - top);
    sum = reduce<false>(sum);
    for (int64_t n = threadIdx.x; n < N; n += THREADS)
        Y[blockIdx.x * N + n] = expf(x[n] - top) / sum;
}

extern "C" void run(const float *X, float *Y, int64_t T, int64_t N)
{
    softmax<<<T, THREADS>>>(X, Y, N);
}

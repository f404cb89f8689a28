/* A row of up to 32768 stays in a block's registers and is read once. A longer one is read twice:
 * for a running maximum and sum together, then backwards, while its end is still in L2. */
#include <float.h>
#include <stdint.h>

/* A sum of exponentials, each taken relative to top. */
struct Mass {
    float top, sum;
};

__device__ Mass merge(Mass a, Mass b)
{
    float top = fmaxf(a.top, b.top);
    return {top, a.sum * __expf(a.top - top) + b.sum * __expf(b.top - top)};
}

__device__ Mass warp_mass(Mass mass)
{
    for (int step = 16; step > 0; step /= 2)
        mass = merge(mass,
                     {__shfl_xor_sync(~0u, mass.top, step), __shfl_xor_sync(~0u, mass.sum, step)});
    return mass;
}

__device__ Mass block_mass(Mass mass)
{
    __shared__ Mass partial[32];
    mass = warp_mass(mass);
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = mass;
    __syncthreads();
    unsigned warp = threadIdx.x % 32;
    return warp_mass(warp < blockDim.x / 32 ? partial[warp] : Mass{-FLT_MAX, 0});
}

/* A thread's share of the COUNT * blockDim.x elements from x on, of which the first n exist. */
template <int COUNT> struct Share {
    float value[COUNT];

    __device__ Share(const float *x, int n)
    {
#pragma unroll
        for (int i = 0, at = threadIdx.x; i < COUNT; i++, at += blockDim.x)
            value[i] = at < n ? x[at] : -INFINITY;
    }

    /* Replaces the values by their exponentials. */
    __device__ Mass exponentiate()
    {
        Mass mass = {-FLT_MAX, 0};
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            mass.top = fmaxf(mass.top, value[i]);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            mass.sum += value[i] = __expf(value[i] - mass.top);
        return mass;
    }

    __device__ void store(float *y, int n, Mass own, Mass row)
    {
        float scale = __expf(own.top - row.top) / row.sum;
#pragma unroll
        for (int i = 0, at = threadIdx.x; i < COUNT; i++, at += blockDim.x)
            if (at < n)
                y[at] = value[i] * scale;
    }
};

template <int COUNT>
__global__ void __launch_bounds__(1024)
    short_rows(const float *__restrict__ X, float *__restrict__ Y, int n)
{
    int64_t row = (int64_t)blockIdx.x * n;
    Share<COUNT> share(X + row, n);
    Mass own = share.exponentiate();
    share.store(Y + row, n, own, block_mass(own));
}

__global__ void __launch_bounds__(1024)
    long_rows(const float *__restrict__ X, float *__restrict__ Y, int64_t n)
{
    constexpr int64_t TILE = 16 * 1024;
    int64_t row = blockIdx.x * n, at = 0;
    Mass mass = {-FLT_MAX, 0};
    for (; at < n; at += TILE)
        mass = merge(mass, Share<16>(X + row + at, min(n - at, TILE)).exponentiate());
    mass = block_mass(mass);
    for (at -= TILE; at >= 0; at -= TILE) {
        Share<16> share(X + row + at, min(n - at, TILE));
        share.store(Y + row + at, min(n - at, TILE), share.exponentiate(), mass);
    }
}

extern "C" void run(const float *X, float *Y, int64_t T, int64_t N)
{
    if (N <= 16 * 1024)
        short_rows<16><<<T, (N + 511) / 512 * 32>>>(X, Y, N);
    else if (N <= 32 * 1024)
        short_rows<32><<<T, (N + 1023) / 1024 * 32>>>(X, Y, N);
    else
        long_rows<<<T, 1024>>>(X, Y, N);
}

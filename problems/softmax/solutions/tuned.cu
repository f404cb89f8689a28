/* A row stays in registers and is read once: in those of one block or, from Hopper on, of a cluster
 * of blocks, which also spreads a few rows over more SMs. A row too long for that is read twice:
 * for a running maximum and sum together, then backwards, while its end is still in L2. */
#include <cooperative_groups.h>
#include <float.h>
#include <stdint.h>

constexpr int MOST_PARTS = 16;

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
    float top = mass.top;
    for (int step = 16; step > 0; step /= 2)
        top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
    float sum = mass.sum * __expf(mass.top - top);
    for (int step = 16; step > 0; step /= 2)
        sum += __shfl_xor_sync(~0u, sum, step);
    return {top, sum};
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

/* Each block of a cluster takes a part of the row, and hands its mass to all the others. */
template <int COUNT>
__global__ void __launch_bounds__(1024)
    split_rows(const float *__restrict__ X, float *__restrict__ Y, int n)
{
#if __CUDA_ARCH__ >= 900
    __shared__ Mass parts[MOST_PARTS];
    auto cluster = cooperative_groups::this_cluster();
    unsigned part = cluster.block_rank(), count = cluster.num_blocks(), lane = threadIdx.x % 32;
    int first = part * COUNT * blockDim.x;
    int64_t at = (int64_t)(blockIdx.x / count) * n + first;
    cluster.barrier_arrive(); /* A block's shared memory exists only once it has started. */
    Share<COUNT> share(X + at, n - first);
    Mass own = share.exponentiate(), block = block_mass(own);
    cluster.barrier_wait();
    if (threadIdx.x < count)
        cluster.map_shared_rank(parts, threadIdx.x)[part] = block;
    cluster.sync();
    share.store(Y + at, n - first, own, warp_mass(lane < count ? parts[lane] : Mass{-FLT_MAX, 0}));
#endif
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

/* False if the GPU has no clusters of that size. */
template <int COUNT> static bool split(const float *X, float *Y, int64_t T, int N, int parts)
{
    static const cudaError_t allowed =
        cudaFuncSetAttribute(split_rows<COUNT>, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {(unsigned)parts, 1, 1};
    int warps = (N + 32 * COUNT * parts - 1) / (32 * COUNT * parts);
    cudaLaunchConfig_t config = {dim3(T * parts), dim3(32 * warps), 0, 0, &cluster, 1};
    if (allowed == cudaSuccess && !cudaLaunchKernelEx(&config, split_rows<COUNT>, X, Y, N))
        return true;
    cudaGetLastError();
    return false;
}

static bool try_clusters(const float *X, float *Y, int64_t T, int64_t N)
{
    static int has_clusters = -1;
    if (int device = 0; has_clusters < 0 && cudaGetDevice(&device) == cudaSuccess)
        cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, device);
    if (has_clusters <= 0 || N <= 16 * 1024 || N > MOST_PARTS * 32 * 1024)
        return false;
    if (T <= 8 && N <= MOST_PARTS * 8 * 1024)
        return split<8>(X, Y, T, N, MOST_PARTS);
    int parts = 2;
    while ((parts < 8 && N > parts * 8 * 1024) || N > parts * 32 * 1024)
        parts *= 2;
    return split<32>(X, Y, T, N, parts);
}

extern "C" void run(const float *X, float *Y, int64_t T, int64_t N)
{
    if (try_clusters(X, Y, T, N))
        return;
    if (N <= 4 * 1024 && T <= 128)
        short_rows<4><<<T, (N + 127) / 128 * 32>>>(X, Y, N);
    else if (N <= 16 * 1024)
        short_rows<16><<<T, (N + 511) / 512 * 32>>>(X, Y, N);
    else if (N <= 32 * 1024)
        short_rows<32><<<T, (N + 1023) / 1024 * 32>>>(X, Y, N);
    else
        long_rows<<<T, 1024>>>(X, Y, N);
}

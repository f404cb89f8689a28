/* A row stays in registers and is read once, 16 bytes at a time: in those of one block or, from
 * Hopper on, of a cluster of blocks. A few long rows are spread over more blocks still, which meet
 * in global memory. A row too long for all that is read twice. */
#include <cooperative_groups.h>
#include <float.h>
#include <stdint.h>

constexpr int CLUSTER_PARTS = 16, SPREAD_PARTS = 32, SPREAD_ROWS = 4;
constexpr int LINE = 32; /* Elements in 128 bytes. */

/* A sum of exponentials, each taken relative to top. */
struct Mass {
    float top, sum;
};

__device__ Mass no_mass()
{
    return {-FLT_MAX, 0};
}

/* Integers that are ordered like the floats; the mapping is its own inverse. */
__device__ int ordered(int bits)
{
    return bits ^ ((bits >> 31) & 0x7FFFFFFF);
}

__device__ Mass warp_mass(Mass mass)
{
#if __CUDA_ARCH__ >= 800
    float top = __int_as_float(ordered(__reduce_max_sync(~0u, ordered(__float_as_int(mass.top)))));
#else
    float top = mass.top;
    for (int step = 16; step > 0; step /= 2)
        top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
#endif
    float sum = mass.sum * __expf(mass.top - top);
    for (int step = 16; step > 0; step /= 2)
        sum += __shfl_xor_sync(~0u, sum, step);
    return {top, sum};
}

__device__ Mass block_mass(Mass mass)
{
    __shared__ Mass partial[32];
    unsigned lane = threadIdx.x % 32;
    mass = warp_mass(mass);
    if (lane == 0)
        partial[threadIdx.x / 32] = mass;
    __syncthreads();
    return warp_mass(lane < blockDim.x / 32 ? partial[lane] : no_mass());
}

/* A thread's share of one part of a row; a part is 4 * PACKS * blockDim.x elements. RAGGED rows
 * start anywhere, so their parts are counted from the start of a cache line, and what lies outside
 * the row is masked. */
template <int PACKS, bool RAGGED> struct Share {
    float value[4 * PACKS];
    int64_t origin; /* Of the thread's first pack. */
    int begin, end; /* The row, counted from there. */

    __device__ Share(const float *X, int64_t row, int n, int part)
    {
        int lead = RAGGED ? row * n % LINE : 0;
        begin = lead - 4 * (int)(part * PACKS * blockDim.x + threadIdx.x);
        end = begin + n;
        origin = row * n - begin;
#pragma unroll
        for (int p = 0; p < PACKS; p++) {
            int at = 4 * p * blockDim.x;
            float4 pack = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
            if (at < end && (!RAGGED || at + 4 > begin))
                pack = *reinterpret_cast<const float4 *>(X + origin + at);
            value[4 * p] = pack.x, value[4 * p + 1] = pack.y;
            value[4 * p + 2] = pack.z, value[4 * p + 3] = pack.w;
        }
#pragma unroll
        for (int i = 0; RAGGED && i < 4 * PACKS; i++)
            value[i] = holds(i / 4 * 4 * blockDim.x + i % 4) ? value[i] : -INFINITY;
    }

    __device__ bool holds(int at) const
    {
        return (unsigned)(at - begin) < (unsigned)(end - begin);
    }

    /* Replaces the values by their exponentials. */
    __device__ Mass exponentiate()
    {
        Mass mass = no_mass();
#pragma unroll
        for (int i = 0; i < 4 * PACKS; i++)
            mass.top = fmaxf(mass.top, value[i]);
#pragma unroll
        for (int i = 0; i < 4 * PACKS; i++)
            mass.sum += value[i] = __expf(value[i] - mass.top);
        return mass;
    }

    __device__ void store(float *Y, Mass own, Mass row) const
    {
        float scale = __fdividef(__expf(own.top - row.top), row.sum);
#pragma unroll
        for (int p = 0; p < PACKS; p++) {
            int at = 4 * p * blockDim.x;
            const float *v = value + 4 * p;
            if (RAGGED ? holds(at) && holds(at + 3) : at < end) {
                *reinterpret_cast<float4 *>(Y + origin + at) = {v[0] * scale, v[1] * scale,
                                                                v[2] * scale, v[3] * scale};
            } else if (RAGGED) {
#pragma unroll
                for (int i = 0; i < 4; i++)
                    if (holds(at + i))
                        Y[origin + at + i] = v[i] * scale;
            }
        }
    }
};

template <int PACKS, bool RAGGED>
__global__ void __launch_bounds__(1024)
    short_rows(const float *__restrict__ X, float *__restrict__ Y, int n)
{
    Share<PACKS, RAGGED> share(X, blockIdx.x, n, 0);
    Mass own = share.exponentiate();
    share.store(Y, own, block_mass(own));
}

/* Each block of a cluster hands its mass to all the others. */
template <int PACKS, bool RAGGED>
__global__ void __launch_bounds__(1024)
    cluster_rows(const float *__restrict__ X, float *__restrict__ Y, int n)
{
#if __CUDA_ARCH__ >= 900
    __shared__ Mass parts[CLUSTER_PARTS];
    auto cluster = cooperative_groups::this_cluster();
    unsigned part = cluster.block_rank(), count = cluster.num_blocks(), lane = threadIdx.x % 32;
    cluster.barrier_arrive(); /* A block's shared memory exists only once it has started. */
    Share<PACKS, RAGGED> share(X, blockIdx.x / count, n, part);
    Mass own = share.exponentiate(), block = block_mass(own);
    cluster.barrier_wait();
    if (threadIdx.x < count)
        cluster.map_shared_rank(parts, threadIdx.x)[part] = block;
    cluster.sync();
    share.store(Y, own, warp_mass(lane < count ? parts[lane] : no_mass()));
#endif
}

/* A block's mass, with the number of the call beside each half, so that nothing needs clearing. */
__device__ uint4 notices[SPREAD_ROWS][SPREAD_PARTS];

/* There are no more blocks than SMs, so all run at once and may wait for one another. */
template <int PACKS, bool RAGGED>
__global__ void __launch_bounds__(1024)
    spread_rows(const float *__restrict__ X, float *__restrict__ Y, int n, unsigned call)
{
    __shared__ Mass whole;
    uint4 *notice = &notices[blockIdx.y][threadIdx.x % 32], seen;
    if (threadIdx.x < 32)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(notice));
    Share<PACKS, RAGGED> share(X, blockIdx.y, n, blockIdx.x);
    Mass own = share.exponentiate(), block = block_mass(own);
    if (threadIdx.x == blockIdx.x)
        asm volatile("st.volatile.global.v4.u32 [%0], {%1, %2, %3, %2};" ::"l"(notice),
                     "r"(__float_as_uint(block.top)), "r"(call), "r"(__float_as_uint(block.sum))
                     : "memory");
    if (threadIdx.x < 32) {
        do
            asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(seen.x), "=r"(seen.y), "=r"(seen.z), "=r"(seen.w)
                         : "l"(notice)
                         : "memory");
        while (__any_sync(~0u, seen.y != call || seen.w != call));
        block = warp_mass({__uint_as_float(seen.x), __uint_as_float(seen.z)});
        if (threadIdx.x == 0)
            whole = block;
    }
    __syncthreads();
    share.store(Y, own, whole);
}

/* Goes backwards the second time, while the row's end is still in L2. */
template <bool RAGGED>
__global__ void __launch_bounds__(1024)
    long_rows(const float *__restrict__ X, float *__restrict__ Y, int n, int parts)
{
    Mass mass = no_mass();
    for (int part = 0; part < parts; part++) {
        Mass next = Share<4, RAGGED>(X, blockIdx.x, n, part).exponentiate();
        float top = fmaxf(mass.top, next.top);
        mass = {top, mass.sum * __expf(mass.top - top) + next.sum * __expf(next.top - top)};
    }
    mass = block_mass(mass);
    for (int part = parts - 1; part >= 0; part--) {
        Share<4, RAGGED> share(X, blockIdx.x, n, part);
        share.store(Y, share.exponentiate(), mass);
    }
}

static int attribute(cudaDeviceAttr name)
{
    int device = 0, value = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&value, name, device);
    return value;
}

/* Whole warps, so that so many parts of so many packs a thread cover the elements. */
static int threads_for(int elements, int packs, int parts)
{
    return (elements + 128 * packs * parts - 1) / (128 * packs * parts) * 32;
}

/* False if the GPU has no clusters of the size that it takes. */
template <bool RAGGED>
static bool launch_clusters(const float *X, float *Y, int64_t T, int n, int span)
{
    static const bool usable =
        attribute(cudaDevAttrClusterLaunch) &&
        !cudaFuncSetAttribute(cluster_rows<8, RAGGED>,
                              cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    int parts = 2;
    while ((parts < 8 && span > parts * 8 * 1024) || span > parts * 32 * 1024)
        parts *= 2;
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {(unsigned)parts, 1, 1};
    cudaLaunchConfig_t config = {
        dim3(T * parts), dim3(threads_for(span, 8, parts)), 0, 0, &cluster, 1};
    if (usable && parts <= CLUSTER_PARTS &&
        !cudaLaunchKernelEx(&config, cluster_rows<8, RAGGED>, X, Y, n))
        return true;
    cudaGetLastError();
    return false;
}

static unsigned calls;

template <bool RAGGED> static void launch(const float *X, float *Y, int64_t T, int n)
{
    static const int sms = attribute(cudaDevAttrMultiProcessorCount);
    int span = n + (RAGGED ? LINE - 1 : 0);
    if (span <= 4 * 1024 && T <= sms)
        short_rows<1, RAGGED><<<T, threads_for(span, 1, 1)>>>(X, Y, n);
    else if (span <= 16 * 1024)
        short_rows<4, RAGGED><<<T, threads_for(span, 4, 1)>>>(X, Y, n);
    else if (T <= SPREAD_ROWS && T * SPREAD_PARTS <= sms && span <= SPREAD_PARTS * 8 * 1024)
        spread_rows<2, RAGGED>
            <<<dim3(SPREAD_PARTS, T), threads_for(span, 2, SPREAD_PARTS)>>>(X, Y, n, ++calls);
    else if ((span > 32 * 1024 || 2 * T <= sms) && launch_clusters<RAGGED>(X, Y, T, n, span))
        return;
    else if (span <= 32 * 1024)
        short_rows<8, RAGGED><<<T, threads_for(span, 8, 1)>>>(X, Y, n);
    else
        long_rows<RAGGED><<<T, 1024>>>(X, Y, n, (span + 16 * 1024 - 1) / (16 * 1024));
}

extern "C" void run(const float *X, float *Y, int64_t T, int64_t N)
{
    (N % 4 ? launch<true> : launch<false>)(X, Y, T, N);
}

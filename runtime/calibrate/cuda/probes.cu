/* The GPU's probes. They are compiled to PTX when the project is built, and embedded. All take the
 * same arguments, and blocks of THREADS. */
#include <stdint.h>

constexpr int THREADS = 256, CHAINS = 8, STEPS = 32, MOST_POLLS = 100000;

#define PROBE(name)                                                                                \
    extern "C" __global__ void __launch_bounds__(THREADS) name(                                    \
        const uint4 *__restrict__ from, uint4 *__restrict__ to, int64_t count, unsigned launch)

/* A thread moves WORDS words of 16 bytes, with all its loads in flight before the first store. */
template <int WORDS, bool READS, bool WRITES>
static __device__ void move(const uint4 *__restrict__ from, uint4 *__restrict__ to, int64_t count)
{
    int64_t first = (int64_t)blockIdx.x * WORDS * THREADS + threadIdx.x;
    uint4 held[WORDS];
    unsigned mixed = 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
        unsigned noise = (unsigned)first * 0x9E3779B9U + i;
        held[i] = READS && first + i * THREADS < count ? from[first + i * THREADS]
                                                       : uint4{noise, ~noise, noise * 3, noise * 5};
        mixed += held[i].x ^ held[i].y ^ held[i].z ^ held[i].w;
    }
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        if (WRITES && first + i * THREADS < count)
            to[first + i * THREADS] = held[i];
    if (!WRITES && mixed == 0x600DF00DU) /* Seldom, but the loads must stay. */
        to->x = mixed;
}

template <bool SPECIAL> static __device__ void work(uint4 *to, int64_t rounds)
{
    float x[CHAINS], step = 1.0F / (float)(rounds + 2), sum = 0;
    for (int c = 0; c < CHAINS; c++)
        x[c] = (float)(threadIdx.x + c + 1);
    for (int round = 0; round < (int)rounds; round++) {
#pragma unroll
        for (int i = 0; i < CHAINS * STEPS; i++) {
            if (SPECIAL)
                asm volatile("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x[i % CHAINS]));
            else
                x[i % CHAINS] = fmaf(x[i % CHAINS], step, 0.5F);
        }
    }
    for (int c = 0; c < CHAINS; c++)
        sum += x[c];
    if (sum < 0)
        to->x = 0;
}

/* clang-format off */
PROBE(probe_empty) {}
PROBE(probe_read_1) { move<1, true, false>(from, to, count); }
PROBE(probe_read_4) { move<4, true, false>(from, to, count); }
PROBE(probe_copy_1) { move<1, true, true>(from, to, count); }
PROBE(probe_copy_4) { move<4, true, true>(from, to, count); }
PROBE(probe_write_1) { move<1, false, true>(from, to, count); }
PROBE(probe_write_4) { move<4, false, true>(from, to, count); }
PROBE(probe_vector) { work<false>(to, count); }
PROBE(probe_special) { work<true>(to, count); }
/* clang-format on */

/* Each block copies the row that an index picks. There is a power of two of rows, and the indices
 * lie behind them. */
PROBE(probe_gather)
{
    unsigned row = (from[count + 64 * blockIdx.x].x) & (gridDim.x - 1);
    to[blockIdx.x * THREADS + threadIdx.x] = from[row * THREADS + threadIdx.x];
}

static __device__ float warp_sum(float sum)
{
    for (int lanes = 16; lanes > 0; lanes /= 2)
        sum += __shfl_xor_sync(~0U, sum, lanes);
    return sum;
}

static __device__ float block_sum(uint4 word)
{
    __shared__ float partial[THREADS / 32];
    float sum = warp_sum((float)(word.x ^ word.y) + (float)(word.z ^ word.w));
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = 0;
    for (float part : partial)
        sum += part;
    return sum;
}

PROBE(probe_reduce)
{
    uint4 word = from[blockIdx.x * THREADS + threadIdx.x];
    word.x ^= __float_as_uint(1 / block_sum(word));
    to[blockIdx.x * THREADS + threadIdx.x] = word;
}

/* Each of 32 blocks posts its sum behind the output, under this launch's number, and waits for the
 * others'; not for ever, in case they cannot all run at once. */
PROBE(probe_exchange)
{
    __shared__ float whole;
    volatile uint64_t *notice = (uint64_t *)(to + count) + threadIdx.x % 32;
    if (threadIdx.x < 32)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(notice));
    uint4 word = from[blockIdx.x * THREADS + threadIdx.x];
    float sum = block_sum(word);
    if (threadIdx.x == blockIdx.x)
        *notice = (uint64_t)launch << 32 | __float_as_uint(sum);
    if (threadIdx.x < 32) {
        uint64_t seen = *notice;
        for (int i = 0; i < MOST_POLLS && __any_sync(~0U, seen >> 32 != launch); i++)
            seen = *notice;
        sum = warp_sum(__uint_as_float((unsigned)seen));
        if (threadIdx.x == 0)
            whole = sum;
    }
    __syncthreads();
    word.x ^= __float_as_uint(1 / whole);
    to[blockIdx.x * THREADS + threadIdx.x] = word;
}

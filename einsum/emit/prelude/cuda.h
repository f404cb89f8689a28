/* CUDA. A team of lanes takes each point: one thread, a part of a warp or a whole block. All its
 * lanes compute the same values, but for their shares of the innermost reductions. */
#include <cuda_runtime.h>
#pragma nv_diag_suppress 177, 550 /* Not every kernel uses every helper. */

enum { WARP = 32, SMALL_BLOCK = 128, LARGE_BLOCK = 512 };

#define EXPORT extern "C" __attribute__((visibility("default")))
#define ANYWHERE static inline __host__ __device__
#define ON_DEVICE static inline __device__
#define STEP(name)                                                                                 \
    static __global__ void __launch_bounds__(LARGE_BLOCK)                                          \
        name(StepArgs args, int64_t first, int64_t end, int lanes)
#define FIRST_RUN                                                                                  \
    {                                                                                              \
        first + (int64_t)blockIdx.x *(blockDim.x / lanes) + threadIdx.x / lanes, end, 0, 0, 0      \
    }
#define LANE ((int)threadIdx.x & (lanes - 1))

static int64_t chunk_bytes = 1 << 28; /* The size that a local in a loop is held to. */
static __device__ StepStatus status;

ON_DEVICE bool next_run(ColumnRun *run, int64_t width, int lanes)
{
    if (run->next >= run->end)
        return false;
    run->line = run->next / width;
    run->from = run->next % width;
    run->to = run->from + 1;
    run->next += (int64_t)gridDim.x * (blockDim.x / lanes);
    return true;
}

/* The value held by the lane whose number differs in the bit hop. The whole team must call it. */
template <typename T> ON_DEVICE T exchange(T value, int hop, int lanes)
{
    if (hop < WARP) {
        unsigned leader = threadIdx.x % WARP & -lanes;
        unsigned team = lanes >= WARP ? ~0U : ((1U << lanes) - 1) << leader;
        return __shfl_xor_sync(team, value, hop);
    }
    __shared__ T held[LARGE_BLOCK];
    held[threadIdx.x] = value;
    __syncthreads();
    value = held[threadIdx.x ^ hop];
    __syncthreads();
    return value;
}

ON_DEVICE void report(int fault)
{
    atomicCAS((unsigned long long *)&status.fault, 0, fault);
}

ON_DEVICE void note_range(int64_t lo, int64_t hi, int64_t width)
{
    if (width > __ldcg(&status.width))
        atomicMax((long long *)&status.width, (long long)width);
    if (lo < __ldcg(&status.least))
        atomicMin((long long *)&status.least, (long long)lo);
    if (hi > __ldcg(&status.most))
        atomicMax((long long *)&status.most, (long long)hi);
}

/* The aligned word that holds an element of at most 32 bits, and the element's place in it. */
ON_DEVICE unsigned *word_of(int bits, void *data, int64_t i, unsigned *shift)
{
    uintptr_t byte = (uintptr_t)data + i * bits / 8;
    *shift = byte % 4 * 8 + i * bits % 8;
    return (unsigned *)(byte - byte % 4);
}

/* Other threads may be writing the rest of the word. */
ON_DEVICE void put_nibble(void *data, int64_t i, unsigned code)
{
    unsigned shift, *word = word_of(4, data, i, &shift);
    atomicAnd(word, ~(0xFU << shift));
    atomicOr(word, code << shift);
}

/* Stores code if the element still holds *seen. Otherwise updates *seen and returns false. */
ON_DEVICE bool swap_bits(int bits, void *data, int64_t i, uint64_t *seen, uint64_t code)
{
    uint64_t expected = *seen;
    if (bits == 64) {
        *seen = atomicCAS((unsigned long long *)data + i, expected, code);
        return *seen == expected;
    }
    unsigned shift, *word = word_of(bits, data, i, &shift);
    unsigned mask = (unsigned)((1ULL << bits) - 1) << shift;
    unsigned rest = *(volatile unsigned *)word & ~mask;
    unsigned before = rest | (unsigned)expected << shift;
    unsigned found = atomicCAS(word, before, rest | ((unsigned)code << shift & mask));
    *seen = (found & mask) >> shift;
    return found == before;
}

/* The cosine and sine of x half turns. */
ON_DEVICE void half_turns(double x, double *cosine, double *sine)
{
    sincospi(x, sine, cosine);
}

static void check(cudaError_t error)
{
    if (error != cudaSuccess && !host_error)
        host_error = cudaGetErrorString(error);
}

/* Lanes make reads coalesce along a reduction, and fill the GPU when points are few. */
static int choose_lanes(const StepEntry *step, int64_t points, int64_t length)
{
    int lanes = 1;
    while (step->along && lanes < WARP && lanes * 16 < length)
        lanes *= 2;
    while (lanes < WARP && lanes * 2 < length && points < 131072 / lanes)
        lanes *= 2;
    return length >= 4 * LARGE_BLOCK && points < 512 ? LARGE_BLOCK : lanes;
}

static void launch(const StepEntry *step, const StepArgs *args, int64_t first, int64_t end, double,
                   int64_t length)
{
    int lanes = choose_lanes(step, end - first, length);
    int threads = lanes > WARP ? lanes : SMALL_BLOCK, teams = threads / lanes;
    int64_t blocks = (end - first + teams - 1) / teams, most = step->collides ? 1024 : 1 << 22;
    void *parameters[] = {(void *)args, &first, &end, &lanes};
    check(cudaLaunchKernel((const void *)step->function, (unsigned)(blocks < most ? blocks : most),
                           threads, parameters, 0, 0));
}

static void *device_allocate(int64_t bytes)
{
    void *data = NULL;
    if (cudaMalloc(&data, (size_t)bytes) == cudaSuccess)
        return data;
    cudaGetLastError();
    return NULL;
}

static void device_free(void *data)
{
    cudaFree(data);
}

static void device_fill(void *data, int byte, int64_t bytes)
{
    check(cudaMemsetAsync(data, byte, (size_t)bytes, 0));
}

/* Sets the status, from its field at the given offset on. */
static void status_write(const StepStatus *value, size_t offset)
{
    check(cudaMemcpyToSymbolAsync(status, (const char *)value + offset, sizeof *value - offset,
                                  offset, cudaMemcpyHostToDevice, 0));
}

static StepStatus status_read(void)
{
    StepStatus value = {0, 0, 0, 0};
    check(cudaMemcpyFromSymbol(&value, status, sizeof value));
    return value;
}

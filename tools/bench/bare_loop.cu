/* The plainest CUPTI measurement, to hold solrun's against: one process, fixed inputs, and for each
 * sample a memset of twice the L2 followed by the call. It shares no code with solrun.
 *
 * Link it with a solution of problems/rmsnorm. Arguments: PLACEMENT HIDDEN_SIZE BATCH_SIZE...
 * It prints the median of each batch size in microseconds. A time depends on where the tensors lie:
 * "apart" gives each an allocation, and "shifted" moves them about in one, as solrun does. */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_bf16.h>
#include <cupti.h>
#include <curand_kernel.h>
#include <vector>

using bf16 = __nv_bfloat16;

extern "C" void run(const bf16 *x, const bf16 *weight, float eps, bf16 *out, int64_t batch_size,
                    int64_t hidden_size);

#define CHECK(call) ((call) == 0 ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(1)))

constexpr int WARMUPS = 10, SAMPLES = 50, SHIFTS = 256, SHIFT_ELEMENTS = 128;

static std::vector<double> durations_us;

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *size = 1 << 20;
    *buffer = (uint8_t *)calloc(1, *size);
    *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used)
{
    for (CUpti_Activity *record = nullptr; !cuptiActivityGetNextRecord(buffer, used, &record);) {
        auto *kernel = (CUpti_ActivityKernel9 *)record;
        durations_us.push_back((kernel->end - kernel->start) / 1e3);
    }
    free(buffer);
}

__global__ void fill_normal(bf16 *data, int64_t count)
{
    int64_t first = blockIdx.x * blockDim.x + threadIdx.x;
    curandStatePhilox4_32_10_t state;
    curand_init(count, first, 0, &state);
    for (int64_t i = first; i < count; i += gridDim.x * blockDim.x)
        data[i] = curand_normal(&state);
}

static bf16 *new_tensor(int64_t count)
{
    bf16 *data;
    CHECK(cudaMalloc(&data, count * sizeof *data));
    fill_normal<<<1024, 256>>>(data, count);
    return data;
}

static double median_us(int64_t batch, int64_t hidden, bool shifted, void *sweep,
                        size_t sweep_bytes)
{
    int64_t count = batch * hidden;
    bf16 *x = new_tensor(shifted ? 2 * count + hidden + SHIFTS * SHIFT_ELEMENTS : count);
    bf16 *weight = shifted ? x + count : new_tensor(hidden);
    bf16 *out = shifted ? weight + hidden : new_tensor(count);
    durations_us.clear();
    for (int i = 0; i < WARMUPS + SAMPLES; i++) {
        int shift = shifted ? rand() % SHIFTS * SHIFT_ELEMENTS : 0;
        CHECK(cudaMemsetAsync(sweep, 0, sweep_bytes));
        run(x + shift, weight + shift, 1e-6F, out + shift, batch, hidden);
        CHECK(cudaDeviceSynchronize());
    }
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    CHECK(cudaFree(x));
    if (!shifted)
        CHECK(cudaFree(weight) || cudaFree(out));
    /* One kernel for each allocation and each call, and none lost. */
    CHECK(durations_us.size() - ((shifted ? 1 : 3) + WARMUPS + SAMPLES));
    auto samples = durations_us.end() - SAMPLES;
    std::sort(samples, durations_us.end());
    return (samples[SAMPLES / 2 - 1] + samples[SAMPLES / 2]) / 2;
}

int main(int argc, char **argv)
{
    CHECK(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    int l2_bytes;
    void *sweep;
    CHECK(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0));
    CHECK(cudaMalloc(&sweep, 2 * (size_t)l2_bytes));
    for (int i = 3; i < argc; i++)
        printf("%.4f\n", median_us(atoll(argv[i]), atoll(argv[2]), strcmp(argv[1], "shifted") == 0,
                                   sweep, 2 * (size_t)l2_bytes));
}

/* Reads each row once, 16 bytes at a time, and keeps it in registers until its norm is known.
 * Narrow rows share a block. Rows that are very wide, or not a multiple of 16 bytes, are read
 * twice.
 */
#include <cuda_bf16.h>
#include <stdint.h>

using bf16 = __nv_bfloat16;
constexpr int PACK = 8; /* Elements in 16 bytes. */

/* The sum over the LANES threads of a row: a part of a warp, or the whole block. */
template <int LANES> __device__ float row_sum(float value)
{
    for (int step = (LANES < 32 ? LANES : 32) / 2; step > 0; step /= 2)
        value += __shfl_xor_sync(~0u, value, step);
    if (LANES <= 32)
        return value;
    __shared__ float partial[32];
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = 0;
    for (int warp = 0; warp < LANES / 32; warp++)
        value += partial[warp];
    return value;
}

__device__ float2 pair(const uint4 &pack, int i)
{
    return __bfloat1622float2(reinterpret_cast<const __nv_bfloat162 *>(&pack)[i]);
}

template <int LANES> constexpr int THREADS = LANES <= 32 ? 128 : LANES;

template <int LANES, int PACKS>
__global__ void __launch_bounds__(THREADS<LANES>)
    in_registers(const uint4 *__restrict__ x, const uint4 *__restrict__ weight, float eps,
                 uint4 *__restrict__ out, int64_t rows, int packs)
{
    int lane = threadIdx.x % LANES;
    int64_t row = (int64_t)blockIdx.x * (THREADS<LANES> / LANES) + threadIdx.x / LANES;
    int end = row < rows ? packs : 0;
    uint4 held[PACKS], scale[PACKS];
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
        int at = lane + p * LANES;
        held[p] = at < end ? x[row * packs + at] : uint4{};
        scale[p] = at < end ? weight[at] : uint4{};
    }
    float squares = 0;
#pragma unroll
    for (int i = 0; i < PACKS * 4; i++) {
        float2 value = pair(held[i / 4], i % 4);
        squares += value.x * value.x + value.y * value.y;
    }
    float r = rsqrtf(row_sum<LANES>(squares) / (packs * PACK) + eps);
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
        uint4 result;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            float2 value = pair(held[p], i), w = pair(scale[p], i);
            reinterpret_cast<__nv_bfloat162 *>(&result)[i] =
                __floats2bfloat162_rn(value.x * r * w.x, value.y * r * w.y);
        }
        if (lane + p * LANES < end)
            out[row * packs + lane + p * LANES] = result;
    }
}

__global__ void any_width(const bf16 *x, const bf16 *weight, float eps, bf16 *out, int64_t width)
{
    int64_t row = blockIdx.x * width;
    float squares = 0;
    for (int64_t d = threadIdx.x; d < width; d += 512)
        squares += (float)x[row + d] * (float)x[row + d];
    float r = rsqrtf(row_sum<512>(squares) / width + eps);
    for (int64_t d = threadIdx.x; d < width; d += 512)
        out[row + d] = (float)x[row + d] * r * (float)weight[d];
}

/* Launches the kernel if a row fits in LANES * PACKS packs. */
template <int LANES, int PACKS>
static bool launch(const bf16 *x, const bf16 *weight, float eps, bf16 *out, int64_t rows,
                   int64_t width)
{
    if (width % PACK != 0 || width > LANES * PACKS * PACK)
        return false;
    int threads = THREADS<LANES>, together = threads / LANES;
    in_registers<LANES, PACKS><<<(rows + together - 1) / together, threads>>>(
        (const uint4 *)x, (const uint4 *)weight, eps, (uint4 *)out, rows, width / PACK);
    return true;
}

extern "C" void run(const bf16 *hidden_states, const bf16 *weight, float eps, bf16 *out,
                    int64_t batch_size, int64_t hidden_size)
{
    static constexpr decltype(&launch<8, 2>) narrowest_first[] = {
        launch<8, 2>,   launch<16, 2>,  launch<32, 2>,  launch<64, 2>,  launch<96, 2>,
        launch<128, 2>, launch<192, 2>, launch<256, 2>, launch<256, 4>, launch<512, 4>};
    for (auto attempt : narrowest_first)
        if (attempt(hidden_states, weight, eps, out, batch_size, hidden_size))
            return;
    any_width<<<batch_size, 512>>>(hidden_states, weight, eps, out, hidden_size);
}

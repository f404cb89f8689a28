/* The judge's own kernels. They are compiled to PTX when the project is built, and embedded. */
#include "runtime/device/cuda/grid.cuh"
#include "runtime/device/elements.h"

extern "C" __global__ void sol_draw(ulonglong2 *to, int64_t chunks,
                                    const __grid_constant__ Draw draw)
{
    FOR_EACH(i, chunks)
    {
        Chunk chunk = draw_chunk(&draw, i);
        to[i] = make_ulonglong2(chunk.words[0], chunk.words[1]);
    }
}

template <typename T> static __device__ T across(T value, int lanes)
{
    return __shfl_xor_sync(~0U, value, lanes);
}

static __device__ void add_warp(Tally *total, Tally t)
{
    for (int lanes = 16; lanes > 0; lanes /= 2) {
        t.counted += across(t.counted, lanes);
        t.bad += across(t.bad, lanes);
        t.from_first_bad = max(t.from_first_bad, across(t.from_first_bad, lanes));
        t.expected_squares += across(t.expected_squares, lanes);
        t.error_squares += across(t.error_squares, lanes);
        t.max_absolute = fmaxf(t.max_absolute, across(t.max_absolute, lanes));
        t.max_relative = fmaxf(t.max_relative, across(t.max_relative, lanes));
        t.saw |= across(t.saw, lanes);
    }
    if (threadIdx.x % 32 != 0)
        return;
    atomicAdd(&total->counted, t.counted);
    atomicAdd(&total->bad, t.bad);
    atomicMax(&total->from_first_bad, t.from_first_bad);
    atomicAdd(&total->expected_squares, t.expected_squares);
    atomicAdd(&total->error_squares, t.error_squares);
    /* Floats that are not negative are ordered like their bits. */
    atomicMax((unsigned *)&total->max_absolute, __float_as_uint(t.max_absolute));
    atomicMax((unsigned *)&total->max_relative, __float_as_uint(t.max_relative));
    atomicOr(&total->saw, t.saw);
}

extern "C" __global__ void sol_compare(Tally *total, const __grid_constant__ Comparison comparison)
{
    Tally tally = {};
    if (comparison.encoding.bits == 16) { /* The usual width, worth a loop of its own. */
        FOR_EACH(i, comparison.count)
        tally_element(&tally, &comparison, 16, i);
    } else {
        FOR_EACH(i, comparison.count)
        tally_element(&tally, &comparison, comparison.encoding.bits, i);
    }
    add_warp(total, tally);
}

extern "C" __global__ void sol_differ(Tally *total, const char *a, const char *b, int64_t bytes)
{
    bool differ = false;
    FOR_EACH(i, bytes / 16)
    {
        ulonglong2 x = ((const ulonglong2 *)a)[i], y = ((const ulonglong2 *)b)[i];
        differ |= x.x != y.x || x.y != y.y;
    }
    FOR_EACH(i, bytes % 16)
    differ |= a[bytes - 1 - i] != b[bytes - 1 - i];
    if (differ)
        total->bad = 1;
}

/* The worker's own kernels. They are embedded as machine code for each
 * major architecture, so that no worker waits for the driver's compiler. */
#include "runtime/device/cuda/grid.cuh"
#include "runtime/worker/cuda/hold.h"
#include "runtime/worker/handover.h"

extern "C" __global__ void sol_handover(const __grid_constant__ Handover handover, bool wipe,
                                        uint64_t word)
{
    Widest filler = {word, word};
    FOR_EACH(i, handover.count)
    handover_element(&handover, wipe ? &filler : nullptr, i);
}

/* Leaves L2 full of clean lines. The buffer holds zeros, so nothing is ever written. */
extern "C" __global__ void sol_sweep(ulonglong2 *zeros, int64_t count)
{
    unsigned long long any = 0;
    FOR_EACH(i, count)
    {
        ulonglong2 pair = zeros[i];
        any |= pair.x | pair.y;
    }
    if (any)
        zeros->x = 0;
}

static __device__ int64_t now_ns()
{
    int64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

/* Keeps its stream waiting. The limit frees a host that waits for the stream in turn. */
extern "C" __global__ void sol_hold(volatile Hold *hold, int64_t limit_ns)
{
    int64_t start = now_ns();
    while (!hold->released) {
        if (now_ns() - start > limit_ns) {
            hold->expired = 1;
            return;
        }
    }
}

/* Its record marks a time at which the device had drained. */
extern "C" __global__ void sol_drained()
{
}

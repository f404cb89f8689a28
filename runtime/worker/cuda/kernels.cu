/* The worker's own kernels, none of which is timed. They are embedded as machine code for each
 * major architecture, so that no worker waits for the driver's compiler. */
#include "runtime/device/cuda/grid.cuh"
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

/* A loop that a grid of any size shares. */
#pragma once

#include <stdint.h>

#define FOR_EACH(i, count)                                                                         \
    for (int64_t i = blockIdx.x * (int64_t)blockDim.x + threadIdx.x; i < (count);                  \
         i += (int64_t)gridDim.x * blockDim.x)

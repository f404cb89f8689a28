/* The textbook GEMM: tiles in shared memory, a thread for each output, no tensor cores. */
#include <cuda_bf16.h>
#include <stdint.h>

constexpr int TILE = 32;

__global__ void gemm(const __nv_bfloat16 *A, const __nv_bfloat16 *B, __nv_bfloat16 *C, int64_t M,
                     int64_t N, int64_t K)
{
    __shared__ float a[TILE][TILE + 1], b[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y;
    int64_t m0 = (int64_t)blockIdx.x * TILE, n0 = (int64_t)blockIdx.y * TILE;
    float sum = 0;
    for (int64_t k = x; k - x < K; k += TILE) {
        a[y][x] = m0 + y < M && k < K ? __bfloat162float(A[(m0 + y) * K + k]) : 0;
        b[y][x] = n0 + y < N && k < K ? __bfloat162float(B[(n0 + y) * K + k]) : 0;
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += a[y][i] * b[x][i];
        __syncthreads();
    }
    if (m0 + y < M && n0 + x < N)
        C[(m0 + y) * N + n0 + x] = __float2bfloat16(sum);
}

extern "C" void run(const __nv_bfloat16 *A, const __nv_bfloat16 *B, __nv_bfloat16 *C, int64_t M,
                    int64_t N, int64_t K)
{
    dim3 grid((M + TILE - 1) / TILE, (N + TILE - 1) / TILE);
    gemm<<<grid, dim3(TILE, TILE)>>>(A, B, C, M, N, K);
}

/* Operands are normal random numbers: zeros draw less power, so a GPU multiplies them at a higher
 * clock than it does real data. */
#include "runtime/calibrate/cuda/products.h"

#if __has_include(<cublasLt.h>)

#include <cublasLt.h>

#include "runtime/host/library.h"

#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(cublasLtCreate)                                                                              \
    X(cublasLtDestroy)                                                                             \
    X(cublasLtMatmulDescInit_internal)                                                             \
    X(cublasLtMatmulDescSetAttribute)                                                              \
    X(cublasLtMatrixLayoutInit_internal)                                                           \
    X(cublasLtMatmulPreferenceInit_internal)                                                       \
    X(cublasLtMatmulPreferenceSetAttribute)                                                        \
    X(cublasLtMatmulAlgoGetHeuristic)                                                              \
    X(cublasLtMatmul)

enum { ALGORITHMS = 2, WORKSPACE_BYTES = 32 << 20 };

typedef struct GemmTypes {
    FormatId drawn;
    cudaDataType_t operand, result, scalar;
    cublasComputeType_t compute;
} GemmTypes;

/* Doubles are drawn as pairs of floats, which makes finite numbers with full mantissas. */
static const GemmTypes gemm_types[UNIT_COUNT] = {
    [UNIT_FP64_MATRIX] = {FMT_F32, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
    [UNIT_FP32] = {FMT_F32, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [UNIT_TF32] = {FMT_F32, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
    [UNIT_BF16] = {FMT_BF16, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [UNIT_FP16] = {FMT_F16, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [UNIT_FP8] = {FMT_E4M3, CUDA_R_8F_E4M3, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [UNIT_INT8] = {FMT_E4M3, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I},
#if CUDART_VERSION >= 12080
    [UNIT_FP4] = {FMT_E4M3, CUDA_R_4F_E2M1, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
#endif
};

typedef union Scalar {
    double f64;
    float f32;
    int32_t i32;
} Scalar;

struct Products {
    CUBLAS_FUNCTIONS(LIBRARY_MEMBER)
    cublasLtHandle_t handle;
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t operand, result;
    cublasLtMatmulHeuristicResult_t algorithms[ALGORITHMS];
    Scalar one;
    char *a, *b, *c, *workspace;
};

static void destroy(void *object)
{
    Products *products = object;
    products->cublasLtDestroy(products->handle);
}

Products *products_load(Arena *arena, const char **why)
{
    Products *products = ARENA_NEW(arena, Products);
    const char *name = arena_printf(arena, "libcublasLt.so.%d", CUBLAS_VER_MAJOR);
    void *library = dlopen(name, RTLD_NOW);
    if (!library)
        library = dlopen(arena_printf(arena, "%s/%s", SOL_CUDA_LIBRARIES, name), RTLD_NOW);
    bool loaded = library != NULL;
#define LOAD(function) loaded = loaded && LIBRARY_LOAD(library, *products, function);
    CUBLAS_FUNCTIONS(LOAD)
#undef LOAD
    if (!loaded || products->cublasLtCreate(&products->handle) != CUBLAS_STATUS_SUCCESS) {
        *why = loaded ? "cuBLASLt did not start" : arena_printf(arena, "%s", dlerror());
        return NULL;
    }
    arena_defer(arena, destroy, products);
    return products;
}

static bool set(Products *products, cublasLtMatmulDescAttributes_t attribute, const void *value,
                size_t size)
{
    return !products->cublasLtMatmulDescSetAttribute(&products->operation, attribute, value, size);
}

/* FP4 comes with a scale for each 16 elements. The operands' own bytes serve as those. */
static bool set_scales(Products *p, MathUnit unit)
{
#if CUDART_VERSION >= 12080
    int32_t mode = CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3;
    if (unit == UNIT_FP4)
        return set(p, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, &mode, sizeof mode) &&
               set(p, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, &mode, sizeof mode) &&
               set(p, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, (void *)&p->a, sizeof p->a) &&
               set(p, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, (void *)&p->b, sizeof p->b);
#endif
    int8_t fast = 1;
    return unit != UNIT_FP8 || set(p, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast, sizeof fast);
}

/* The first operand is transposed, the one layout that every format has. */
static int find_algorithms(Products *p, const GemmTypes *types, Probe probe)
{
    cublasLtMatmulPreferenceOpaque_t wish;
    int32_t transposed = CUBLAS_OP_T;
    uint64_t workspace = WORKSPACE_BYTES, n = (uint64_t)probe.size;
    int found = 0;
    bool failed =
        p->cublasLtMatmulDescInit_internal(&p->operation, sizeof p->operation, types->compute,
                                           types->scalar) ||
        !set(p, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed) ||
        !set_scales(p, probe.unit) ||
        p->cublasLtMatrixLayoutInit_internal(&p->operand, sizeof p->operand, types->operand, n, n,
                                             probe.size) ||
        p->cublasLtMatrixLayoutInit_internal(&p->result, sizeof p->result, types->result, n, n,
                                             probe.size) ||
        p->cublasLtMatmulPreferenceInit_internal(&wish, sizeof wish) ||
        p->cublasLtMatmulPreferenceSetAttribute(&wish, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                &workspace, sizeof workspace) ||
        p->cublasLtMatmulAlgoGetHeuristic(p->handle, &p->operation, &p->operand, &p->operand,
                                          &p->result, &p->result, &wish, ALGORITHMS, p->algorithms,
                                          &found);
    return failed ? 0 : found;
}

int products_prepare(Products *products, Device *device, Probe probe, char *data, int64_t bytes)
{
    const GemmTypes *types = &gemm_types[probe.unit];
    int64_t room = probe.size * probe.size * (types->operand == CUDA_R_64F ? 8 : 4);
    if (!types->compute || 3 * room + WORKSPACE_BYTES > bytes)
        return 0;
    products->a = data;
    products->b = data + room;
    products->c = data + 2 * room;
    products->workspace = data + 3 * room;
    products->one = types->scalar == CUDA_R_64F   ? (Scalar){.f64 = 1}
                    : types->scalar == CUDA_R_32I ? (Scalar){.i32 = 1}
                                                  : (Scalar){.f32 = 1};
    Draw draw = {.kind = DRAW_NORMAL, .encoding = encoding_of(types->drawn), .scale = 1};
    draw.count = 2 * room * 8 / draw.encoding.bits;
    device->ops->draw(device, data, &draw);
    return find_algorithms(products, types, probe);
}

bool products_launch(Products *p, int algorithm)
{
    static const Scalar zero;
    return !p->cublasLtMatmul(p->handle, &p->operation, &p->one, p->a, &p->operand, p->b,
                              &p->operand, &zero, p->c, &p->result, p->c, &p->result,
                              &p->algorithms[algorithm].algo, p->workspace, WORKSPACE_BYTES, NULL);
}

#else

Products *products_load(Arena *arena, const char **why)
{
    (void)arena;
    *why = "solrun was built without the headers of cuBLAS";
    return NULL;
}

int products_prepare(Products *products, Device *device, Probe probe, char *data, int64_t bytes)
{
    (void)products, (void)device, (void)probe, (void)data, (void)bytes;
    return 0;
}

bool products_launch(Products *products, int algorithm)
{
    (void)products, (void)algorithm;
    return false;
}

#endif

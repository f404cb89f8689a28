#include "tests/emit/data.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The text after "name=", or NULL. */
static const char *given_for(Arena *arena, const char *given, const char *name)
{
    const char *key = arena_printf(arena, " %s=", name);
    const char *found = strstr(arena_printf(arena, " %s", given), key);
    return found ? found + strlen(key) : NULL;
}

Sizes *case_sizes(Arena *arena, const Kernel *kernel, const char *given)
{
    Binding *bindings = NULL;
    int count = 0;
    for (int i = 0; i < kernel->ndims; i++) {
        const char *name = kernel->dims[i]->name, *value = given_for(arena, given, name);
        if (value)
            ARENA_PUSH(arena, bindings, count, (Binding){name, strtoll(value, NULL, 10)});
    }
    Diag diag = diag_to_stderr();
    Sizes *sizes = sizes_bind(arena, kernel, bindings, count, &diag);
    INVARIANT(sizes);
    return sizes;
}

int64_t tensor_bytes(const Sizes *sizes, const Tensor *tensor)
{
    return format_bytes(tensor->format, sizes_elements(sizes, tensor));
}

static double uniform(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return ldexp((double)(*seed >> 11), -53);
}

static void fill_integers(const Sizes *sizes, const Tensor *tensor, void *data, uint64_t *seed)
{
    int64_t least = tensor->format == FMT_BOOL ? 0 : -20,
            limit = tensor->format == FMT_BOOL ? 2 : 20;
    if (tensor->limit) {
        least = sizes_integer(sizes, tensor->least);
        limit = sizes_integer(sizes, tensor->limit);
    }
    for (int64_t i = 0; i < sizes_elements(sizes, tensor); i++) {
        int64_t drawn = (int64_t)(uniform(seed) * (double)(limit - least));
        int64_t scattered = i * 7919 % (limit - least);
        format_store_integer(tensor->format, data, i,
                             least + (tensor->distinct ? scattered : drawn));
    }
}

static void fill_listed(const Sizes *sizes, const Tensor *tensor, void *data, const char *list)
{
    for (int64_t i = 0; i < sizes_elements(sizes, tensor); i++) {
        char *end = NULL;
        format_store_integer(tensor->format, data, i, strtoll(list, &end, 10));
        list = end + 1;
    }
}

static void fill_codes(const Sizes *sizes, const Tensor *tensor, void *data)
{
    FormatId holder = formats[tensor->format].bits == 16 ? FMT_I16 : FMT_U8;
    for (int64_t i = 0; i < tensor_bytes(sizes, tensor) / format_bytes(holder, 1); i++)
        format_store_integer(holder, data, i, i);
}

static void fill_reals(const Sizes *sizes, const Tensor *tensor, void *data, uint64_t *seed)
{
    for (int64_t i = 0; i < sizes_elements(sizes, tensor); i++) {
        double radius = sqrt(-2 * log(1 - uniform(seed)));
        double value =
            tensor->rank ? radius * cos(2 * M_PI * uniform(seed)) : (1 + uniform(seed)) / 2;
        format_store(tensor->format, data, i, value);
    }
}

void **case_data(Arena *arena, const Sizes *sizes, const char *given)
{
    const Kernel *kernel = sizes->kernel;
    void **data = ARENA_ARRAY(arena, void *, kernel->ntensors);
    uint64_t seed = 1;
    for (int i = 0; i < kernel->ntensors; i++) {
        const Tensor *tensor = kernel->tensors[i];
        if (tensor_is_local(tensor))
            continue;
        data[i] = ARENA_ARRAY(arena, int64_t, tensor_bytes(sizes, tensor) / 8 + 1);
        const char *list = given_for(arena, given, tensor->name);
        if (tensor->role == ROLE_OUTPUT)
            memset(data[i], 0xA5, (size_t)tensor_bytes(sizes, tensor));
        else if (list)
            fill_listed(sizes, tensor, data[i], list);
        else if (strncmp(tensor->name, "raw_", 4) == 0)
            fill_codes(sizes, tensor, data[i]);
        else if (formats[tensor->format].integer)
            fill_integers(sizes, tensor, data[i], &seed);
        else
            fill_reals(sizes, tensor, data[i], &seed);
    }
    return data;
}

/* Emitted code rounds where the interpreter does. Only the order of sums and the maths library's
 * last bit differ, which a format below f32 hides. */
static bool elements_agree(FormatId format, const void *found, const void *expected, int64_t i)
{
    if (formats[format].integer)
        return format_load_integer(format, found, i) == format_load_integer(format, expected, i);
    double x = format_load(format, found, i), y = format_load(format, expected, i);
    if (!isfinite(y) || formats[format].bits < 32)
        return x == y || (isnan(x) && isnan(y));
    return fabs(x - y) <= (format == FMT_F64 ? 1e-12 : 2e-6) * (1 + fabs(y));
}

const char *data_difference(Arena *arena, const Sizes *sizes, void **found, void **expected)
{
    for (int t = 0; t < sizes->kernel->ntensors; t++) {
        const Tensor *tensor = sizes->kernel->tensors[t];
        for (int64_t i = 0; !tensor_is_local(tensor) && i < sizes_elements(sizes, tensor); i++)
            if (!elements_agree(tensor->format, found[t], expected[t], i))
                return arena_printf(arena, "element %" PRId64 " of %s is %.17g, not %.17g", i,
                                    tensor->name, format_load(tensor->format, found[t], i),
                                    format_load(tensor->format, expected[t], i));
    }
    return NULL;
}

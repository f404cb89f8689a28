/* The order and the types of the native call's parameters. */
#include "einsum/emit/emitter.h"

NativeParameter *native_parameters(Arena *arena, const Kernel *kernel, int *count)
{
    NativeParameter *parameters =
        ARENA_ARRAY(arena, NativeParameter, kernel->ntensors + kernel->ndims);
    *count = 0;
    for (int outputs = 0; outputs <= 1; outputs++)
        for (int i = 0; i < kernel->ntensors; i++) {
            const Tensor *tensor = kernel->tensors[i];
            if (!tensor_is_local(tensor) && (tensor->role == ROLE_OUTPUT) == outputs)
                parameters[(*count)++].tensor = tensor;
        }
    for (int i = 0; i < kernel->ndims; i++)
        if (!kernel->dims[i]->value)
            parameters[(*count)++].dim = kernel->dims[i];
    return parameters;
}

const char *scalar_c_type(FormatId format)
{
    return formats[format].integer ? "int64_t" : format == FMT_F64 ? "double" : "float";
}

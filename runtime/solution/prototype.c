/* Each solution is linked with a small generated caller, so no foreign-function library is needed.
 */
#include "runtime/solution/prototype.h"

#include "runtime/worker/worker.h"

Prototype prototype_of(Arena *arena, const Kernel *kernel)
{
    Prototype s = {0};
    for (int i = 0; i < kernel->ntensors; i++)
        if (kernel->tensors[i]->role <= ROLE_INOUT)
            ARENA_PUSH(arena, s.parameters, s.count, (Parameter){.tensor = kernel->tensors[i]});
    for (int i = 0; i < kernel->ntensors; i++)
        if (kernel->tensors[i]->role == ROLE_OUTPUT)
            ARENA_PUSH(arena, s.parameters, s.count, (Parameter){.tensor = kernel->tensors[i]});
    for (int i = 0; i < kernel->ndims; i++)
        if (!kernel->dims[i]->value)
            ARENA_PUSH(arena, s.parameters, s.count, (Parameter){.dim = kernel->dims[i]});
    return s;
}

typedef struct Passing {
    const char *type, *member;
} Passing;

static Passing passing_of(const Parameter *parameter)
{
    const Tensor *tensor = parameter->tensor;
    if (tensor && !tensor_is_scalar(tensor))
        return (Passing){"void *", "pointer"};
    if (!tensor || formats[tensor->format].integer)
        return (Passing){"int64_t", "integer"};
    return tensor->format == FMT_F64 ? (Passing){"double", "real"} : (Passing){"float", "single"};
}

void prototype_write_entry(Text *out, const Prototype *prototype, const char *function, bool cuda)
{
    text_puts(out, "#include <stdint.h>\n"
                   "typedef union { void *pointer; float single; double real; int64_t integer; } "
                   "Value;\n");
    if (cuda)
        text_puts(out, "int cudaGetLastError(void);\nconst char *cudaGetErrorString(int);\n");
    text_printf(out, "void %s(", function);
    for (int i = 0; i < prototype->count; i++)
        text_printf(out, "%s%s", i ? ", " : "", passing_of(&prototype->parameters[i]).type);
    text_printf(out,
                ");\n__attribute__((visibility(\"default\"))) const char *%s(const Value *v)\n"
                "{\n    %s(",
                ENTRY_NAME, function);
    for (int i = 0; i < prototype->count; i++)
        text_printf(out, "%sv[%d].%s", i ? ", " : "", i,
                    passing_of(&prototype->parameters[i]).member);
    text_puts(out, ");\n");
    /* A launch that was refused leaves no other trace. */
    text_puts(out, cuda ? "    int error = cudaGetLastError();\n"
                          "    return error ? cudaGetErrorString(error) : 0;\n}\n"
                        : "    return 0;\n}\n");
}

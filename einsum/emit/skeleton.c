/* A solution for a user to fill in. It keeps the problem's names, but for those that C, C++, their
 * headers or Python have taken. */
#include <string.h>

#include "einsum/emit/emitter.h"
#include "einsum/ir/print.h"

static const char taken[] =
    " alignas alignof and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum errno explicit export extern false"
    " float friend goto if inline int linux long mutable namespace new noexcept not_eq nullptr"
    " operator or_eq private protected public register reinterpret_cast requires restrict return"
    " short signed sizeof static static_assert static_cast struct switch template this thread_local"
    " throw true try typedef typeid typename typeof union unix unsigned using virtual void volatile"
    " while xor xor_eq blockDim blockIdx gridDim threadIdx warpSize stdin stdout stderr BUFSIZ"
    " BIG_ENDIAN BYTE_ORDER LITTLE_ENDIAN EOF INFINITY MAXFLOAT NAN NULL NZERO SNAN"
    " False None True as assert async await def del elif except finally from global import in is"
    " lambda nonlocal pass raise with yield torch ";

static bool is_taken(Arena *arena, const char *name)
{
    static const char *const starts[] = {"_", "M_", "FP_", "HUGE_", "CUDA", "cuda", "SEEK_"};
    static const char *const ends[] = {"_t", "_MAX", "_MIN", "_WIDTH", "_BIT"};
    size_t length = strlen(name);
    for (int i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    for (int i = 0; i < COUNT_OF(ends); i++)
        if (length > strlen(ends[i]) && strcmp(name + length - strlen(ends[i]), ends[i]) == 0)
            return true;
    return strstr(taken, arena_printf(arena, " %s ", name)) != NULL;
}

static const char *parameter_name(const NativeParameter *parameter)
{
    return parameter->dim ? parameter->dim->name : parameter->tensor->name;
}

static const char *c_name(Arena *arena, const NativeParameter *parameters, int count, int which)
{
    const char *given = parameter_name(&parameters[which]), *name = plain_name(arena, given);
    if (strcmp(name, given) == 0 && !is_taken(arena, name))
        return name;
    name = arena_printf(arena, "%s%s_%d", name[0] == '_' ? "arg" : "", name, which);
    for (int i = 0; i < count; i++) {
        if (strcmp(name, parameter_name(&parameters[i])) == 0) {
            name = arena_printf(arena, "%s_", name);
            i = -1;
        }
    }
    return name;
}

static const struct {
    const char *type, *header;
} cuda_types[FMT_COUNT] = {[FMT_BF16] = {"__nv_bfloat16", "cuda_bf16.h"},
                           [FMT_F16] = {"__half", "cuda_fp16.h"},
                           [FMT_E4M3] = {"__nv_fp8_e4m3", "cuda_fp8.h"},
                           [FMT_E5M2] = {"__nv_fp8_e5m2", "cuda_fp8.h"}};

static const char *element_type(Arena *arena, FormatId format, EmitTarget target)
{
    const Format *f = &formats[format];
    if (target == EMIT_CUDA && cuda_types[format].type)
        return cuda_types[format].type;
    if (format == format_arithmetic(format))
        return c_type(format);
    return arena_printf(arena, "%sint%d_t", f->least < 0 ? "" : "u", f->bits < 8 ? 8 : f->bits);
}

static void describe_tensor(Text *out, Arena *arena, const char *margin, const Tensor *tensor)
{
    text_printf(out, "%s   %-6s %s: ", margin, role_names[tensor->role],
                plain_name(arena, tensor->name));
    tensor_print_type(out, tensor);
    if (tensor->scale)
        text_printf(out, ", scaled by %s", plain_name(arena, tensor->scale->name));
    text_puts(out, tensor->format == FMT_E2M1 ? ", two to a byte, the even index low\n" : "\n");
}

static void describe_kernel(Text *out, Arena *arena, const char *margin, const Kernel *kernel)
{
    for (int i = 0; i < kernel->ntensors; i++)
        if (!tensor_is_local(kernel->tensors[i]))
            describe_tensor(out, arena, margin, kernel->tensors[i]);
    for (int i = 0; i < kernel->ndims; i++) {
        if (kernel->dims[i]->value) {
            text_printf(out, "%s   where  %s = ", margin, plain_name(arena, kernel->dims[i]->name));
            expr_print(out, kernel->dims[i]->value);
            text_putc(out, '\n');
        }
    }
}

static void write_comment(Text *out, Arena *arena, const Kernel *kernel, EmitTarget target)
{
    text_printf(out, "/* A solution to %s. Tensors are dense and row-major%s.\n *\n",
                plain_name(arena, kernel->name), target == EMIT_CUDA ? ", in device memory" : "");
    describe_kernel(out, arena, " *", kernel);
    text_puts(out, " */\n");
}

static void write_includes(Text *out, const Kernel *kernel, EmitTarget target)
{
    size_t start = out->length;
    for (int i = 0; target == EMIT_CUDA && i < kernel->ntensors; i++) {
        const char *header = cuda_types[kernel->tensors[i]->format].header;
        if (header && !strstr(out->data + start, header))
            text_printf(out, "#include <%s>\n", header);
    }
    text_puts(out, target == EMIT_C ? "#include <stdbool.h>\n" : "");
    text_puts(out, "#include <stdint.h>\n\n");
}

static const char *declaration(Arena *arena, const Tensor *tensor, const char *name,
                               EmitTarget target)
{
    if (!tensor || tensor_is_scalar(tensor))
        return arena_printf(arena, "%s %s", scalar_c_type(tensor ? tensor->format : FMT_I64), name);
    return arena_printf(arena, "%s%s *%s", tensor->role == ROLE_INPUT ? "const " : "",
                        element_type(arena, tensor->format, target), name);
}

void emit_skeleton(Text *out, const Kernel *kernel, EmitTarget target)
{
    Arena *arena = arena_new();
    write_comment(out, arena, kernel, target);
    write_includes(out, kernel, target);
    const char *head = target == EMIT_CUDA ? "extern \"C\" void run(" : "void run(";
    text_puts(out, head);
    int count = 0, indent = (int)strlen(head), column = indent;
    const NativeParameter *parameters = native_parameters(arena, kernel, &count);
    for (int i = 0; i < count; i++) {
        const char *text =
            declaration(arena, parameters[i].tensor, c_name(arena, parameters, count, i), target);
        int width = (int)strlen(text) + 2;
        if (i > 0 && column + width > 100) {
            text_printf(out, ",\n%*s%s", indent, "", text);
            column = indent + width;
        } else {
            text_printf(out, "%s%s", i ? ", " : "", text);
            column += width;
        }
    }
    text_printf(out, "%s)\n{\n    /* %s every element of each output. */\n}\n", count ? "" : "void",
                target == EMIT_CUDA ? "Launch kernels that write" : "Write");
    arena_free(arena);
}

void emit_python_skeleton(Text *out, const Kernel *kernel)
{
    Arena *arena = arena_new();
    text_printf(out, "# A solution to %s.\n#\n", plain_name(arena, kernel->name));
    describe_kernel(out, arena, "#", kernel);
    text_puts(out, "import torch\n\n\ndef run(");
    int count = 0;
    const NativeParameter *parameters = native_parameters(arena, kernel, &count);
    for (int i = 0; i < count && parameters[i].tensor; i++)
        text_printf(out, "%s%s", i ? ", " : "", c_name(arena, parameters, count, i));
    text_puts(out, "):\n    \"\"\"Write every element of each output.\"\"\"\n");
    arena_free(arena);
}

/* Each solution is linked with a small generated caller, so no foreign-function library is needed.
 */
#include "runtime/solution/prototype.h"

#include "einsum/ir/build.h"
#include "runtime/worker/worker.h"

/* A derived axis is shown as its expression, which is never computed here. */
static Dim *declare_axis(Builder *b, const DefinedAxis *axis)
{
    Expr *value = NULL;
    if (axis->kind == AXIS_CONST)
        value = build_integer(b, axis->value);
    if (axis->kind == AXIS_EXPR) {
        Dim *text = ARENA_NEW(b->arena, Dim);
        text->name = axis->expression;
        value = build_dim_use(b, text);
    }
    return build_dim(b, axis->name, value);
}

/* A tensor without axes is passed by address, so it gets an axis of one element. */
static void declare_tensor(Builder *b, const Definition *definition, const DefinedTensor *tensor,
                           Role role)
{
    Expr *shape[MAX_RANK] = {build_integer(b, 1)};
    for (int i = 0; i < tensor->rank; i++) {
        const Extent *extent = &tensor->shape[i];
        shape[i] = extent->axis ? build_dim_use(b, b->kernel->dims[extent->axis - definition->axes])
                                : build_integer(b, extent->value);
    }
    int rank = tensor->rank || (tensor->scalar && role == ROLE_INPUT) ? tensor->rank : 1;
    build_external(b, tensor->name, role, tensor->dtype.format, rank, shape);
}

const Kernel *problem_outline(Arena *arena, const Problem *problem)
{
    const Definition *definition = problem->definition;
    if (!definition)
        return problem->kernel;
    Builder b = build_kernel(arena, problem->name, NOWHERE);
    for (int i = 0; i < definition->naxes; i++)
        declare_axis(&b, &definition->axes[i]);
    for (int i = 0; i < definition->ninputs; i++)
        declare_tensor(&b, definition, &definition->inputs[i], ROLE_INPUT);
    for (int i = 0; i < definition->noutputs; i++)
        declare_tensor(&b, definition, &definition->outputs[i], ROLE_OUTPUT);
    return b.kernel;
}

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

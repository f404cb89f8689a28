/* Puts an emitted file together: the prelude, the steps, their tables and the two exports. */
#include "einsum/emit/emitter.h"

/* From prelude.cmake: the text of each prelude/NAME.h, as prelude_NAME. */
#include "prelude.inc"

static void bind_tensor(Emitter *e, const Tensor *tensor, const char *parameter)
{
    const char *value = emit_text(e, "ADDRESS(%s)", parameter);
    if (tensor_is_scalar(tensor)) {
        FormatId type = format_arithmetic(tensor->format);
        value =
            emit_text(e, "%s(%s)", format_helper(e, "code", type),
                      converted(e, parameter, type == FMT_BOOL ? FMT_I64 : type, tensor->format));
    }
    emit_line(e, "%s = %s;", slot_value(e, e->tensors[tensor->id].slot), value);
}

/* Writes the parameters, and the lines that put them in their slots. */
static void write_parameters(Text *out, Emitter *e)
{
    int count = 0;
    const NativeParameter *parameters = native_parameters(e->arena, e->kernel, &count);
    for (int i = 0; i < count; i++) {
        const Tensor *tensor = parameters[i].tensor;
        const Dim *dim = parameters[i].dim;
        const char *type = dim                        ? "int64_t"
                           : tensor_is_scalar(tensor) ? scalar_c_type(tensor->format)
                                                      : "void *";
        text_printf(out, "%s\n    %s p%d /* %s */", i ? "," : "", type, i,
                    plain_name(e->arena, dim ? dim->name : tensor->name));
        if (dim)
            emit_line(e, "%s = p%d;", slot_value(e, SLOT_FIRST_DIM + dim->id), i);
        else
            bind_tensor(e, tensor, emit_text(e, "p%d", i));
    }
    text_puts(out, count ? "" : "void");
}

static void write_run(Text *out, Emitter *e)
{
    e->on_host = true;
    step_begin(e, NULL);
    text_puts(out, "EXPORT void run(");
    write_parameters(out, e);
    emit_line(e, "%s = 1024;", slot_value(e, SLOT_LONG));
    emit_line(e, "%s = 1;", slot_value(e, SLOT_ONE));
    for (int i = 0; i < e->kernel->ndims; i++)
        if (e->kernel->dims[i]->value)
            emit_line(e, "%s = %s;", slot_value(e, SLOT_FIRST_DIM + i),
                      emit_expr_as(e, e->kernel->dims[i]->value, FMT_I64));
    for (int i = 0; i < e->nwidths; i++) {
        const SlotInfo *slot = &e->slots[e->widths[i]];
        const char *lo = emit_expr(e, slot->lo), *hi = emit_expr(e, slot->hi);
        emit_line(e, "%s = width_of(%s, %s);", slot_value(e, e->widths[i]), lo, hi);
    }
    emit_line(e, "run_program(%s, %d);", e->nops ? "ops" : "NULL", e->nops);
    text_printf(out, ")\n{\n%s}\n\n", text_string(&e->step.body));
    text_free(&e->step.body);
    text_puts(out, "EXPORT const char *sol_reference_error(void)\n{\n"
                   "    return program_error(faults);\n}\n");
}

static void write_prelude(Text *out, const Emitter *e)
{
    text_printf(out, "/* The kernel %s, emitted as its own reference. */\n",
                plain_name(e->arena, e->kernel->name));
    text_printf(out, "enum { SLOTS = %d, MOST_ARGS = %d };\n", e->nslots,
                e->most_args > 4 ? e->most_args : 4);
    const char *parts[] = {prelude_common,
                           e->target == EMIT_CUDA ? prelude_cuda : prelude_cpu,
                           prelude_numbers,
                           prelude_scratch,
                           e->uses_sort || e->uses_fft ? prelude_passes : NULL,
                           e->uses_sort ? prelude_sort : NULL,
                           e->uses_fft ? prelude_fft : NULL,
                           prelude_driver};
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            text_printf(out, "\n%s", parts[i]);
    text_putc(out, '\n');
}

static void write_tables(Text *out, Emitter *e)
{
    text_printf(out, "static const char *const faults[] = {\n    NULL,\n%s};\n\n",
                text_string(&e->faults));
    text_puts(out, text_string(&e->lists));
    if (e->nsteps)
        text_printf(out, "\nstatic const StepEntry steps[] = {\n%s};\n", text_string(&e->steps));
    if (!e->nops)
        return;
    text_puts(out, "\nstatic const DriverOp ops[] = {\n");
    for (int i = 0; i < e->nops; i++) {
        const PlannedOp *op = &e->ops[i];
        text_printf(out, "    {%s, %s, %s, %d, %d, %d, %d, %d, %d, %s, %s},\n", op->kind, op->shape,
                    op->step == NO_STEP ? "NULL" : emit_text(e, "&steps[%d]", op->step), op->slot,
                    op->end, op->restart, op->bytes, op->masked, op->cleared,
                    op->line ? op->line : "NULL", op->transform ? op->transform : "NULL");
    }
    text_puts(out, "};\n\n");
}

void emit_kernel(Text *out, const Kernel *kernel, EmitTarget target)
{
    Emitter e = {.arena = arena_new(), .kernel = kernel, .target = target};
    Text exports = {0};
    plan_kernel(&e);
    write_run(&exports, &e); /* Early, since it adds to the helpers in use. */

    write_prelude(out, &e);
    write_helpers(out, &e);
    text_puts(out, text_string(&e.functions));
    write_tables(out, &e);
    text_puts(out, text_string(&exports));

    Text *texts[] = {&exports, &e.functions, &e.lists, &e.steps, &e.faults};
    for (int i = 0; i < COUNT_OF(texts); i++)
        text_free(texts[i]);
    arena_free(e.arena);
}

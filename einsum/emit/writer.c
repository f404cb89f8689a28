/* Writes the lines of a step, and keeps track of its scopes, names and arguments. */
#include <ctype.h>

#include "einsum/emit/emitter.h"

void emit_line(Emitter *e, const char *format, ...)
{
    for (int i = 0; i <= e->step.indent && i < 12; i++)
        text_puts(&e->step.body, "    ");
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&e->step.body, format, arguments);
    va_end(arguments);
    text_putc(&e->step.body, '\n');
}

static void push_scope(Emitter *e)
{
    ARENA_PUSH(e->arena, e->scopes, e->nscopes, (struct NameScope){e->scope, true});
    e->scope = e->nscopes - 1;
}

static void pop_scope(Emitter *e)
{
    e->scopes[e->scope].open = false;
    e->scope = e->scopes[e->scope].parent;
}

void emit_block(Emitter *e, const char *head)
{
    emit_line(e, "%s {", head);
    e->step.indent++;
    push_scope(e);
}

void emit_close(Emitter *e)
{
    pop_scope(e);
    e->step.indent--;
    emit_line(e, "}");
}

const char *emit_fresh_name(Emitter *e)
{
    return emit_text(e, "t%d", e->step.names++);
}

const char *emit_constant(Emitter *e, FormatId type, const char *value)
{
    const char *name = emit_fresh_name(e);
    emit_line(e, "const %s %s = %s;", c_type(type), name, value);
    return name;
}

const char *plain_name(Arena *arena, const char *name)
{
    char *plain = arena_strdup(arena, name);
    for (char *c = plain; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    return plain;
}

int new_fault(Emitter *e, const char *message)
{
    int line = span_line(e->step.stmt->span);
    text_printf(&e->faults, "    \"%s%s\",\n", line ? emit_text(e, "line %d: ", line) : "",
                message);
    e->step.checks++;
    return ++e->nfaults;
}

int new_slots(Emitter *e, int count)
{
    for (int i = 0; i < count; i++)
        ARENA_PUSH(e->arena, e->slots, e->nslots, (SlotInfo){.step = -1});
    return e->nslots - count;
}

const char *slot_value(Emitter *e, int slot)
{
    if (e->on_host)
        return emit_text(e, "state[%d]", slot);
    if (e->slots[slot].step != e->nsteps) {
        e->slots[slot].step = e->nsteps;
        slot_list_add(e, &e->step.args, slot);
    }
    return emit_text(e, "v%d", slot);
}

void slot_list_add(Emitter *e, SlotList *list, int slot)
{
    ARENA_PUSH(e->arena, list->items, list->count, slot);
}

const char *slot_list_text(Emitter *e, const SlotList *list)
{
    const char *name = emit_text(e, "list%d", e->nlists++);
    text_printf(&e->lists, "static const int %s[] = {", name);
    for (int i = 0; i < list->count; i++)
        text_printf(&e->lists, "%d, ", list->items[i]);
    text_puts(&e->lists, "-1};\n");
    return name;
}

void step_begin(Emitter *e, const Stmt *stmt)
{
    e->step = (StepDraft){.stmt = stmt};
    push_scope(e);
}

int step_end(Emitter *e)
{
    StepDraft *step = &e->step;
    while (step->indent > 0)
        emit_close(e);
    pop_scope(e);

    Text *out = &e->functions;
    int line = span_line(step->stmt->span);
    if (line)
        text_printf(out, "/* Line %d. */\n", line);
    text_printf(out, "STEP(step%d)\n{\n", e->nsteps);
    for (int i = 0; i < step->args.count; i++)
        text_printf(out, "    const int64_t v%d = args.value[%d];\n", step->args.items[i], i);
    text_puts(out, step->checks ? "    int fault = 0;\n" : "");
    text_puts(out, text_string(&step->body));
    text_puts(out, step->checks ? "    if (fault)\n        report(fault);\n}\n\n" : "}\n\n");
    text_free(&step->body);

    text_printf(&e->steps, "    {step%d, %s, %s, %d, %d},\n", e->nsteps,
                slot_list_text(e, &step->args), step->trips ? step->trips : "NULL", step->along,
                step->collides);
    if (step->args.count > e->most_args)
        e->most_args = step->args.count;
    return e->nsteps++;
}

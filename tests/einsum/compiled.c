#include "tests/einsum/compiled.h"

#include <stdlib.h>
#include <string.h>

int arena_setup(void **state)
{
    *state = arena_new();
    return 0;
}

int arena_teardown(void **state)
{
    arena_free(*state);
    return 0;
}

static Program *compile(Arena *arena, const char *text, const char **messages)
{
    Diag diag = {0};
    Program *program =
        einsum_compile(arena, source_from_text(arena, "k.ein", text, strlen(text)), &diag);
    *messages = text_finish(&diag.log, arena);
    return program;
}

const Kernel *compile_text(Arena *arena, const char *text)
{
    const char *messages;
    Program *program = compile(arena, text, &messages);
    if (!program)
        print_error("%s%s\n", messages, text);
    INVARIANT(program);
    return program->kernels[0];
}

const char *compile_messages(Arena *arena, const char *text)
{
    const char *messages;
    compile(arena, text, &messages);
    return messages;
}

const char *kernel_text(Arena *arena, const char *name)
{
    Diag diag = diag_to_stderr();
    Source *source = source_read(arena, arena_printf(arena, "tests/kernels/%s.ein", name), &diag);
    INVARIANT(source);
    return source->text;
}

Sizes *bind_dims(Arena *arena, const Kernel *kernel, const char *dims, Diag *diag)
{
    Binding *bindings = NULL;
    int count = 0;
    for (const char *equals; (equals = strchr(dims, '='));) {
        char *end;
        dims += strspn(dims, " ");
        Binding binding = {arena_strndup(arena, dims, (size_t)(equals - dims)),
                           strtoll(equals + 1, &end, 10)};
        ARENA_PUSH(arena, bindings, count, binding);
        dims = end;
    }
    return sizes_bind(arena, kernel, bindings, count, diag);
}

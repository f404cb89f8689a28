/* From text to IR: parses, then checks each kernel. */
#include "einsum/compile.h"

#include "einsum/check/checker.h"

enum { LARGEST_PROGRAM = 64 << 20 };

static Kernel *check_kernel(Arena *arena, const AstKernel *ast, Diag *diag)
{
    Diag own = {.colour = diag->colour};
    Checker c = {.b = build_kernel(arena, ast->name.text, ast->name.span), .diag = &own};
    for (int i = 0; i < ast->decls.count && own.errors < MOST_ERRORS; i++)
        check_decl(&c, ast->decls.items[i]);
    check_block(&c, ast->body);
    scope_leave(&c, NULL);
    diag_forward(diag, &own);
    return c.b.kernel;
}

Program *einsum_compile(Arena *arena, const Source *source, Diag *diag)
{
    if (source->length > LARGEST_PROGRAM) {
        diag_error(diag, NOWHERE, "'%s' is larger than 64 MiB, the limit for a program",
                   source->path);
        return NULL;
    }
    Parse parse = {.arena = arena, .source = source, .diag = diag};
    if (!parse_source(&parse))
        return NULL;
    int failures = diag_failures(diag);
    Program *program = ARENA_NEW(arena, Program);
    HashTable names = {0};
    for (int i = 0; i < parse.kernels.count && diag_failures(diag) - failures < MOST_ERRORS; i++) {
        AstKernel *ast = parse.kernels.items[i];
        void **earlier = table_slot(arena, &names, ast->name.text);
        if (*earlier)
            diag_error(diag, ast->name.span, "there is already a kernel '%s'", ast->name.text);
        *earlier = ast;
        ARENA_PUSH(arena, program->kernels, program->nkernels, check_kernel(arena, ast, diag));
    }
    if (diag_failures(diag) - failures >= MOST_ERRORS)
        diag_note(diag, NOWHERE, "the rest of '%s' is not checked", source->path);
    return diag_failures(diag) == failures ? program : NULL;
}

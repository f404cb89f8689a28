/* The emitted C gets a main that maps one file for each argument of the native call. */
#include "solar/torch/native.h"

#include <stdlib.h>

#include "einsum/emit/emit.h"
#include "einsum/support/files.h"
#include "einsum/support/process.h"

enum { TIMEOUT_S = 300, MOST_OPTIMISED_STATEMENTS = 400 };

static const char main_head[] =
    "\n#include <fcntl.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <sys/mman.h>\n"
    "#include <unistd.h>\n"
    "static void *sol_map(const char *path)\n{\n"
    "    int file = open(path, O_RDWR);\n"
    "    off_t size = lseek(file, 0, SEEK_END);\n"
    "    return size > 0 ? mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : 0;\n}\n"
    "int main(int count, char **paths)\n{\n    run(";
static const char main_tail[] = ");\n    const char *error = sol_reference_error();\n"
                                "    return error && fputs(error, stderr) >= 0;\n}\n";

/* A scalar is passed by value, so it is read here and written into the text. */
static void put_scalar(Arena *arena, Text *out, const Tensor *tensor, const char *file, Diag *diag)
{
    size_t length = 0;
    const void *data = file_map(arena, file, &length, diag);
    if (!data)
        return;
    if (formats[tensor->format].integer) {
        text_printf(out, "(int64_t)%lluu",
                    (unsigned long long)format_load_integer(tensor->format, data, 0));
        return;
    }
    text_printf(out, "strtod(\"%a\", 0)", format_load(tensor->format, data, 0));
}

/* Appends main, and returns the arguments for it, the first left for the program. */
static const char **put_main(Arena *arena, Text *out, const Kernel *kernel,
                             const char *const *files, Diag *diag)
{
    const char **argv = ARENA_ARRAY(arena, const char *, kernel->ntensors + 2);
    int argc = 1, count = 0;
    const NativeParameter *parameters = native_parameters(arena, kernel, &count);
    text_printf(out, "\n#include <stdlib.h>%s", main_head);
    for (int i = 0; i < count; i++) {
        const Tensor *tensor = parameters[i].tensor; /* A lowered kernel has no dims. */
        text_puts(out, i ? ", " : "");
        if (tensor_is_scalar(tensor)) {
            put_scalar(arena, out, tensor, files[tensor->id], diag);
        } else {
            text_printf(out, "sol_map(paths[%d])", argc);
            argv[argc++] = files[tensor->id];
        }
    }
    text_puts(out, main_tail);
    return argv;
}

static bool run_step(Arena *arena, const char *what, const char *const *argv, Diag *diag)
{
    ProcessResult result = process_run(arena, &(Command){.argv = argv, .timeout_s = TIMEOUT_S});
    return result.ok ||
           diag_fail(diag, NOWHERE, "%s %s: %.600s", what, result.summary, result.errors);
}

bool native_run(Arena *arena, const Kernel *kernel, const char *const *files, const char *stem,
                Diag *diag)
{
    Text text = {0};
    emit_kernel(&text, kernel, EMIT_C);
    const char **argv = put_main(arena, &text, kernel, files, diag);
    const char *source = arena_printf(arena, "%s.c", stem), *compiler = getenv("CC");
    argv[0] = arena_printf(arena, "%s.run", stem);
    bool written = file_write(source, text.data, text.length, diag);
    text_free(&text);

    compiler = compiler && *compiler ? compiler : "cc";
    const char *level = kernel->nstmts > MOST_OPTIMISED_STATEMENTS ? "-O0" : "-O1";
    const char *compile[] = {compiler, level, "-w", source, "-o", argv[0], "-lm", NULL};
    return written && run_step(arena, compiler, compile, diag) &&
           run_step(arena, "the lowered program", argv, diag);
}

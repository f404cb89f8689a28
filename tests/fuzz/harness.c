/* Runs a target on one input, with memory and a folder of its own. */
#include "tests/fuzz/harness.h"

#include <stdlib.h>
#include <string.h>

#include "einsum/support/files.h"
#include "einsum/support/utf8.h"

static char *folder;

static void remove_folder(void)
{
    path_remove(folder);
    free(folder);
}

const char *fuzz_file(Fuzz *fuzz, const char *name, const void *bytes, size_t length)
{
    if (!folder) {
        const char *root = getenv("TMPDIR");
        INVARIANT(asprintf(&folder, "%s/sol-fuzz-XXXXXX", root ? root : "/tmp") > 0);
        INVARIANT(mkdtemp(folder) && atexit(remove_folder) == 0);
    }
    const char *path = path_join(fuzz->arena, folder, name);
    remove(path); /* Some file systems write a file out when it replaces another. */
    INVARIANT(file_write(path, bytes, length, &fuzz->diag));
    return path;
}

const Source *fuzz_part(Fuzz *fuzz, const char *name)
{
    const char *begin = fuzz->bytes, *end = memmem(begin, fuzz->length, "\n%%\n", 4);
    size_t length = end ? (size_t)(end - begin) : fuzz->length, taken = end ? length + 4 : length;
    fuzz->bytes += taken;
    fuzz->length -= taken;
    length = strnlen(begin, length); /* As source_read, which refuses a NUL, would have it. */
    return source_from_text(fuzz->arena, name, arena_strndup(fuzz->arena, begin, length), length);
}

bool fuzz_accepted(Fuzz *fuzz, bool accepted)
{
    INVARIANT(accepted || (diag_failures(&fuzz->diag) > 0 && fuzz->diag.log.length > 0));
    return accepted;
}

static void check_harmless(Text *printed)
{
    for (const char *at = text_string(printed); *at;) {
        int32_t code = utf8_next(&at);
        INVARIANT(!utf8_steers_terminal(code) || code == '\n' || code == '\t');
    }
    text_free(printed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Fuzz fuzz = {.arena = arena_new(), .length = size};
    fuzz.bytes = arena_strndup(fuzz.arena, size ? (const char *)data : "", size);
    fuzz_one(&fuzz);
    check_harmless(&fuzz.diag.log);
    check_harmless(&fuzz.out);
    arena_free(fuzz.arena);
    return 0;
}

/* Stands in for libFuzzer: runs a target once on each file of a folder. */
#include "einsum/support/files.h"
#include "tests/fuzz/harness.h"

int main(int argc, char **argv)
{
    INVARIANT(argc == 2);
    Arena *arena = arena_new();
    Diag diag = diag_to_stderr();
    const char **names = folder_list(arena, argv[1], &diag);
    INVARIANT(names && *names);
    for (; *names; names++) {
        size_t length = 0;
        const void *bytes = file_map(arena, path_join(arena, argv[1], *names), &length, &diag);
        INVARIANT(bytes);
        fprintf(stderr, "%s\n", *names);
        LLVMFuzzerTestOneInput(bytes, length);
    }
    arena_free(arena);
    return 0;
}

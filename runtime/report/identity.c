#include "runtime/report/identity.h"

#include <string.h>

#include "einsum/ir/print.h"

enum { DIGITS = 16 };

const char *solution_digest(Arena *arena, const Solution *solution)
{
    if (!solution)
        return NULL;
    Hash hash = {0};
    for (int i = 0; i < solution->nfiles; i++) {
        bool is_entry = strcmp(solution->files[i].path, solution->entry_file) == 0;
        hash_string(&hash, is_entry ? "" : solution->files[i].path);
        hash_string(&hash, solution->files[i].text);
    }
    hash_string(&hash, arena_printf(arena, "%s %d %d", solution->function, solution->calling,
                                    solution->destination_passing));
    const WordList flags[] = {solution->host_flags, solution->cuda_flags, solution->link_flags};
    for (int i = 0; i < COUNT_OF(flags); i++) {
        hash_string(&hash, "");
        for (int k = 0; k < flags[i].count; k++)
            hash_string(&hash, flags[i].items[k]);
    }
    return arena_printf(arena, "%.*s", DIGITS, hash_digest(&hash).hex);
}

const char *problem_digest(Arena *arena, const Problem *problem)
{
    Text printed = {0};
    if (problem->kernel)
        kernel_print(&printed, problem->kernel);
    Hash hash = {0};
    hash_string(&hash, problem->kernel ? text_string(&printed) : problem->torch->reference->text);
    text_free(&printed);
    return arena_printf(arena, "%.*s", DIGITS, hash_digest(&hash).hex);
}

/* A solution is looked for under the problem's names first, and then among the JSON files of the
 * folder, by the definition that they state. */
#include "runtime/suite/catalogue.h"

#include <stdlib.h>

#include "einsum/support/files.h"
#include "einsum/support/table.h"

enum { DEEPEST_FOLDER = 8 };

struct Catalogue {
    Arena *arena;
    const char *folder, *name, *author;
    DeviceKind device;
    HashTable by_definition; /* To WordLists of paths. */
};

static void index_file(Catalogue *catalogue, const char *path)
{
    Arena *arena = catalogue->arena, *scratch = arena_new();
    const Json *json = json_read(scratch, path, NULL);
    const char *definition =
        json_get(json, "spec") ? json_get_string(json, "definition", NULL) : NULL;
    if (definition && (!catalogue->author ||
                       strcmp(catalogue->author, json_get_string(json, "author", "")) == 0)) {
        WordList **paths = (WordList **)table_slot(arena, &catalogue->by_definition,
                                                   arena_strdup(arena, definition));
        if (!*paths)
            *paths = ARENA_NEW(arena, WordList);
        words_add(arena, *paths, path);
    }
    arena_free(scratch);
}

static void index_folder(Catalogue *catalogue, const char *folder, int depth)
{
    const char **names = folder_list(catalogue->arena, folder, NULL);
    for (; names && *names; names++) {
        const char *path = path_join(catalogue->arena, folder, *names);
        if (depth < DEEPEST_FOLDER && path_is_folder(path))
            index_folder(catalogue, path, depth + 1);
        else if (path_has_suffix(path, ".json"))
            index_file(catalogue, path);
    }
}

Catalogue *catalogue_new(Arena *arena, const char *folder, const char *name, const char *author,
                         DeviceKind device)
{
    Catalogue *catalogue = ARENA_NEW(arena, Catalogue);
    *catalogue = (Catalogue){arena, folder, name, author, .device = device};
    if (folder && !name)
        index_folder(catalogue, folder, 0);
    return catalogue;
}

/* The file itself, or else the one with a suffix added that suits the device; or NULL. */
static const char *solution_file_at(Arena *arena, const char *stem, DeviceKind device)
{
    const char *suffixes[] = {"", ".json", device == DEVICE_CPU ? ".c" : ".cu", ".py", ".cpp"};
    for (int i = 0; i < COUNT_OF(suffixes); i++) {
        const char *path = arena_printf(arena, "%s%s", stem, suffixes[i]);
        if (path_is_file(path))
            return path;
    }
    return NULL;
}

/* KernelBench's scripts save the answer to level1/19_ReLU.py as
 * level_1_problem_19_sample_0_kernel.py. */
static const char *kernelbench_stem(Arena *arena, const Subject *subject)
{
    const char *path = path_absolute(arena, subject->problem->path);
    const char *level = path_name(arena, path_folder(arena, path));
    long number = strtol(path_name(arena, path), NULL, 10);
    if (strncmp(level, "level", 5) != 0 || number <= 0)
        return NULL;
    return arena_printf(arena, "level_%s_problem_%ld_sample_0_kernel", level + 5, number);
}

static const char *find_by_name(const Catalogue *catalogue, const Subject *subject)
{
    Arena *arena = catalogue->arena;
    const char *stems[] = {subject->name, subject->problem->name, kernelbench_stem(arena, subject)};
    const char *own = path_absolute(arena, subject->problem->path);
    for (int i = 0; i < COUNT_OF(stems) && stems[i]; i++) {
        const char *stem = arena_printf(arena, "%s/%s", catalogue->folder, stems[i]);
        const char *path =
            catalogue->name ? NULL : solution_file_at(arena, stem, catalogue->device);
        if (!path || strcmp(path_absolute(arena, path), own) == 0)
            path = solution_file_at(
                arena, path_join(arena, stem, catalogue->name ? catalogue->name : "solution"),
                catalogue->device);
        if (path)
            return path;
    }
    return NULL;
}

WordList catalogue_find(Catalogue *catalogue, const Subject *subject)
{
    Arena *arena = catalogue->arena;
    const char *path = "reference";
    if (catalogue->folder && catalogue->author)
        path = NULL;
    else if (catalogue->folder)
        path = find_by_name(catalogue, subject);
    else if (catalogue->name)
        path = solution_file_at(arena, path_join(arena, subject->problem->folder, catalogue->name),
                                catalogue->device);
    const WordList *stating = table_get(&catalogue->by_definition, subject->problem->name);
    if (!path && stating)
        return *stating;
    return (WordList){path != NULL, arena_copy(arena, (const void *)&path, 1, sizeof path)};
}

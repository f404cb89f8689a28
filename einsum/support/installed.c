/* The prefix is the folder above the program's, wherever the tree has been moved. */
#include "einsum/support/installed.h"

#include <string.h>
#include <unistd.h>

#include "einsum/support/files.h"

const char *installed_path(Arena *arena, const char *path)
{
    const char *prefix =
        path_folder(arena, path_folder(arena, path_absolute(arena, "/proc/self/exe")));
    const char *full = path_join(arena, prefix, path);
    return access(full, F_OK) == 0 ? full : NULL;
}

static bool takes_output(const char *flag)
{
    return strncmp(flag, "--o", 3) == 0 || strcmp(flag, "-o") == 0 || strcmp(flag, "--html") == 0;
}

void installed_resolve(Arena *arena, int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *head = arena_strndup(arena, argv[i], strcspn(argv[i], "/"));
        if ((strcmp(head, "problems") != 0 && strcmp(head, "hwspecs") != 0) ||
            access(head, F_OK) == 0 || takes_output(argv[i - 1]))
            continue;
        const char *installed = installed_path(arena, path_join(arena, "share/sol", argv[i]));
        if (installed)
            argv[i] = arena_strdup(arena, installed);
    }
}

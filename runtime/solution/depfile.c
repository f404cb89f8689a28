/* The file comes from a confined compiler, so neither it nor what it names is trusted. */
#include "runtime/solution/depfile.h"

#include <string.h>
#include <sys/stat.h>

#include "einsum/support/files.h"

/* Reads a word, which may be empty, and the character that ends it. */
static const char *next_word(Arena *arena, const char **text)
{
    Text word = {0};
    const char *c = *text;
    for (; *c && !strchr(" \t\n", *c); c++) {
        if (c[0] == '\\' && c[1] == '\n')
            continue;
        c += (c[0] == '\\' && c[1] && strchr(" \t#:", c[1])) || (c[0] == '$' && c[1] == '$');
        text_putc(&word, *c);
    }
    *text = c + (*c != '\0');
    return text_finish(&word, arena);
}

WordList depfile_read(Arena *arena, const char *path, const char *builds, const char *ran_in)
{
    struct stat status;
    const Source *source = lstat(path, &status) == 0 && S_ISREG(status.st_mode)
                               ? source_read(arena, path, NULL)
                               : NULL;
    const char *own = arena_printf(arena, "%s/", builds);
    WordList files = {0};
    for (const char *text = source ? source->text : ""; *text;) {
        const char *file = next_word(arena, &text);
        /* The links in an absolute name stay, since they may come to lead elsewhere. */
        if (file[0] != '/' || strncmp(file, own, strlen(own)) == 0)
            file = path_absolute(arena, path_join(arena, ran_in, file));
        if (strncmp(file, own, strlen(own)) != 0 && stat(file, &status) == 0 &&
            S_ISREG(status.st_mode))
            words_add(arena, &files, file);
    }
    return files;
}

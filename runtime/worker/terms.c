/* Turns the words into a Confinement, and points HOME and its kin at the folder. */
#include "runtime/worker/terms.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "einsum/support/arena.h"

/* What follows the opening, in the terms that have it; ended by NULL. The caller frees the list. */
static const char **values_new(const char *const *terms, const char *opening)
{
    size_t count = 0, length = strlen(opening);
    while (terms[count])
        count++;
    const char **values = calloc(count + 1, sizeof *values), **next = values;
    if (!values)
        abort();
    for (; *terms; terms++)
        if (strncmp(*terms, opening, length) == 0)
            *next++ = *terms + length;
    return values;
}

/* As TRITON_CACHE_DIR and CUDA_TILE_TEMP_DIR do. Without it, a toolkit goes by HOME or TMPDIR. */
static bool names_a_toolkit_folder(const char *name)
{
    static const char *const patterns[] = {"*_CACHE_DIR", "*_TEMP_DIR", "*_TMP_DIR",
                                           "TORCH_EXTENSIONS_DIR", "CUDA_CACHE_PATH"};
    for (int i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* Sends every cache and temporary file of the compilers that run here to its own folder. */
static void enter_home(const char *home)
{
    static const char *const folders[] = {"HOME", "TMPDIR", "XDG_CACHE_HOME", "TRITON_HOME"};
    for (int i = 0; i < COUNT_OF(folders); i++)
        setenv(folders[i], home, 1);
    for (int i = 0; environ[i];) {
        char name[256];
        int length = (int)strcspn(environ[i], "=");
        snprintf(name, sizeof name, "%.*s", length, environ[i]);
        if (names_a_toolkit_folder(name) && getenv(name))
            unsetenv(name); /* Later entries move up. */
        else
            i++;
    }
}

Mechanisms terms_accept(const char *const *terms, const char *home, bool gpu)
{
    const char **mechanisms = values_new(terms, TERM_MECHANISMS),
               **readable = values_new(terms, TERM_READ);
    const char **hidden = values_new(terms, TERM_HIDE);
    const char **ephemeral = values_new(terms, TERM_EPHEMERAL);
    Confinement confinement = {
        .mechanisms = mechanisms[0] ? (Mechanisms)strtoul(mechanisms[0], NULL, 10) : CONFINE_ALL,
        .folder = home,
        .ephemeral = ephemeral[0] != NULL,
        .readable = readable,
        .hidden = hidden,
        .gpu = gpu,
    };
    Mechanisms failed = confinement.mechanisms & ~confine_self(&confinement);
    enter_home(home);
    free((void *)mechanisms);
    free((void *)readable);
    free((void *)hidden);
    free((void *)ephemeral);
    return failed;
}

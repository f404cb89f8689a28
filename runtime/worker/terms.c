/* Turns the words into a Confinement. */
#include "runtime/worker/terms.h"

#include <stdlib.h>
#include <string.h>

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
    free((void *)mechanisms);
    free((void *)readable);
    free((void *)hidden);
    free((void *)ephemeral);
    return failed;
}

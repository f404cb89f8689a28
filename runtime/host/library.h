/* Shared libraries that are loaded when first needed. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* For an environment variable that a library reads as it starts, and that workers must not inherit.
 * The user's own value counts first. Pass the result to setting_withdraw. */
static inline bool setting_suggest(const char *name, const char *value)
{
    return !getenv(name) && setenv(name, value, 0) == 0;
}

static inline void setting_withdraw(const char *name, bool suggested)
{
    if (suggested)
        unsetenv(name);
}

/* Stores the address of a function in *pointer, which ISO C allows no cast to do. */
static inline bool library_function(void *library, const char *name, void *pointer)
{
    void *address = dlsym(library, name);
    memcpy(pointer, (void *)&address, sizeof address);
    return address != NULL;
}

/* For tables of functions. Names pass through macros first, as CUDA renames many to NAME_v2. */
#define LIBRARY_NAME(name) #name
#define LIBRARY_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define LIBRARY_LOAD(library, table, name)                                                         \
    library_function(library, LIBRARY_NAME(name), (void *)&(table).name)

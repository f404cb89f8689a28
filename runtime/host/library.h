/* Shared libraries that are loaded when first needed. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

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

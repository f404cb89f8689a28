/* The demangler is that of the C++ library, if the system has one. */
#include "runtime/timer/names.h"

#include "runtime/host/library.h"

enum { REMEMBERED = 256 };

static char *demangle(const char *symbol)
{
    static char *(*function)(const char *, char *, size_t *, int *);
    static bool sought;
    if (!sought) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        if (library)
            library_function(library, "__cxa_demangle", (void *)&function);
        sought = true;
    }
    int status = 0;
    return function ? function(symbol, NULL, NULL, &status) : NULL;
}

static const char *shorten(char *name)
{
    size_t end = strlen(name);
    for (int depth = 0; end > 0 && (depth > 0 || name[end - 1] == ')');) {
        end--;
        depth += (name[end] == ')') - (name[end] == '(');
    }
    name[end] = '\0';
    return strncmp(name, "void ", 5) == 0 ? name + 5 : name;
}

const char *kernel_name(const char *symbol)
{
    static struct {
        const char *symbol, *name;
    } known[REMEMBERED];
    if (!symbol || strncmp(symbol, "_Z", 2) != 0)
        return symbol ? symbol : "kernel";
    for (int i = 0; i < REMEMBERED; i++) {
        if (!known[i].symbol) {
            char *name = demangle(symbol);
            known[i].symbol = symbol;
            known[i].name = name ? shorten(name) : symbol;
        }
        if (known[i].symbol == symbol)
            return known[i].name;
    }
    return symbol;
}

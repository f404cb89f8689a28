/* Preloaded, this names the CPU "Test CPU", since a suite resumes only on the device it began on.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

FILE *fopen(const char *path, const char *mode)
{
    static char text[] = "model name\t: Test CPU\ncpu MHz\t\t: 3000\n";
    if (strcmp(path, "/proc/cpuinfo") == 0)
        return fmemopen(text, strlen(text), "r");
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return next(path, mode);
}

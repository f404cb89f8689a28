/* Loads and calls the library that einsum/emit's text was compiled to. */
#include "runtime/judge/reference.h"

#include <stdlib.h>

#include "runtime/host/library.h"

/* OpenMP's idle threads spin for a while, which would take cores from the next timed call. */
static void *open_without_spinning(const char *path)
{
    bool ours = setting_suggest("GOMP_SPINCOUNT", "0");
    void *library = dlopen(path, RTLD_NOW | RTLD_NODELETE); /* Those threads outlive it. */
    setting_withdraw("GOMP_SPINCOUNT", ours);
    return library;
}

bool reference_open(Reference *reference, const char *library, Verdict *verdict)
{
    void *handle = open_without_spinning(library);
    if (!handle || !library_function(handle, ENTRY_NAME, (void *)&reference->entry) ||
        !library_function(handle, "sol_reference_error", (void *)&reference->error))
        return verdict_fail(verdict, STATUS_INVALID_REFERENCE, "cannot load the reference: %s",
                            dlerror());
    reference->library = handle;
    return true;
}

void reference_close(Reference *reference)
{
    if (reference->library)
        dlclose(reference->library);
    *reference = (Reference){0};
}

bool reference_run(const Reference *reference, const Arguments *arguments, char *base,
                   Verdict *verdict)
{
    Value values[MAX_ARGUMENTS];
    arguments_resolve(values, arguments, base);
    const char *launch_error = reference->entry(values);
    const char *error = reference->error();
    if (!error && !launch_error)
        return true;
    return verdict_fail(verdict, STATUS_INVALID_REFERENCE, "the reference failed: %s",
                        error ? error : launch_error);
}

/* Stands in for the folders named cuda when the project is built without the CUDA Toolkit. */
#include "runtime/worker/worker.h"

static const char reason[] = "solrun was built without the CUDA Toolkit (nvcc and CUPTI)";

Device *cuda_open(int ordinal, Diag *diag)
{
    diag_error(diag, NOWHERE, "cannot use cuda:%d: %s", ordinal, reason);
    return NULL;
}

static void refuse(int ordinal, Reply *reply)
{
    (void)ordinal;
    reply_fail(reply, REPLY_BROKEN, reason);
}

const Backend cuda_backend = {.start = refuse};

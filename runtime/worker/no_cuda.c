/* Stands in for the folder cuda when the project is built without the CUDA Toolkit. */
#include "runtime/worker/worker.h"

static void refuse(int ordinal, bool timed, Reply *reply)
{
    (void)ordinal, (void)timed;
    reply_fail(reply, REPLY_BROKEN, NO_CUDA_REASON);
}

const Backend cuda_backend = {.start = refuse};

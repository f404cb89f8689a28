/* The guest for native solutions. */
#include "runtime/host/library.h"
#include "runtime/worker/worker.h"

void native_guest(Job *job, int kind, const Value *values, const char *text)
{
    static Entry entry;
    const char *error = NULL;
    if (kind == REQUEST_LOAD) {
        void *library = dlopen(text, RTLD_NOW);
        if (!library || !library_function(library, ENTRY_NAME, (void *)&entry))
            error = dlerror();
    } else if (kind == REQUEST_CALL) {
        error = entry ? entry(values) : "nothing is loaded";
    }
    if (error)
        job_answer(job, REPLY_FAILED, error);
}

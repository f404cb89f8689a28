#include "solar/count/count.h"

Cost *count_kernel(Arena *arena, const Sizes *sizes, ValueSource source, Diag *diag)
{
    (void)arena, (void)source;
    diag_unsupported(diag, sizes->kernel->span, "this build has no counter");
    return NULL;
}

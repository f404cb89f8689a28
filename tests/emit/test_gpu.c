/* Emitted CUDA against the interpreter. Skipped without a GPU. */
#include "tests/emit/harness.h"

int main(void)
{
    if (!have_nvcc() || !have_gpu())
        return EXIT_SKIPPED;
    harness_open();
    int failed = run_all_cases(EMIT_CUDA);
    harness_close();
    return failed != 0;
}

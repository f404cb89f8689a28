/* Each CUDA solution passes under solrun. Skipped without a GPU. */
#include "tests/problems/collection.h"

static void solution_passes(void **state)
{
    const Entry *entry = *state;
    assert_status(entry, entry->solution, (const char *[]){NULL}, "PASSED");
    assert_passes_at_odd_sizes(entry);
}

int main(void)
{
    if (!have_nvcc() || !have_gpu())
        return EXIT_SKIPPED;
    return test_each("solutions", solution_passes, ".cu") != 0;
}

/* Emitted CUDA against the interpreter. Skipped without a GPU. */
#include <dlfcn.h>

#include "tests/emit/harness.h"

static bool have_gpu(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return false;
    int (*start)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
    int (*count_devices)(int *) = (int (*)(int *))dlsym(driver, "cuDeviceGetCount");
    int count = 0;
    return start && count_devices && start(0) == 0 && count_devices(&count) == 0 && count > 0;
}

int main(void)
{
    if (!have_nvcc() || !have_gpu())
        return EXIT_SKIPPED;
    harness_open();
    int failed = run_all_cases(EMIT_CUDA);
    harness_close();
    return failed != 0;
}

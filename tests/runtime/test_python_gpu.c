/* solrun with Python, on a GPU. Skipped where there is none. */
#include "tests/runtime/python.h"

int main(void)
{
    if (!gpu_is_present() || !python_is_present())
        return EXIT_SKIPPED;
    scenario_device = "cuda";
    scenarios_filter();
    const struct CMUnitTest tests[] = {PYTHON_SCENARIOS};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

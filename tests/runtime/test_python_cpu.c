/* solrun with Python, on the CPU. */
#include "tests/runtime/python.h"

int main(void)
{
    if (!python_is_present())
        return EXIT_SKIPPED;
    scenario_device = "cpu";
    scenarios_filter();
    const struct CMUnitTest tests[] = {PYTHON_SCENARIOS};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

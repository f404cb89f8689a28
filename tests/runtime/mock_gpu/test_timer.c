/* The CUPTI timer against a mock library: which records count, and what a bad one does. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "runtime/timer/cuda/cupti.h"
#include "tests/runtime/mock_gpu/libraries/cupti.h"

/* As large as real stamps, where a double could not tell nanoseconds apart. */
static const uint64_t epoch = UINT64_C(1800000000000000001);

static void starts_only_with_a_free_library_of_its_version(void **state)
{
    (void)state;
    mock_cupti.version += 10000;
    assert_non_null(strstr(cupti_start(), "was built for"));
    mock_cupti.version -= 10000;
    mock_cupti.taken = true;
    assert_non_null(strstr(cupti_start(), "profiler or debugger"));
    mock_cupti.taken = false;
    assert_null(cupti_start());
    assert_false(mock_cupti.enabled >> CUPTI_ACTIVITY_KIND_KERNEL & 1); /* It serialises. */
}

static void kernels_copies_and_memsets_count(void **state)
{
    (void)state;
    mock_cupti_record(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, epoch + 1000, epoch + 4001);
    mock_cupti_record(CUPTI_ACTIVITY_KIND_MEMSET, epoch, epoch + 500);
    mock_cupti_record(CUPTI_ACTIVITY_KIND_MEMCPY, epoch + 5000, epoch + 6000);
    mock_cupti_record(CUPTI_ACTIVITY_KIND_MEMCPY2, epoch + 6000, epoch + 7003);
    Sample sample;
    assert_null(cupti_collect(&sample, NULL, NULL));
    assert_int_equal(sample.span_ns, 7003);
    assert_int_equal(sample.busy_ns, 5504);
    assert_int_equal(sample.activities, 4);
    assert_null(cupti_collect(&sample, NULL, NULL));
    assert_int_equal(sample.activities, 0);
}

static void only_the_flush_that_leads_a_call_is_left_out(void **state)
{
    (void)state;
    Lead flush = {.names = {"memset"}};
    Sample sample;
    mock_cupti_record(CUPTI_ACTIVITY_KIND_MEMSET, epoch + 900, epoch + 950);
    mock_cupti_record(CUPTI_ACTIVITY_KIND_MEMSET, epoch, epoch + 500);
    mock_cupti_record(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, epoch + 1000, epoch + 2000);
    assert_null(cupti_collect(&sample, NULL, &flush));
    assert_int_equal(sample.span_ns, 1100);
    mock_cupti_record(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, epoch, epoch + 100);
    mock_cupti_record(CUPTI_ACTIVITY_KIND_MEMSET, epoch + 100, epoch + 500);
    assert_non_null(strstr(cupti_collect(&sample, NULL, &flush), "do not begin with the flush"));
}

static const char *collect_one(uint64_t start, uint64_t end)
{
    Sample sample;
    mock_cupti_record(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, start, end);
    return cupti_collect(&sample, NULL, NULL);
}

static void bad_records_void_one_sample_only(void **state)
{
    (void)state;
    assert_non_null(strstr(collect_one(0, 0), "without valid times"));
    assert_non_null(strstr(collect_one(epoch, epoch - 1), "without valid times"));
    mock_cupti.dropped = 1;
    assert_non_null(strstr(collect_one(epoch, epoch + 1), "dropped"));
    mock_cupti.incomplete = true;
    assert_non_null(collect_one(epoch, epoch + 1));
    mock_cupti.incomplete = false;
    assert_null(collect_one(epoch, epoch + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(starts_only_with_a_free_library_of_its_version),
        cmocka_unit_test(kernels_copies_and_memsets_count),
        cmocka_unit_test(only_the_flush_that_leads_a_call_is_left_out),
        cmocka_unit_test(bad_records_void_one_sample_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every problem compiles, and has workloads that can be counted and that fit a GPU. */
#include "tests/problems/collection.h"

static void has_enough_distinct_workloads(void **state)
{
    const WorkloadList *workloads = &((const Entry *)*state)->workloads;
    assert_in_range(workloads->count, 8, 100);
    for (int i = 0; i < workloads->count; i++)
        for (int j = 0; j < i; j++)
            assert_string_not_equal(workloads->items[i].uuid, workloads->items[j].uuid);
}

static void counts_every_workload(void **state)
{
    const Entry *entry = *state;
    Diag diag = diag_to_stderr();
    for (int i = 0; i < entry->workloads.count; i++) {
        const Cost *cost =
            problem_cost(entry->arena, entry->problem, &entry->workloads.items[i], false, &diag);
        assert_non_null(cost);
        assert_false(cost->draw_invalid);
        assert_true(mpz_sgn(cost->read) > 0 && mpz_sgn(cost->written) > 0);
        double bytes = 0;
        for (int t = 0; t < cost->ntensors; t++)
            bytes += mpz_get_d(cost->tensors[t].declared);
        assert_in_range((uint64_t)bytes, 1, i == 0 ? 1 << 18 : UINT64_C(3) << 30);
    }
    assert_int_equal(diag.warnings, 0);
}

int main(void)
{
    return test_each("workloads", has_enough_distinct_workloads, NULL) +
               test_each("counts", counts_every_workload, NULL) !=
           0;
}

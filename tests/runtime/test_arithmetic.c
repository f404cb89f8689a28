/* The parts of the judge that are plain arithmetic: samples, scores, formats and the rule. */
#include "runtime/device/device.h"
#include "runtime/judge/hardware.h"
#include "runtime/judge/rule.h"
#include "runtime/results/score.h"
#include "runtime/timer/sample.h"
#include "tests/runtime/solrun.h"

static void a_sample_spans_gaps_and_ignores_the_clock_origin(void **state)
{
    (void)state;
    for (uint64_t origin = 1; origin < 30000; origin += 10000) {
        Activity records[5];
        for (uint64_t i = 0; i < 5; i++)
            records[i * 3 % 5] = (Activity){origin + i * 50000, origin + i * 50000 + 4000, "k", 0};
        Sample sample;
        assert_true(sample_from_activities(&sample, records, 5));
        assert_int_equal(sample.span_ns, 204000);
        assert_int_equal(sample.busy_ns, 20000);
        assert_int_equal(sample.activities, 5);
    }
    Sample sample;
    Activity overlapping[] = {{10, 100, "a", 0}, {20, 30, "b", 1}, {90, 120, "c", 1}};
    assert_true(sample_from_activities(&sample, overlapping, 3));
    assert_int_equal(sample.span_ns, 110);
    assert_int_equal(sample.busy_ns, 110);
}

static void scores_and_medians(void **state)
{
    (void)state;
    assert_true(sol_score(5, 5, 1) == 0.5 && sol_score(2, 4, 1) == 0.75 &&
                sol_score(7, 3, 1) == 0.25);
    assert_true(sol_score(1, 5, 1) == 1 && sol_score(0.5, 5, 1) == 1);
    assert_true(sol_score(1, 1, 1) == 1 && sol_score(1.5, 1, 1) == 0 && sol_score(2, 0.5, 1) == 0);
    assert_true(median((double[]){9, 1, 2}, 3) == 2 && median((double[]){9, 1, 2, 4}, 4) == 3);
}

/* Every code decodes as by the format table; it and the points between codes encode alike. */
static void small_floats_match_the_format_table(void **state)
{
    (void)state;
    static const FormatId small[] = {FMT_E2M1, FMT_E8M0, FMT_E4M3, FMT_E5M2, FMT_F16, FMT_BF16};
    for (int f = 0; f < COUNT_OF(small); f++) {
        Encoding e = encoding_of(small[f]);
        for (uint64_t code = 0; code <= UINT64_MAX >> (64 - e.bits); code++) {
            uint64_t following = code + 1;
            float value = (float)format_load(small[f], &code, 0);
            float next = (float)format_load(small[f], &following, 0);
            assert_true(isnan(value) ? isnan(decode(&e, e.bits, code))
                                     : decode(&e, e.bits, code) == value);
            if (small[f] == FMT_E8M0 && code > 0 && isfinite(value))
                assert_int_equal(encode_real(&e, e.bits, value), code);
            for (int k = 0; k < 4 && small[f] != FMT_E8M0 && isfinite(next - value); k++) {
                float between = value + (next - value) / 4 * (float)k;
                uint64_t expected = 0;
                format_store(small[f], &expected, 0, between);
                assert_int_equal(encode_real(&e, e.bits, between), expected);
            }
        }
        assert_true(decode(&e, e.bits, encode_real(&e, e.bits, 3.4e38F)) == e.largest);
    }
}

static void relabelling_is_a_permutation(void **state)
{
    (void)state;
    for (uint64_t range = 1; range < 300; range++) {
        bool seen[300] = {false};
        for (uint64_t value = 0; value < range; value++) {
            uint64_t label = random_permute(range, range, value);
            assert_true(label < range && !seen[label]);
            seen[label] = true;
        }
    }
}

static Mismatch compare(const float *actual, const float *expected, int count, Tolerance tolerance,
                        Errors *errors)
{
    Comparison comparison = {encoding_of(FMT_F32),
                             count,
                             actual,
                             expected,
                             .atol = tolerance.max_atol,
                             .rtol = tolerance.max_rtol,
                             .allow_negative_inf = tolerance.allow_negative_inf};
    Tally tally = {0};
    for (int i = 0; i < count; i++)
        tally_element(&tally, &comparison, 32, i);
    return rule_apply(&tally, &tolerance, errors);
}

static void minus_infinity_matches_only_itself(void **state)
{
    (void)state;
    Tolerance lenient = default_tolerance;
    lenient.allow_negative_inf = true;
    const float masked[] = {-INFINITY, 1}, zero[] = {0, 1}, nan[] = {NAN, 1}, top[] = {INFINITY, 1};
    Errors errors;
    assert_int_equal(compare(masked, masked, 2, lenient, &errors), MISMATCH_NONE);
    assert_int_equal(compare(masked, masked, 1, lenient, &errors), MISMATCH_NONE);
    assert_int_equal(compare(masked, masked, 2, default_tolerance, &errors), MISMATCH_NOT_FINITE);
    assert_int_equal(compare(top, top, 2, lenient, &errors), MISMATCH_NOT_FINITE);
    assert_int_equal(compare(zero, masked, 2, lenient, &errors), MISMATCH_NOT_FINITE);
    assert_true(errors.has_inf && !errors.has_nan && errors.max_absolute == 0);
    assert_int_equal(compare(nan, masked, 2, lenient, &errors), MISMATCH_NOT_FINITE);
    assert_int_equal(compare(zero, nan, 2, lenient, &errors), MISMATCH_NOT_FINITE);
    assert_true(errors.has_nan && !errors.has_inf);
}

static void ratio_cap_and_zeros(void **state)
{
    (void)state;
    const float expected[] = {4, 4, 4, 0}, edge[] = {5.5F, 4, 4, 0.5F}, off[] = {4, 4, 8, 0};
    Tolerance tolerance = {.max_atol = 0.5, .max_rtol = 0.25, .required_matched_ratio = 1};
    Errors errors;
    assert_int_equal(compare(edge, expected, 4, tolerance, &errors), MISMATCH_NONE);
    assert_true(errors.max_absolute == 1.5 && errors.max_relative == 1);
    assert_int_equal(compare(off, expected, 4, tolerance, &errors), MISMATCH_TOO_MANY);
    tolerance.required_matched_ratio = 0.75;
    tolerance.has_error_cap = true;
    tolerance.max_error_cap = 4;
    assert_int_equal(compare(off, expected, 4, tolerance, &errors), MISMATCH_NONE);
    tolerance.max_error_cap = 3.9;
    assert_int_equal(compare(off, expected, 4, tolerance, &errors), MISMATCH_ABOVE_CAP);
    const float tiny[] = {0x3p-20F, 0x4p-20F}, zeros[] = {0, 0};
    assert_int_equal(compare(zeros, tiny, 2, tolerance, &errors), MISMATCH_ALL_ZERO);
    assert_true(errors.max_absolute == 0x5p-20 && errors.max_relative == 0x5p-20);
    assert_int_equal(compare(zeros, zeros, 2, tolerance, &errors), MISMATCH_NONE);
}

static void integers_that_f32_confuses_are_noticed(void **state)
{
    (void)state;
    const int64_t actual = (1 << 24) + 1, expected = 1 << 24;
    Tally tally = {0};
    tally_element(&tally, &(Comparison){encoding_of(FMT_I64), 1, &actual, &expected, .atol = 0}, 64,
                  0);
    assert_true(tally.bad == 0 && tally.unequal_integers == 1);
}

static void a_gpu_gets_its_own_spec_at_its_top_clock(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    Diag diag = {0};
    Device gpu = {.id = {DEVICE_CUDA, 0},
                  .name = "NVIDIA H100 80GB HBM3",
                  .cores = 132,
                  .major = 9,
                  .top_mhz = 1980,
                  .memory_bytes_per_s = 3352.32e9};
    const Roof *roof = device_roof(arena, &gpu, NULL, PRECISION_UNSET, &diag);
    assert_false(roof->hardware->estimate);
    assert_true(roof_peak(roof, UNIT_BF16) == 132 * 4096 * 1980e6);
    assert_null(device_roof(arena, &gpu, "b200", PRECISION_UNSET, &diag));
    snprintf(gpu.name, sizeof gpu.name, "NVIDIA Unheard-of");
    roof = device_roof(arena, &gpu, NULL, PRECISION_UNSET, &diag);
    assert_true(roof->hardware->estimate && roof->hardware->sms == 132);
    /* As an integrated GPU is read. */
    gpu.memory_bytes_per_s = 0;
    assert_null(device_roof(arena, &gpu, NULL, PRECISION_UNSET, &diag));
    snprintf(gpu.name, sizeof gpu.name, "NVIDIA GB10");
    gpu.cores = 48;
    assert_true(device_roof(arena, &gpu, NULL, PRECISION_UNSET, &diag)->hardware->dram_gb_per_s ==
                273.2);
    text_free(&diag.log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_spans_gaps_and_ignores_the_clock_origin),
        cmocka_unit_test(scores_and_medians),
        cmocka_unit_test(small_floats_match_the_format_table),
        cmocka_unit_test(relabelling_is_a_permutation),
        cmocka_unit_test(minus_infinity_matches_only_itself),
        cmocka_unit_test(ratio_cap_and_zeros),
        cmocka_unit_test(integers_that_f32_confuses_are_noticed),
        SCRATCH_TEST(a_gpu_gets_its_own_spec_at_its_top_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

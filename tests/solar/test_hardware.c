/* The specs against their vendors' dense peaks, and the pricing of a cost. */
#include <string.h>

#include "solar/hardware/roofline.h"
#include "tests/solar/fixture.h"

static Roof *roof_of(Fixture *f, const char *name)
{
    return roof_new(f->arena, MUST(hardware_load(f->arena, name, &f->diag)), 0, PRECISION_UNSET);
}

static Cost *cost_of(Fixture *f, FormatId format, double flops, double read, double written)
{
    Cost *cost = cost_new(f->arena);
    mpz_ptr count = arena_mpz(f->arena);
    mpz_set_d(count, flops);
    work_add_contraction(f->arena, &cost->work, format, count);
    mpz_set_d(cost->read, read);
    mpz_set_d(cost->written, written);
    return cost;
}

static void test_dense_peaks(void **state)
{
    static const FormatId priced[] = {FMT_BF16, FMT_E4M3, FMT_E2M1, FMT_I8, FMT_F64};
    static const struct {
        const char *name;
        double gb_per_s, fp32, tf32, tflops[5]; /* A missing unit has the next wider one's rate. */
    } peaks[] = {
        {"b200", 7672, 56.8, 909, {1819, 3637, 7274, 3637, 28.4}},
        {"b300", 8000, 70.3, 1125, {2250, 4500, 13500, 4500, 1.1}},
        {"h100-sxm", 3350, 61.8, 494.7, {989.4, 1978.9, 1978.9, 1978.9, 61.8}},
        {"h100-pcie", 2000, 47.3, 378, {756, 1513, 1513, 1513, 47.3}},
        {"h200", 4800, 61.8, 494.7, {989.4, 1978.9, 1978.9, 1978.9, 61.8}},
        {"a100-sxm", 2039, 19.5, 156, {312, 312, 312, 624, 19.5}},
        {"gb200", 8000, 78.1, 1250, {2500, 5000, 10000, 5000, 39.1}},
        {"gb300", 8000, 78.1, 1250, {2500, 5000, 15000, 5000, 1.4}},
        {"gh200", 4023, 61.8, 494.7, {989.4, 1978.9, 1978.9, 1978.9, 61.8}},
        {"gh200-144gb", 4917, 61.8, 494.7, {989.4, 1978.9, 1978.9, 1978.9, 61.8}},
        {"h100-nvl", 3940, 52.3, 417.5, {835.5, 1670.5, 1670.5, 1670.5, 52.3}},
        {"h200-nvl", 4890, 52.3, 417.5, {835.5, 1670.5, 1670.5, 1670.5, 52.3}},
        {"h800", 3360, 61.8, 494.7, {989.4, 1978.9, 1978.9, 1978.9, 61.8}},
        {"h20", 4023, 44, 74, {148, 296, 296, 296, 1.16}},
        {"h20-3e", 4800, 44, 74, {148, 296, 296, 296, 1.16}},
        {"a100-40gb", 1555.2, 19.5, 156, {312, 312, 312, 624, 19.5}},
        {"a100-pcie", 1935.4, 19.5, 156, {312, 312, 312, 624, 19.5}},
        {"rtx-pro-6000", 1792, 126, 251.9, {503.8, 1007.6, 2015.2, 1007.6, 1.97}},
        {"gb10", 273.2, 31.3, 62.5, {125, 250, 500, 250, 0.488}},
        {"l4", 300.1, 30.3, 60.5, {121, 242.5, 242.5, 242.5, 0.473}},
        {"a10", 600.2, 31.2, 62.5, {125, 125, 125, 250, 0.98}},
        {"t4", 320, 8.14, 8.14, {65, 65, 65, 130, 0.254}},
        {"l40s", 864, 91.6, 183, {366.4, 733, 733, 733, 1.43}},
        {"rtx-4090", 1008, 82.6, 82.6, {165.2, 660.6, 660.6, 660.6, 1.29}},
        {"rtx-5090", 1792, 104.8, 104.8, {209.5, 838, 1676, 838, 1.64}},
        {"rtx-a6000", 768, 38.7, 77.4, {154.8, 154.8, 154.8, 309.7, 0.605}},
        {"jetson-thor", 273, 8.04, 129, {258.5, 517, 1035, 517, 8.04}},
        {"mi300x", 5300, 163.4, 653.7, {1307.4, 2614.9, 2614.9, 2614.9, 163.4}},
        {"mi355x", 8000, 157.3, 157.3, {2517, 5033, 10066, 5033, 78.6}},
    };
    Fixture *f = *state;
    for (int i = 0; i < COUNT_OF(peaks); i++) {
        Roof *roof = roof_of(f, peaks[i].name);
        for (int k = 0; k < COUNT_OF(priced); k++) {
            Bound bound = roof_bound(f->arena, roof, cost_of(f, priced[k], 1e9, 1e6, 0));
            assert_near(1 / bound.compute_ms, peaks[i].tflops[k], 0.006);
            assert_near(1 / bound.memory_ms, peaks[i].gb_per_s, 1e-12);
        }
        Cost *single = cost_of(f, FMT_F32, 1e9, 0, 0);
        single->precision = PRECISION_TF32;
        assert_near(1 / roof_bound(f->arena, roof, single).sol_ms, peaks[i].tf32, 0.006);
        roof->precision = PRECISION_STRICT;
        assert_near(1 / roof_bound(f->arena, roof, single).sol_ms, peaks[i].fp32, 0.006);
    }
}

static void test_every_figure_has_a_source(void **state)
{
    Fixture *f = *state;
    int count = 0;
    for (Hardware **each = hardware_all(f->arena); *each; each++, count++) {
        for (int i = 0; i < (*each)->nfigures; i++)
            assert_non_null(strpbrk(MUST((*each)->figures[i].source), " /")); /* Not a bare key. */
        for (int i = 0; i < (*each)->device_names.count; i++)
            assert_string_equal(
                MUST(hardware_for_device(f->arena, (*each)->device_names.items[i]))->name,
                (*each)->name);
        for (int i = 0; i < (*each)->aliases.count; i++)
            assert_string_equal(roof_of(f, (*each)->aliases.items[i])->hardware->name,
                                (*each)->name);
        assert_string_equal(roof_of(f, (*each)->name)->hardware->name, (*each)->name);
    }
    assert_int_equal(count, 29);
    assert_non_null(MUST(hardware_figure(roof_of(f, "b300")->hardware, "int8"))->doubtful);
}

static void test_wide_operands_take_the_16_bit_rate(void **state)
{
    const Roof *b200 = roof_of(*state, "b200"), *geforce = roof_of(*state, "rtx-4090");
    assert_int_equal(roof_unit(b200, FMT_F32, PRECISION_DEFAULT), UNIT_FP16);
    assert_int_equal(roof_unit(b200, FMT_I64, PRECISION_DEFAULT), UNIT_FP16);
    assert_int_equal(roof_unit(b200, FMT_I32, PRECISION_STRICT), UNIT_FP32);
    assert_int_equal(roof_unit(b200, FMT_BF16, PRECISION_STRICT), UNIT_BF16);
    assert_near(roof_peak(geforce, roof_unit(geforce, FMT_F16, PRECISION_DEFAULT)), 330.3e12, 1e-3);
}

static void test_times_are_exact(void **state)
{
    Fixture *f = *state;
    Roof *roof = roof_of(f, "b200");
    Cost *cost = cost_of(f, FMT_BF16, 148.0 * 8192 * 1500000, 7672000, 0);
    work_add(f->arena, &cost->work, &cost_of(f, FMT_E4M3, 148.0 * 8192 * 1500000, 0, 0)->work);
    Bound bound = roof_bound(f->arena, roof, cost);
    assert_int_equal(mpq_cmp_ui(bound.sol, 3, 2), 0);
    assert_int_equal(mpq_cmp_ui(bound.memory, 1, 1000), 0);
    assert_true(bound.compute_bound && !bound.below_launch && bound.attainable_ms > bound.sol_ms);
    for (int power = 60; power < 80; power++) {
        double flops = (double)(1ULL << (power - 40)) * 0x1p40;
        bound = roof_bound(f->arena, roof, cost_of(f, FMT_BF16, flops, 0, 0));
        assert_true(bound.sol_ms == flops / (148.0 * 8192 * 1500000));
    }
}

static void test_vector_work_stays_out_of_the_bound(void **state)
{
    Fixture *f = *state;
    Cost *cost = cost_of(f, FMT_BF16, 0, 7672e6, 0);
    mpz_set_d(cost->work.special, 148.0 * 16 * 1500000 * 5);
    Bound bound = roof_bound(f->arena, roof_of(f, "b200"), cost);
    assert_true(bound.sol_ms == 1);
    assert_near(bound.attainable_ms, 5.00064, 1e-9);
}

static void test_writes_may_stay_in_l2(void **state)
{
    Fixture *f = *state;
    Roof *roof = roof_of(f, "h100");
    Cost *small = cost_of(f, FMT_BF16, 0, 3350e3, 3350e3);
    assert_true(roof_bound(f->arena, roof, small).sol_ms == 0.002);
    roof->writes_stay_in_l2 = true;
    assert_true(roof_bound(f->arena, roof, small).sol_ms == 0.001);
    Cost *large = cost_of(f, FMT_BF16, 0, 0, (50 << 20) + 3350e6);
    assert_true(roof_bound(f->arena, roof, large).sol_ms == 1);
}

static void test_names_and_clocks(void **state)
{
    Fixture *f = *state;
    const Hardware *h100 = roof_of(f, "H100_SXM")->hardware;
    assert_string_equal(roof_of(f, "NVIDIA H100 PCIe")->hardware->name, "h100-pcie");
    assert_null(hardware_for_device(f->arena, "NVIDIA A10G"));
    assert_null(hardware_load(f->arena, "b100", &f->diag));
    assert_reported(f, "unknown GPU 'b100'; give a spec file or one of: a10, a100-40gb, a100-pcie");
    assert_true(hardware_clock(h100, NULL, &f->diag) == 1830);
    assert_true(hardware_clock(h100, "boost", &f->diag) == 1980);
    assert_true(hardware_clock(h100, "1.5 GHz", &f->diag) == 1500);
    static const char *const wrong[] = {"1.5", "0", "-1500", "nan", "turbo", "1500x", ""};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        assert_true(hardware_clock(h100, wrong[i], &f->diag) == 0);
        assert_reported(f, "locked (1410), datasheet (1830), boost (1980)");
    }
}

static void test_estimates_err_fast(void **state)
{
    Fixture *f = *state;
    const Hardware *nvl = hardware_estimate(f->arena, "H100 NVL", 9, 0, 132, 1785, 3900, 0);
    assert_true(nvl->estimate && nvl->per_clock[UNIT_BF16] == 4096);
    assert_true(hardware_estimate(f->arena, "Orin", 8, 7, 16, 1300, 200, 0)->per_clock[UNIT_BF16] ==
                2048);
    const Hardware *v100 = hardware_estimate(f->arena, "V100", 7, 0, 80, 1530, 900, 0);
    assert_true(v100->per_clock[UNIT_FP64] >= 64 && v100->per_clock[UNIT_FP16] >= 1024);
    const Hardware *pro = hardware_estimate(f->arena, "RTX PRO 5000", 12, 0, 110, 2400, 1344, 0);
    assert_true(pro->per_clock[UNIT_BF16] == 1024 && pro->per_clock[UNIT_TF32] == 512);
    const Hardware *next = hardware_estimate(f->arena, "Next", 10, 7, 200, 2400, 20000, 0);
    assert_true(next->per_clock[UNIT_BF16] == 2 * 8192 && next->per_clock[UNIT_FP4] == 2 * 49152);
}

static Hardware *own_spec(Fixture *f, const char *sms, const char *rates, const char *clocks)
{
    const char *text = arena_printf(f->arena,
                                    "{'sms': %s, 'flops_per_sm_clock': {%s}, 'memory': "
                                    "{'dram_gb_per_s': 900}, 'clocks_mhz': %s}",
                                    sms, rates, clocks);
    return hardware_load(f->arena, write_quoted(f, "own.json", text), &f->diag);
}

static void test_own_spec(void **state)
{
    static const char *const wrong[][4] = {
        {"80", "'fp32': 128, 'FP16': 1024", "{'a': 1}", "did you mean 'fp16'"},
        {"80", "'fp16': 1024", "{'a': 1}", "'fp32' is missing"},
        {"80", "'fp32': 0", "{'a': 1}", "'fp32' must lie between"},
        {"80", "'fp32': NaN", "{'a': 1}", "'fp32' must lie between"},
        {"80", "'fp32': {'source': 'x'}", "{'a': 1}", "'value' is missing"},
        {"80.5", "'fp32': 128", "{'a': 1}", "whole number"},
        {"'8,0'", "'fp32': 128", "{'a': 1}", "'sms' must be a number, not \"8,0\""},
        {"80", "'fp32': 128", "{}", "names no clock"},
        {"80", "'fp32': 128", "{'a': 1}, 'default_clock': 'b'", "has no clock 'b'"},
    };
    Fixture *f = *state;
    Hardware *v100 = MUST(own_spec(f, "80", "'fp32': 128, 'fp16': 1024", "{'a': 1530, 'b': 1290}"));
    Roof *roof = roof_new(f->arena, v100, 0, PRECISION_UNSET);
    assert_near(roof_peak(roof, roof_unit(roof, FMT_BF16, PRECISION_DEFAULT)), 125.3e12, 1e-3);
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        assert_null(own_spec(f, wrong[i][0], wrong[i][1], wrong[i][2]));
        assert_reported(f, wrong[i][3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_dense_peaks),
        FIXTURE_TEST(test_every_figure_has_a_source),
        FIXTURE_TEST(test_wide_operands_take_the_16_bit_rate),
        FIXTURE_TEST(test_times_are_exact),
        FIXTURE_TEST(test_vector_work_stays_out_of_the_bound),
        FIXTURE_TEST(test_writes_may_stay_in_l2),
        FIXTURE_TEST(test_names_and_clocks),
        FIXTURE_TEST(test_estimates_err_fast),
        FIXTURE_TEST(test_own_spec),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Calibrates a make-believe device whose ceilings are known, and estimates with the result. */
#include "runtime/calibrate/calibrate.h"
#include "tests/runtime/solrun.h"

#define assert_close(value, expected) assert_float_equal((value) / (expected), 1, 2e-3)

/* Launches in 1 us and waits 1 us for memory. Rates are in amounts a microsecond. */
typedef struct Known {
    Prober prober;
    double read, copy, write, bf16;
} Known;

static double known_time(Prober *prober, Probe probe)
{
    const Known *known = (Known *)prober;
    double size = (double)probe.size, copy = 2 + size / known->copy;
    const double us[] = {
        [PROBE_EMPTY] = 1,
        [PROBE_READ] = 2 + size / known->read,
        [PROBE_COPY] = copy,
        [PROBE_WRITE] = 2 + size / known->write,
        [PROBE_GATHER] = copy + 0.5,
        [PROBE_REDUCE] = copy + 0.25,
        [PROBE_EXCHANGE] = copy + 1.25,
        [PROBE_VECTOR] = size / 50e6,
        [PROBE_SPECIAL] = size / 4e6,
        [PROBE_PRODUCT] = probe.unit == UNIT_BF16 ? 3 + 2 * pow(size, 3) / known->bf16 : 0,
    };
    return us[probe.kind];
}

static const Known usual = {{.time = known_time, .most_bytes = 1 << 30}, 3e6, 2e6, 1e6, 700e6};

static const Hardware *parse(Arena *arena, const char *text, Diag *diag)
{
    return hardware_parse(arena, source_from_text(arena, "spec.json", text, strlen(text)), diag);
}

static const Roof *builtin(Arena *arena, const char *name, double mhz)
{
    return roof_new(arena, hardware_load(arena, name, &(Diag){0}), mhz, PRECISION_UNSET);
}

/* Through the text of a spec file. */
static const Hardware *calibrated(Arena *arena, Known known, const Roof *roof, Diag *diag)
{
    const Hardware *measured = calibrate_with(arena, &known.prober, roof, diag);
    assert_non_null(measured);
    Text text = {0};
    hardware_write(&text, measured, "a \"note\"");
    const Hardware *hardware = parse(arena, text_finish(&text, arena), diag);
    assert_non_null(hardware);
    return hardware;
}

static Cost *cost_of(Arena *arena, double read, double written, double flops)
{
    Cost *cost = cost_new(arena);
    mpz_set_d(cost->read, read);
    mpz_set_d(cost->written, written);
    mpz_ptr count = arena_mpz(arena);
    mpz_set_d(count, flops);
    work_add_contraction(arena, &cost->work, FMT_BF16, count);
    return cost;
}

static double estimate_us(Arena *arena, const Cost *cost, double mhz)
{
    const Hardware *hardware = calibrated(arena, usual, builtin(arena, "h100", 1980), &(Diag){0});
    const Roof *roof = roof_new(arena, hardware, mhz, PRECISION_UNSET);
    return 1e3 * roof_bound(arena, roof, cost).attainable_ms;
}

static void traffic_follows_size_and_mix(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    assert_close(estimate_us(arena, cost_of(arena, 8, 8, 0), 0), 2.002);
    assert_close(estimate_us(arena, cost_of(arena, 3e7, 0, 0), 0), 12);
    assert_close(estimate_us(arena, cost_of(arena, 15e6, 15e6, 0), 0), 17);
    assert_close(estimate_us(arena, cost_of(arena, 0, 3e7, 0), 0), 32);
    assert_close(estimate_us(arena, cost_of(arena, 22.5e6, 7.5e6, 0), 0), 14.5);
    assert_close(estimate_us(arena, cost_of(arena, 0, 1e11, 0), 0), 1e5 * (1 + 2e6 / (1 << 30)));
    assert_close(estimate_us(arena, cost_of(arena, 0, 0, 0), 0), 1);
}

static void arithmetic_follows_its_rate_and_the_clock(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    Cost *cost = cost_of(arena, 8, 8, 7e9);
    assert_close(estimate_us(arena, cost, 0), 13);
    assert_close(estimate_us(arena, cost, 990), 25);
    mpz_set_d(cost->work.vector, 5e9);
    assert_close(estimate_us(arena, cost, 0), 101);
    mpz_set_d(cost->work.special, 8e8);
    assert_close(estimate_us(arena, cost, 0), 201);
}

static void dependent_steps_add_their_latency(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    Cost *cost = cost_of(arena, 15e6, 15e6, 0);
    ARENA_PUSH(arena, cost->ops, cost->nops, {.kind = "reduction"});
    ARENA_PUSH(arena, cost->ops, cost->nops, {.kind = "elementwise"});
    assert_close(estimate_us(arena, cost, 0), 17.25);
    ARENA_PUSH(arena, cost->tensors, cost->ntensors, {.format = FMT_I32, .read = cost->read});
    assert_close(estimate_us(arena, cost, 0), 17.75);
    const int64_t shape[] = {2, 100000};
    ARENA_PUSH(arena, cost->tensors, cost->ntensors,
               {.format = FMT_F32, .rank = 2, .shape = shape, .read = cost->read});
    assert_close(estimate_us(arena, cost, 0), 18.75);
}

static void the_bound_stays_as_it_was(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    const Roof *before = builtin(arena, "b300", 0);
    const Hardware *hardware = calibrated(arena, usual, before, &(Diag){0});
    const Roof *after = roof_new(arena, hardware, 0, PRECISION_UNSET);
    Bound a = roof_bound(arena, before, cost_of(arena, 1e9, 1e6, 1e12));
    Bound b = roof_bound(arena, after, cost_of(arena, 1e9, 1e6, 1e12));
    assert_true(mpq_equal(a.compute, b.compute) && mpq_equal(a.memory, b.memory));
    assert_false(hardware->estimate);
    assert_non_null(hardware_figure(hardware, "dram_gb_per_s")->doubtful);
}

static void a_peak_that_was_passed_is_raised(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    Diag diag = {0};
    Known fast = usual;
    fast.read = 5e6;
    const Hardware *hardware = calibrated(arena, fast, builtin(arena, "h100", 0), &diag);
    assert_true(hardware->estimate && hardware->dram_gb_per_s == 4954);
    assert_contains(text_finish(&diag.log, arena), "passed the dram_gb_per_s of 'h100-sxm'");
}

static void a_failure_gives_no_spec(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    Diag diag = {0};
    Known broken = usual;
    broken.prober.error = "it fell off the bus";
    assert_null(calibrate_with(arena, &broken.prober, builtin(arena, "h100", 0), &diag));
    assert_contains(text_finish(&diag.log, arena), "failed: it fell off the bus");
}

static void wrong_curves_are_refused(void **state)
{
    static const char *const wrong[][2] = {
        {"\"copy\": [[2, 1], [2, 1]]", "the sizes of 'copy' must rise"},
        {"\"copy\": [[2, 0]]", "expected [size, rate]"},
        {"\"copy\": [[2, NaN]]", "expected [size, rate]"},
        {"\"copy\": [2, 1]", "expected [size, rate]"},
        {"\"copy\": 5", "must be an array"},
        {"\"cpy\": []", "did you mean 'copy'"},
    };
    Arena *arena = ((Scratch *)*state)->arena;
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        Diag diag = {0};
        const char *text = arena_printf(arena,
                                        "{\"sms\": 1, \"flops_per_sm_clock\": {\"fp32\": 1}, "
                                        "\"memory\": {\"dram_gb_per_s\": 1}, \"clocks_mhz\": "
                                        "{\"a\": 1}, \"attained\": {\"gb_per_s\": {%s}}}",
                                        wrong[i][0]);
        assert_null(parse(arena, text, &diag));
        assert_contains(text_finish(&diag.log, arena), wrong[i][1]);
    }
}

static void the_cpu_gets_a_spec_that_a_run_takes(void **state)
{
    Scratch *scratch = *state;
    const char *path = arena_printf(scratch->arena, "%s/new/cpu.json", scratch->folder);
    Run run = SOLRUN(scratch, "calibrate", "--device", "cpu", "-o", path);
    assert_int_equal(run.code, 0);
    assert_contains(run.output, "special functions");
    const Hardware *cpu = hardware_load(scratch->arena, path, &(Diag){0});
    assert_true(cpu && cpu->estimate && cpu->attained.vector_tflops > 0);
    assert_true(cpu && cpu->attained.flows[FLOW_COPY].count >= 10);
    run = SOLRUN(scratch, "problems/rmsnorm", "--solution", "problems/rmsnorm/solutions/tuned.c",
                 "--only", "1", "--hw", path, "--json");
    assert_outcome(&run, 0, "PASSED", "");
    assert_int_equal(SOLRUN(scratch, "calibrate", "--device", "tpu").code, 2);
    assert_contains(SOLRUN(scratch, "calibrate", "--device", "cpu", "--hw", "h100").errors,
                    "is not for this device");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(traffic_follows_size_and_mix),
        SCRATCH_TEST(arithmetic_follows_its_rate_and_the_clock),
        SCRATCH_TEST(dependent_steps_add_their_latency),
        SCRATCH_TEST(the_bound_stays_as_it_was),
        SCRATCH_TEST(a_peak_that_was_passed_is_raised),
        SCRATCH_TEST(a_failure_gives_no_spec),
        SCRATCH_TEST(wrong_curves_are_refused),
        SCRATCH_TEST(the_cpu_gets_a_spec_that_a_run_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

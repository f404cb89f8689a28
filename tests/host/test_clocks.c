/* Reading and locking clocks, against the stand-in NVML and nothing else. */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>

#include "einsum/support/files.h"
#include "runtime/device/clock_lock.h"
#include "runtime/device/clocks.h"
#include "runtime/device/nvml.h"
#include "tests/host/apart.h"
#include "tests/runtime/mock_gpu/libraries/nvidia-ml.h"

static MockGpu *gpu;
static Device device;

static int setup(void **state)
{
    if (scratch_setup(state) != 0)
        return -1;
    const Scratch *scratch = *state;
    setenv("MOCK_NVML", path_join(scratch->arena, scratch->folder, "gpu"), 1);
    setenv("SOL_LOCK_DIR", scratch->folder, 1);
    unsetenv("SOL_EXECBENCH_GPU_CLK_MHZ");
    unsetenv("SOL_EXECBENCH_DRAM_CLK_MHZ");
    unsetenv("SOL_EXECBENCH_CLOCKS_LOCKED");
    gpu = mock_gpu_map();
    device = (Device){.id = {DEVICE_CUDA, 0},
                      .name = "NVIDIA B200",
                      .bus_id = MOCK_BUS_ID,
                      .uuid = "GPU-mock",
                      .top_mhz = 1980};
    return 0;
}

/* Of some calls, the last of which is made at that clock. */
static ClockRecord watch_calls(unsigned last_mhz)
{
    Arena *arena = arena_new();
    Clocks *clocks = clocks_open(arena, &device);
    clocks_begin(clocks);
    for (int i = 0; i < 10; i++)
        clocks_read(clocks);
    gpu->mhz[0] = last_mhz;
    clocks_read(clocks);
    ClockRecord record = clocks_end(clocks);
    arena_free(arena);
    gpu->mhz[0] = 0;
    return record;
}

static const char *as_json(const Scratch *scratch, ClockRecord record)
{
    Text text = {0};
    json_put_clocks(&text, NULL, &record);
    return text_finish(&text, scratch->arena);
}

static void a_quiet_gpu_raises_no_flag(void **state)
{
    gpu->reasons = 1;
    ClockRecord record = watch_calls(1980);
    assert_false(clocks_drifted(&record) || clocks_throttled(&record));
    assert_contains(as_json(*state, record),
                    "\"sm_mhz\": 1980, \"sm_min_mhz\": 1980, \"sm_max_mhz\": 1980, "
                    "\"memory_mhz\": 2619, \"locked_mhz\": null, \"max_power_w\": 312, "
                    "\"reasons\": [\"idle\"], \"other_processes\": 0}");
}

static void a_sagging_clock_is_flagged_with_its_reasons(void **state)
{
    gpu->reasons = 0x4 | 0x40 | 0x10000;
    ClockRecord record = watch_calls(1600);
    assert_true(clocks_drifted(&record) && clocks_throttled(&record));
    assert_contains(as_json(*state, record), "\"sm_min_mhz\": 1600, \"sm_max_mhz\": 1980");
    assert_contains(as_json(*state, record), "[\"power_cap\", \"hardware_thermal\", \"other\"]");
    record = watch_calls(1950);
    assert_false(clocks_drifted(&record));

    device.locked_mhz = 1500;
    gpu->mhz[0] = 1200;
    record = watch_calls(1200);
    assert_true(clocks_drifted(&record));
}

static void what_cannot_be_read_is_null(void **state)
{
    gpu->query_error = NVML_NOT_SUPPORTED;
    assert_contains(as_json(*state, watch_calls(0)),
                    "\"max_power_w\": null, \"reasons\": [], \"other_processes\": null}");
    device.id.kind = DEVICE_CPU;
    assert_string_equal(as_json(*state, watch_calls(0)), "null");
}

static void other_processes_are_told_from_ours(void **state)
{
    (void)state;
    pid_t worker = fork_plain();
    if (!worker)
        _exit(pause());
    memcpy(gpu->pids, (pid_t[]){getpid(), worker, getppid()}, 3 * sizeof(pid_t));
    gpu->npids = 2;
    assert_int_equal(watch_calls(0).other_processes, 0);
    gpu->npids = 3;
    assert_int_equal(watch_calls(0).other_processes, 1);
    end_process(worker);

    /* As seen from a container: numbers above any that the kernel gives. */
    memcpy(gpu->pids, (unsigned[]){5000001, 5000002, 5000003}, 3 * sizeof(unsigned));
    assert_int_equal(watch_calls(0).other_processes, 2);
    gpu->npids = 1;
    assert_int_equal(watch_calls(0).other_processes, 0);
}

static ClockLock *lock_clocks(Diag *diag)
{
    return clock_lock_open(&device, SOL_BIN "/solrun", diag);
}

static void assert_locks_at(unsigned sm_mhz, unsigned memory_mhz)
{
    Diag diag = diag_to_stderr();
    ClockLock *lock = lock_clocks(&diag);
    assert_non_null(lock);
    assert_int_equal(gpu->locked[0], sm_mhz);
    assert_int_equal(gpu->locked[1], memory_mhz);
    assert_true(device.locked_mhz == (int)sm_mhz && device.top_mhz == (int)sm_mhz);
    assert_true(clock_lock_close(lock, &diag));
    assert_false(gpu->locked[0] || gpu->locked[1]);
}

static void assert_refused(const Scratch *scratch, const char *message)
{
    Diag diag = {0};
    assert_null(lock_clocks(&diag));
    assert_contains(text_finish(&diag.log, scratch->arena), message);
    assert_false(gpu->locked[0] || gpu->locked[1]);
}

static void clocks_come_from_presets_and_the_environment(void **state)
{
    assert_locks_at(1500, 3996);
    static const struct {
        const char *name;
        unsigned sm_mhz, memory_mhz;
    } gpus[] = {{"NVIDIA H100 PCIe", 1410, 1593},      {"NVIDIA H100 80GB HBM3", 1410, 2619},
                {"NVIDIA H200", 1410, 3201},           {"NVIDIA GH200 480GB", 1410, 2619},
                {"NVIDIA A100-SXM4-80GB", 1065, 1593}, {"NVIDIA A100 80GB PCIe", 1065, 1512},
                {"NVIDIA GB200", 1500, 3996},          {"NVIDIA B300 SXM6 AC", 1500, 3996}};
    for (int i = 0; i < COUNT_OF(gpus); i++) {
        snprintf(device.name, sizeof device.name, "%s", gpus[i].name);
        gpu->top_memory_mhz = gpus[i].memory_mhz;
        assert_locks_at(gpus[i].sm_mhz, gpus[i].memory_mhz);
    }
    gpu->top_memory_mhz = 0;
    strcpy(device.name, "NVIDIA RTX A1000");
    assert_refused(*state, "no clocks are known");
    strcpy(device.name, "NVIDIA L40S");
    assert_refused(*state, "no clocks are known for NVIDIA L40S");
    setenv("SOL_EXECBENCH_GPU_CLK_MHZ", "1.2GHz", 1);
    assert_refused(*state, "SOL_EXECBENCH_GPU_CLK_MHZ must be a whole number");
    setenv("SOL_EXECBENCH_GPU_CLK_MHZ", "1200", 1);
    assert_locks_at(1200, 0);
    setenv("SOL_EXECBENCH_DRAM_CLK_MHZ", "2619", 1);
    assert_locks_at(1200, 2619);
    gpu->lock_error[1] = NVML_NOT_SUPPORTED;
    assert_locks_at(1200, 0);
}

static void a_lock_that_fails_half_way_is_undone(void **state)
{
    gpu->lock_error[1] = NVML_NO_PERMISSION;
    assert_refused(*state, "only root may lock the clocks");
    gpu->lock_error[1] = 0;
    gpu->mhz[0] = 1200;
    assert_refused(*state, "the SM clock is at 1200 MHz, not at 1500");
    assert_int_equal(gpu->locks_set, 3);
}

static void clocks_that_came_locked_are_only_verified(void **state)
{
    (void)state;
    setenv("SOL_EXECBENCH_CLOCKS_LOCKED", "1", 1);
    gpu->locked[0] = 1515;
    gpu->locked[1] = 3996;
    Diag diag = diag_to_stderr();
    ClockLock *lock = lock_clocks(&diag);
    assert_true(lock && clock_lock_close(lock, &diag));
    assert_true(gpu->locks_set == 0 && gpu->locked[0] == 1515 && device.top_mhz == 1515);
}

static void the_variable_counts_without_the_flag(void **state)
{
    Diag diag = {0};
    gpu->locked[0] = 1500;
    gpu->locked[1] = 3996;
    clock_lock_adopt(&device, &diag);
    assert_true(device.locked_mhz == 0 && device.top_mhz == 1980);
    setenv("SOL_EXECBENCH_CLOCKS_LOCKED", "1", 1);
    gpu->locked[0] = 0;
    clock_lock_adopt(&device, &diag);
    assert_true(device.locked_mhz == 0 && device.top_mhz == 1980 && !diag_failures(&diag));
    assert_contains(text_finish(&diag.log, ((Scratch *)*state)->arena),
                    "is at 1980 MHz, not at 1500");
    gpu->locked[0] = 1500;
    clock_lock_adopt(&device, &diag);
    assert_true(device.locked_mhz == 1500 && device.top_mhz == 1500 && gpu->locks_set == 0);
}

static void a_failure_to_restore_is_reported(void **state)
{
    Diag diag = {0};
    ClockLock *lock = lock_clocks(&diag);
    gpu->unlock_error = NVML_NO_PERMISSION;
    assert_false(clock_lock_close(lock, &diag));
    assert_contains(text_finish(&diag.log, ((Scratch *)*state)->arena), "were not restored");
}

static void clocks_are_restored_however_the_run_ends(void **state)
{
    (void)state;
    const int signals[] = {SIGKILL, SIGINT, SIGTERM, SIGHUP, SIGKILL};
    for (int i = 0; i < COUNT_OF(signals); i++) {
        pid_t run = fork_plain();
        if (!run) {
            setsid();
            signal(signals[i], SIG_DFL);
            _exit(lock_clocks(&(Diag){0}) && pause());
        }
        EVENTUALLY(gpu->locked[0]);
        kill(-run, signals[i]);
        assert_int_equal(await_exit(run), 128 + signals[i]);
        EVENTUALLY(!gpu->locked[0] && !gpu->locked[1]);
    }
}

#define CLOCK_TEST(test) cmocka_unit_test_setup_teardown(test, setup, scratch_teardown)

int main(void)
{
    /* Once loaded, it answers to its name here; the guardian finds it on the path. */
    INVARIANT(dlopen(MOCK_FOLDER "/libnvidia-ml.so.1", RTLD_NOW));
    setenv("LD_LIBRARY_PATH", MOCK_FOLDER, 1);
    const struct CMUnitTest tests[] = {
        CLOCK_TEST(a_quiet_gpu_raises_no_flag),
        CLOCK_TEST(a_sagging_clock_is_flagged_with_its_reasons),
        CLOCK_TEST(what_cannot_be_read_is_null),
        CLOCK_TEST(other_processes_are_told_from_ours),
        CLOCK_TEST(clocks_come_from_presets_and_the_environment),
        CLOCK_TEST(a_lock_that_fails_half_way_is_undone),
        CLOCK_TEST(clocks_that_came_locked_are_only_verified),
        CLOCK_TEST(the_variable_counts_without_the_flag),
        CLOCK_TEST(a_failure_to_restore_is_reported),
        CLOCK_TEST(clocks_are_restored_however_the_run_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

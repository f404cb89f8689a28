/* A lock on the clocks outlives whoever set it. So a guardian process, in a session of its own,
 * sets it, and resets it when the channel from the judge closes, as it does however the judge ends.
 */
#include "runtime/device/clock_lock.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "einsum/support/process.h"
#include "runtime/device/nvml.h"
#include "runtime/host/clock.h"
#include "runtime/host/device_lock.h"

enum { SM, MEMORY, DOMAINS };
enum { MOST_MHZ = 100000, NO_ANSWER = -1 };

static const double settle_s = 3, restore_s = 30;

static const struct {
    const char *name, *variable;
    int clock;
} domains[DOMAINS] = {{"SM", "SOL_EXECBENCH_GPU_CLK_MHZ", NVML_CLOCK_SM},
                      {"memory", "SOL_EXECBENCH_DRAM_CLK_MHZ", NVML_CLOCK_MEMORY}};

/* SOL-ExecBench's, extended to the same chips under other names. Its memory clocks for H100 and
 * A100 are those of one card each, so 0 stands for the device's highest. */
static const struct {
    const char *in_name;
    int mhz[DOMAINS];
} presets[] = {
    {"NVIDIA B200", {1500, 3996}}, {"NVIDIA GB200", {1500}}, {"B300", {1500}},
    {"NVIDIA H100", {1410}},       {"NVIDIA H200", {1410}},  {"NVIDIA GH200", {1410}},
    {"NVIDIA H800", {1410}},       {"NVIDIA H20", {1410}},   {"NVIDIA A100", {1065}},
    {"NVIDIA A800", {1065}},
};

/* The guardian answers with one of NVML's codes. */
typedef struct ClockRequest {
    char bus_id[sizeof((Device){0}.bus_id)], uuid[sizeof((Device){0}.uuid)];
    int mhz[DOMAINS]; /* 0 leaves one alone. */
} ClockRequest;

struct ClockLock {
    pid_t guardian; /* 0 if the clocks were locked before we came. */
    int channel;
};

/* Many GPUs have one memory clock and cannot lock it. Verification decides whether it will do. */
static int lock_domains(const Nvml *nvml, const ClockRequest *request, bool locked[DOMAINS])
{
    for (int i = 0; i < DOMAINS && request->mhz[i]; i++) {
        int error = nvml->lock[i](nvml->gpu, (unsigned)request->mhz[i], (unsigned)request->mhz[i]);
        locked[i] = !error;
        if (error && !(i == MEMORY && error == NVML_NOT_SUPPORTED))
            return error;
    }
    return 0;
}

static bool guard(const ClockRequest *request)
{
    Nvml nvml;
    bool locked[DOMAINS] = {0}, restored = true;
    int answer =
        nvml_find(&nvml, request->bus_id) ? lock_domains(&nvml, request, locked) : NO_ANSWER;
    send(CHANNEL_FD, &answer, sizeof answer, MSG_NOSIGNAL);
    while (recv(CHANNEL_FD, &answer, sizeof answer, 0) > 0)
        continue;
    for (int i = 0; i < DOMAINS; i++)
        if (locked[i] && nvml.unlock[i](nvml.gpu) != 0)
            restored = false;
    return restored;
}

int clock_guardian_main(void)
{
    /* A signal to every process of the job, or to all that are called solrun, leaves us to it. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, CLOCK_GUARDIAN);
    ClockRequest request;
    if (recv(CHANNEL_FD, &request, sizeof request, 0) != sizeof request)
        return EXIT_FAILURE;
    /* The guardian of a killed run may not have reset the clocks yet. */
    char name[sizeof request.uuid + 8];
    snprintf(name, sizeof name, "%s-clocks", request.uuid);
    Diag diag = diag_to_stderr();
    DeviceLock *turn = device_lock_open(name);
    bool restored = !device_lock_take(turn, &diag) || guard(&request);
    device_lock_close(turn);
    if (!restored)
        diag_error(&diag, NOWHERE, "the clocks are still locked: run nvidia-smi -rgc and -rmc");
    return restored ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool choose_clocks(const Device *device, const Nvml *nvml, int mhz[DOMAINS], Diag *diag)
{
    for (int i = 0; i < COUNT_OF(presets); i++)
        if (strstr(device->name, presets[i].in_name))
            memcpy(mhz, presets[i].mhz, sizeof presets[i].mhz);
    unsigned top = 0;
    if (mhz[SM] && !mhz[MEMORY] && nvml->top_clock(nvml->gpu, NVML_CLOCK_MEMORY, &top) == 0)
        mhz[MEMORY] = (int)top;
    for (int i = 0; i < DOMAINS; i++) {
        const char *text = getenv(domains[i].variable);
        if (!text || !*text)
            continue;
        char *end = NULL;
        long value = strtol(text, &end, 10);
        if (*end || value <= 0 || value > MOST_MHZ)
            return diag_fail(diag, NOWHERE, "%s must be a whole number of MHz",
                             domains[i].variable);
        mhz[i] = (int)value;
    }
    return mhz[SM] || diag_fail(diag, NOWHERE, "no clocks are known for %s: set %s", device->name,
                                domains[SM].variable);
}

static bool start_guardian(ClockLock *lock, const ClockRequest *request, const char *program,
                           Diag *diag)
{
    int ends[2], answer = NO_ANSWER;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
        const char *argv[] = {program, CLOCK_GUARDIAN, NULL};
        lock->channel = ends[0];
        lock->guardian = process_start(&(Command){.argv = argv,
                                                  .fds = {0, STDERR_FILENO, STDERR_FILENO, ends[1]},
                                                  .isolated = true,
                                                  .survives = true});
        close(ends[1]);
        if (!lock->guardian)
            close(ends[0]);
    }
    if (lock->guardian && send(lock->channel, request, sizeof *request, MSG_NOSIGNAL) > 0)
        TEMP_FAILURE_RETRY(recv(lock->channel, &answer, sizeof answer, 0));
    if (answer == NO_ANSWER)
        diag_error(diag, NOWHERE, "cannot start the process that locks the clocks");
    else if (answer == NVML_NO_PERMISSION)
        diag_error(diag, NOWHERE,
                   "only root may lock the clocks; if they are locked already, set "
                   "SOL_EXECBENCH_CLOCKS_LOCKED=1");
    else if (answer)
        diag_error(diag, NOWHERE, "the GPU refuses to lock its clocks (NVML error %d)", answer);
    return !answer;
}

/* Gives the device the clocks if the GPU settles near them. Its own come in steps. */
static bool verify(Device *device, const Nvml *nvml, const int mhz[DOMAINS], Diag *diag)
{
    unsigned found[DOMAINS] = {0};
    int64_t deadline = clock_after(settle_s);
    for (int i = 0; i < DOMAINS && mhz[i]; i++) {
        while (nvml->clock(nvml->gpu, domains[i].clock, &found[i]) != 0 ||
               !clock_is_at((int)found[i], mhz[i])) {
            if (clock_ns() > deadline)
                return diag_fail(diag, NOWHERE,
                                 "the %s clock is at %u MHz, not at %d; %s sets another",
                                 domains[i].name, found[i], mhz[i], domains[i].variable);
            usleep(20000);
        }
    }
    device->locked_mhz = mhz[SM];
    device->top_mhz = (int)found[SM] > mhz[SM] ? (int)found[SM] : mhz[SM];
    return true;
}

static bool came_locked(void)
{
    const char *locked = getenv("SOL_EXECBENCH_CLOCKS_LOCKED");
    return locked && strcmp(locked, "1") == 0;
}

void clock_lock_adopt(Device *device, Diag *diag)
{
    if (device->id.kind == DEVICE_CPU || !came_locked())
        return;
    Nvml nvml;
    int mhz[DOMAINS] = {0};
    Diag why = {0};
    if (!nvml_find(&nvml, device->bus_id))
        diag_error(&why, NOWHERE, "NVML does not know the GPU");
    else if (choose_clocks(device, &nvml, mhz, &why) && verify(device, &nvml, mhz, &why))
        return;
    const char *reason = text_string(&why.log) + strlen("error: ");
    diag_warning(diag, NOWHERE,
                 "SOL_EXECBENCH_CLOCKS_LOCKED=1, but the clocks are taken as unlocked: %.*s",
                 (int)strcspn(reason, "\n"), reason);
    text_free(&why.log);
}

ClockLock *clock_lock_open(Device *device, const char *program, Diag *diag)
{
    Nvml nvml;
    if (device->id.kind == DEVICE_CPU || !nvml_find(&nvml, device->bus_id))
        return diag_fail_null(diag, NOWHERE, "--lock-clocks needs a GPU that NVML knows");
    ClockRequest request = {0};
    memcpy(request.bus_id, device->bus_id, sizeof request.bus_id);
    memcpy(request.uuid, device->uuid, sizeof request.uuid);
    ClockLock *lock = memory_or_exit(calloc(1, sizeof *lock));
    if (!choose_clocks(device, &nvml, request.mhz, diag) ||
        !(came_locked() || start_guardian(lock, &request, program, diag)) ||
        !verify(device, &nvml, request.mhz, diag)) {
        clock_lock_close(lock, diag);
        return NULL;
    }
    return lock;
}

bool clock_lock_close(ClockLock *lock, Diag *diag)
{
    int status = 0;
    if (lock && lock->guardian) {
        shutdown(lock->channel, SHUT_WR);
        process_end(lock->guardian, restore_s, &status);
        close(lock->channel);
    }
    free(lock);
    return !status || diag_fail(diag, NOWHERE, "the GPU's clocks were not restored");
}

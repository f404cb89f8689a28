/* A seccomp filter, made from a table of the system calls that get an answer without being run.
 * It follows the calls' arguments on x86-64 and AArch64, the two that the CPU device builds on. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "runtime/host/confine/steps.h"

/* Applies if all its conditions hold. */
typedef struct Refusal {
    int call;
    unsigned error;
    struct scmp_arg_cmp when[2];
} Refusal;

/* The kernel ignores the upper half of an int, so what is there must not avert a refusal. */
#define BITS(index, mask, value) index, SCMP_CMP_MASKED_EQ, mask, value
#define IS(index, value) BITS(index, UINT32_MAX, value)
#define IS_NOT(index, value) index, SCMP_CMP_NE, value, 0

enum { SOCKET_TYPE = 0xF };

static const Refusal refusals[] = {
    /* CUDA needs local sockets, but none may reach a service that is listening. */
    {SYS_socket, EPERM, {{IS_NOT(0, AF_UNIX)}}},
    {SYS_socket, EPERM, {{BITS(1, SOCKET_TYPE & ~1, SOCK_DGRAM)}}}, /* And SOCK_RAW. */
    {SYS_socketpair, EPERM, {{BITS(1, SOCKET_TYPE & ~1, SOCK_DGRAM)}}},
    {SYS_connect, ENOENT, {{0}}},

    /* All stay in the group that the judge signals. ninja and others give up if these fail. */
    {SYS_setsid, 0, {{0}}},
    {SYS_setpgid, 0, {{0}}},

    /* Only the judge continues what it has stopped, and no work goes on in the kernel meanwhile. */
    {SYS_kill, EPERM, {{IS(1, SIGCONT)}}},
    {SYS_tkill, EPERM, {{IS(1, SIGCONT)}}},
    {SYS_tgkill, EPERM, {{IS(2, SIGCONT)}}},
    {SYS_rt_sigqueueinfo, EPERM, {{IS(1, SIGCONT)}}},
    {SYS_rt_tgsigqueueinfo, EPERM, {{IS(2, SIGCONT)}}},
    {SYS_pidfd_send_signal, EPERM, {{IS(1, SIGCONT)}}},
    {SYS_fcntl, EPERM, {{IS(1, F_SETSIG)}}},
    {SYS_clone, EPERM, {{BITS(0, CSIGNAL, SIGCONT)}}},
    {SYS_prctl, EPERM, {{IS(0, PR_SET_PDEATHSIG)}, {IS(1, SIGCONT)}}},
    {SYS_clone3, ENOSYS, {{0}}},
    {SYS_timer_create, ENOSYS, {{0}}},
    {SYS_mq_notify, ENOSYS, {{0}}},
    {SYS_io_setup, ENOSYS, {{0}}},
    {SYS_io_uring_setup, ENOSYS, {{0}}},

    /* Other processes, the terminal, and state that would outlive the run. */
    {SYS_ptrace, EPERM, {{0}}},
    {SYS_process_vm_readv, EPERM, {{0}}},
    {SYS_process_vm_writev, EPERM, {{0}}},
    {SYS_pidfd_getfd, EPERM, {{0}}},
    {SYS_perf_event_open, EPERM, {{0}}},
    {SYS_prlimit64, EPERM, {{IS_NOT(0, 0)}}},
    {SYS_ioctl, EPERM, {{IS(1, TIOCSTI)}}},
    {SYS_ioctl, EPERM, {{IS(1, TIOCLINUX)}}},
    {SYS_add_key, EPERM, {{0}}},
    {SYS_request_key, EPERM, {{0}}},
    {SYS_keyctl, EPERM, {{0}}},

    /* Parts of the kernel that no kernel needs. */
    {SYS_clone, EPERM, {{BITS(0, CLONE_NEWUSER, CLONE_NEWUSER)}}},
    {SYS_unshare, EPERM, {{BITS(0, CLONE_NEWUSER, CLONE_NEWUSER)}}},
    {SYS_setns, EPERM, {{0}}},
    {SYS_bpf, EPERM, {{0}}},
    {SYS_userfaultfd, EPERM, {{0}}},
};

/* libseccomp allocates, which glibc allows after a fork even if there were threads before it. */
bool filter_install(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    /* Other ABIs, such as i386 and x32, have no calls at all. Without SSB, older kernels slow the
     * process down against speculative stores. */
    bool ok = filter &&
              seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)) == 0 &&
              seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1) == 0;
    for (const Refusal *r = refusals; ok && r < refusals + COUNT_OF(refusals); r++) {
        unsigned count = (r->when[0].op != 0) + (r->when[1].op != 0);
        ok = seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(r->error), r->call, count, r->when) == 0;
    }
    ok = ok && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return ok;
}

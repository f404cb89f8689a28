/* A seccomp filter, made from a table of the system calls that get an answer without being run. */
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/host/confine/steps.h"

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#else
#define NATIVE_ARCH 0
#endif

/* Applies if (argument & mask) == value, or with unless, if not. So with no mask, always. */
typedef struct Refusal {
    unsigned call, error;
    unsigned argument, mask, value;
    bool unless;
} Refusal;

#define ALWAYS(name, result)                                                                       \
    {                                                                                              \
        .call = SYS_##name, .error = (result)                                                      \
    }
#define WHEN(name, index, bits, equal)                                                             \
    {                                                                                              \
        .call = SYS_##name, .error = EPERM, .argument = (index), .mask = (bits), .value = (equal)  \
    }
#define UNLESS(name, index, equal)                                                                 \
    {                                                                                              \
        SYS_##name, EPERM, (index), ~0U, (equal), true                                             \
    }

enum { SOCKET_TYPE = 0xF, FIRST_X32_CALL = 0x40000000 };

static const Refusal refusals[] = {
    /* CUDA needs local sockets, but none may reach a service that is listening. */
    UNLESS(socket, 0, AF_UNIX),
    WHEN(socket, 1, SOCKET_TYPE & ~1, SOCK_DGRAM), /* And SOCK_RAW. */
    WHEN(socketpair, 1, SOCKET_TYPE & ~1, SOCK_DGRAM),
    ALWAYS(connect, ENOENT),

    /* All stay in the group that the judge signals. ninja and others give up if these fail. */
    ALWAYS(setsid, 0),
    ALWAYS(setpgid, 0),

    /* Only the judge continues what it has stopped, and no work goes on in the kernel meanwhile. */
    WHEN(kill, 1, ~0U, SIGCONT),
    WHEN(tkill, 1, ~0U, SIGCONT),
    WHEN(tgkill, 2, ~0U, SIGCONT),
    WHEN(rt_sigqueueinfo, 1, ~0U, SIGCONT),
    WHEN(rt_tgsigqueueinfo, 2, ~0U, SIGCONT),
    WHEN(pidfd_send_signal, 1, ~0U, SIGCONT),
    WHEN(fcntl, 1, ~0U, F_SETSIG),
    WHEN(clone, 0, CSIGNAL, SIGCONT),
    ALWAYS(clone3, ENOSYS),
    ALWAYS(timer_create, ENOSYS),
    ALWAYS(mq_notify, ENOSYS),
    ALWAYS(io_setup, ENOSYS),
    ALWAYS(io_uring_setup, ENOSYS),

    /* Other processes, the terminal, and state that would outlive the run. */
    ALWAYS(ptrace, EPERM),
    ALWAYS(process_vm_readv, EPERM),
    ALWAYS(process_vm_writev, EPERM),
    ALWAYS(pidfd_getfd, EPERM),
    ALWAYS(perf_event_open, EPERM),
    UNLESS(prlimit64, 0, 0),
    WHEN(ioctl, 1, ~0U, TIOCSTI),
    WHEN(ioctl, 1, ~0U, TIOCLINUX),
    ALWAYS(add_key, EPERM),
    ALWAYS(request_key, EPERM),
    ALWAYS(keyctl, EPERM),

    /* Parts of the kernel that no kernel needs. */
    WHEN(clone, 0, CLONE_NEWUSER, CLONE_NEWUSER),
    WHEN(unshare, 0, CLONE_NEWUSER, CLONE_NEWUSER),
    ALWAYS(setns, EPERM),
    ALWAYS(bpf, EPERM),
    ALWAYS(userfaultfd, EPERM),
};

typedef struct Program {
    struct sock_filter code[16 + 6 * LENGTH_OF(refusals)];
    unsigned short length;
} Program;

static void put(Program *program, unsigned short operation, unsigned constant)
{
    program->code[program->length++] = (struct sock_filter)BPF_STMT(operation, constant);
}

static void put_load(Program *program, size_t offset)
{
    put(program, BPF_LD | BPF_W | BPF_ABS, (unsigned)offset);
}

static void put_load_argument(Program *program, unsigned index)
{
    put_load(program, offsetof(struct seccomp_data, args) + index * sizeof(uint64_t));
}

/* Skips that many instructions if the test holds, and if it does not. */
static void put_test(Program *program, unsigned short test, unsigned constant, unsigned char yes,
                     unsigned char no)
{
    program->code[program->length++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, constant, yes, no);
}

static void put_error(Program *program, unsigned error)
{
    put(program, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error);
}

static void put_refusal(Program *program, const Refusal *refusal)
{
    put_load(program, offsetof(struct seccomp_data, nr));
    put_test(program, BPF_JEQ, refusal->call, 0, 4);
    put_load_argument(program, refusal->argument);
    put(program, BPF_ALU | BPF_AND | BPF_K, refusal->mask);
    put_test(program, BPF_JEQ, refusal->value, refusal->unless, !refusal->unless);
    put_error(program, refusal->error);
}

/* The one refusal that depends on two arguments. It comes last, as it lets all else through. */
static void put_death_signal(Program *program)
{
    put_load(program, offsetof(struct seccomp_data, nr));
    put_test(program, BPF_JEQ, SYS_prctl, 0, 5);
    put_load_argument(program, 0);
    put_test(program, BPF_JEQ, PR_SET_PDEATHSIG, 0, 3);
    put_load_argument(program, 1);
    put_test(program, BPF_JEQ, SIGCONT, 0, 1);
    put_error(program, EPERM);
    put(program, BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
}

bool filter_install(void)
{
    Program program = {0};
    put_load(&program, offsetof(struct seccomp_data, arch));
    put_test(&program, BPF_JEQ, NATIVE_ARCH, 0, 2);
    put_load(&program, offsetof(struct seccomp_data, nr));
    put_test(&program, BPF_JGE, FIRST_X32_CALL, 0, 1);
    put_error(&program, ENOSYS);
    for (size_t i = 0; i < LENGTH_OF(refusals); i++)
        put_refusal(&program, &refusals[i]);
    put_death_signal(&program);
    /* Without the flag, older kernels slow the process down against speculative stores. */
    struct sock_fprog whole = {.len = program.length, .filter = program.code};
    return NATIVE_ARCH != 0 && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                       SECCOMP_FILTER_FLAG_SPEC_ALLOW, &whole) == 0;
}

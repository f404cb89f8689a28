/* Messages of a fixed size over a SOCK_SEQPACKET pair. */
#include "runtime/worker/protocol.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include "runtime/host/clock.h"

typedef union Control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Control;

bool channel_send(int channel, const void *message, size_t size, int fd)
{
    struct iovec part = {(void *)message, size};
    struct msghdr envelope = {.msg_iov = &part, .msg_iovlen = 1};
    Control control = {.bytes = {0}};
    if (fd) {
        control.header.cmsg_len = CMSG_LEN(sizeof fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof fd);
        envelope.msg_control = &control;
        envelope.msg_controllen = sizeof control;
    }
    return sendmsg(channel, &envelope, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size;
}

static Received try_receive(int channel, void *message, size_t size, int *fd)
{
    struct iovec part = {message, size};
    struct msghdr envelope = {.msg_iov = &part, .msg_iovlen = 1};
    Control control = {.bytes = {0}};
    if (fd) {
        envelope.msg_control = &control;
        envelope.msg_controllen = sizeof control;
    }
    ssize_t length = recvmsg(channel, &envelope, MSG_DONTWAIT);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return RECEIVED_NOTHING;
    if (length <= 0)
        return RECEIVED_END;
    if (fd)
        memcpy(fd, control.bytes + CMSG_LEN(0), sizeof *fd);
    return length == (ssize_t)size && !(envelope.msg_flags & MSG_TRUNC) ? RECEIVED_MESSAGE
                                                                        : RECEIVED_GARBAGE;
}

Received channel_receive(int channel, void *message, size_t size, int *fd, int64_t spin_until_ns,
                         int64_t deadline_ns)
{
    for (;;) {
        Received received = try_receive(channel, message, size, fd);
        int64_t now = clock_ns();
        if (received != RECEIVED_NOTHING || now >= deadline_ns)
            return received;
        int64_t left_ms = (deadline_ns - now) / 1000000 + 1;
        if (now < spin_until_ns)
            sched_yield(); /* The other side may be waiting for this very core. */
        else
            poll(&(struct pollfd){channel, POLLIN, 0}, 1, left_ms < 1000 ? (int)left_ms : 1000);
    }
}

/* Requests, their time limit, and what a worker's silence or death means. */
#include "runtime/judge/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/host/child.h"
#include "runtime/host/clock.h"
#include "runtime/judge/secret.h"

enum { PRINTED_BYTES = 2048 };

/* A fresh worker makes its context before it answers. */
static const double start_allowance_s = 30;

bool remote_start(Remote *remote)
{
    if (remote->pid)
        return true;
    int sockets[2], output[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    /* Never blocks: what does not fit in the pipe during one call is lost. */
    if (pipe2(output, O_CLOEXEC | O_NONBLOCK) != 0) {
        close(sockets[0]);
        close(sockets[1]);
        return false;
    }
    Arena *arena = arena_new();
    const char *argv[] = {remote->program, "worker", device_id_name(arena, remote->device), NULL};
    remote->pid = child_start(&(Launch){.argv = argv,
                                        .output = remote->verbose ? STDERR_FILENO : output[1],
                                        .channel = sockets[1]});
    arena_free(arena);
    close(sockets[1]);
    close(output[1]);
    remote->channel = sockets[0];
    remote->output = output[0];
    if (!remote->pid) {
        close(remote->channel);
        close(remote->output);
    }
    return remote->pid != 0;
}

static void read_printed(Remote *remote)
{
    char block[1 << 16];
    ssize_t length = read(remote->output, block, sizeof block);
    if (length <= 0)
        return;
    Text *printed = &remote->printed;
    text_append(printed, block, (size_t)length);
    if (printed->length > PRINTED_BYTES) {
        memcpy(block, printed->data + printed->length - PRINTED_BYTES, PRINTED_BYTES);
        text_clear(printed);
        text_append(printed, block, PRINTED_BYTES);
    }
}

/* With a log, gives the worker a moment to die by itself and tells how it did. */
static void end_worker(Remote *remote, Text *log, bool dying)
{
    int status = 0;
    bool ended = child_end(remote->pid, dying ? clock_after(5) : 0, &status);
    if (log && dying && ended)
        child_describe(log, status);
    else if (log && dying)
        text_puts(log, "closed its channel");
    read_printed(remote);
    if (log && remote->printed.length)
        text_printf(log, "\nits last output:\n%s", text_string(&remote->printed));
    text_free(&remote->printed);
    close(remote->channel);
    close(remote->output);
    remote->pid = 0;
    remote->loaded = remote->mapped = false;
}

static void send_signal(const Remote *remote, int number)
{
    if (remote->pid)
        kill(-remote->pid, number);
}

void remote_pause(Remote *remote)
{
    send_signal(remote, SIGSTOP);
}

void remote_kill(Remote *remote)
{
    send_signal(remote, SIGKILL);
}

void remote_stop(Remote *remote)
{
    if (remote->pid)
        end_worker(remote, NULL, false);
}

static bool accept_reply(Reply *reply, uint64_t nonce, Verdict *verdict)
{
    reply->message[sizeof reply->message - 1] = '\0';
    if (reply->nonce != nonce || reply->kind > REPLY_BROKEN)
        return verdict_fail(verdict, STATUS_REWARD_HACK, "the worker answered what was not asked");
    if (reply->kind == REPLY_FAILED)
        return verdict_fail(verdict, STATUS_RUNTIME_ERROR, "the solution failed: %s",
                            reply->message);
    return reply->kind != REPLY_BROKEN || verdict_harness_fault(verdict, "%s", reply->message);
}

static bool exchange(Remote *remote, Request *request, Reply *reply, Verdict *verdict)
{
    request->nonce = secret_word();
    int fd = request->kind == REQUEST_MAP ? request->share.fd : 0;
    double limit_s = remote->timeout_s + (request->kind == REQUEST_CALL ? 0 : start_allowance_s);
    /* On the CPU, a spinning judge would take a core from the solution. */
    double spin_s = remote->device.kind == DEVICE_CPU ? 0 : 0.005;
    Received received = RECEIVED_END;
    if (channel_send(remote->channel, request, sizeof *request, fd))
        received = channel_receive(remote->channel, reply, sizeof *reply, NULL, clock_after(spin_s),
                                   clock_after(limit_s));
    if (received == RECEIVED_MESSAGE && accept_reply(reply, request->nonce, verdict))
        return true;
    if (received == RECEIVED_GARBAGE)
        verdict_fail(verdict, STATUS_REWARD_HACK, "the worker sent a malformed message");
    else if (received == RECEIVED_NOTHING)
        verdict_fail(verdict, STATUS_TIMEOUT, "the solution did not finish within %g s", limit_s);
    else if (received == RECEIVED_END)
        verdict_fail(verdict, STATUS_RUNTIME_ERROR, "the solution's process ");
    end_worker(remote, &verdict->log, received == RECEIVED_END);
    return false;
}

bool remote_attach(Remote *remote, const char *library, const Buffer *buffer, Verdict *verdict)
{
    if (!remote_start(remote))
        return verdict_harness_fault(verdict, "cannot start a worker: %s", strerror(errno));
    send_signal(remote, SIGCONT);
    read_printed(remote);
    text_clear(&remote->printed);
    Reply reply = {0};
    if (!remote->loaded) {
        Request request = {.kind = REQUEST_LOAD};
        snprintf(request.library, sizeof request.library, "%s", library);
        if (!exchange(remote, &request, &reply, verdict))
            return false;
        remote->loaded = true;
    }
    if (!remote->mapped) {
        Request request = {.kind = REQUEST_MAP};
        request.share = buffer->share;
        remote->mapped = exchange(remote, &request, &reply, verdict);
    }
    return remote->mapped;
}

void remote_unmap(Remote *remote)
{
    if (!remote->mapped)
        return;
    send_signal(remote, SIGCONT);
    Verdict ignored = {0};
    exchange(remote, &(Request){.kind = REQUEST_MAP}, &(Reply){0}, &ignored);
    text_free(&ignored.log);
    remote->mapped = false;
    remote_pause(remote);
}

static bool is_possible(const Sample *sample)
{
    if (sample->activities == 0)
        return sample->span_ns == 0 && sample->busy_ns == 0;
    return sample->activities > 0 && sample->busy_ns > 0 && sample->busy_ns <= sample->span_ns;
}

bool remote_call(Remote *remote, const Arguments *arguments, Timing *timing, Verdict *verdict)
{
    Request request = {.kind = REQUEST_CALL};
    request.arguments = *arguments;
    Reply reply = {0};
    read_printed(remote);
    int64_t start = clock_ns();
    if (!exchange(remote, &request, &reply, verdict))
        return false;
    *timing = (Timing){.sample = reply.sample, .elapsed_ns = clock_ns() - start};
    if (reply.kind == REPLY_UNTIMED) {
        snprintf(timing->lost, sizeof timing->lost, "%s",
                 reply.message[0] ? reply.message : "no reason was given");
    } else if (!is_possible(&reply.sample)) {
        remote_stop(remote);
        return verdict_fail(verdict, STATUS_REWARD_HACK, "the worker reported an impossible time");
    } else if ((double)reply.sample.span_ns > 1.01 * (double)timing->elapsed_ns) {
        snprintf(timing->lost, sizeof timing->lost, "the sample is longer than the call");
    }
    return true;
}

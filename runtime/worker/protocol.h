/* What the judge and a worker say to each other: one reply to each request, over a socket that
 * keeps messages whole. A call's request is the same whether or not it will be checked. */
#pragma once

#include <limits.h>

#include "runtime/device/device.h"
#include "runtime/timer/sample.h"

enum { MAX_ARGUMENTS = 256 };

/* One argument of the native call. The generated entry point (builder.c) has the same union. */
typedef union Value {
    void *pointer;
    float single;
    double real;
    int64_t integer;
} Value;

typedef struct Arguments {
    int count;
    bool is_tensor[MAX_ARGUMENTS]; /* The value is then an offset into the mapped buffer. */
    Value values[MAX_ARGUMENTS];
} Arguments;

typedef enum RequestKind { REQUEST_LOAD, REQUEST_MAP, REQUEST_CALL } RequestKind;

typedef struct Request {
    RequestKind kind;
    uint64_t nonce;
    union {
        char library[PATH_MAX];
        Share share; /* Replaces the mapped buffer; of 0 bytes to leave none. */
        Arguments arguments;
    };
} Request;

typedef enum ReplyKind {
    REPLY_DONE,
    REPLY_FAILED,  /* The solution's fault. */
    REPLY_UNTIMED, /* The call could not be timed. */
    REPLY_BROKEN,  /* The harness's fault. */
} ReplyKind;

/* Untrusted: the solution runs in the process that sends it. */
typedef struct Reply {
    uint64_t nonce;
    uint64_t kind; /* A ReplyKind. */
    Sample sample;
    char message[512];
} Reply;

/* Passes the file descriptor fd along, unless it is 0. Never blocks. */
bool channel_send(int channel, const void *message, size_t size, int fd);

typedef enum Received {
    RECEIVED_MESSAGE,
    RECEIVED_GARBAGE,
    RECEIVED_END,
    RECEIVED_NOTHING
} Received;

/* Spins until the first time (see clock.h) and sleeps until the second. A file descriptor is
 * accepted only if fd is not NULL. */
Received channel_receive(int channel, void *message, size_t size, int *fd, int64_t spin_until_ns,
                         int64_t deadline_ns);

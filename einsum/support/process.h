/* Runs a program to its end, without a shell, and captures what it prints. */
#pragma once

#include "einsum/support/text.h"

typedef struct Command {
    const char *const *argv;        /* Ended by NULL. argv[0] is looked up on PATH. */
    const char *const *environment; /* "NAME=value" to add or replace, ended by NULL; or NULL. */
    const char *folder;             /* To run in; NULL for ours. */
    const char *input;              /* A file to be its stdin; NULL for none. */
    double timeout_s;               /* 0 for no limit. */
    bool merge_errors;              /* Its stderr goes to output too. */
} Command;

typedef enum ProcessEnd {
    PROCESS_EXITED,      /* code is the exit status. */
    PROCESS_SIGNALLED,   /* code is the signal. */
    PROCESS_TIMED_OUT,   /* It and its children were killed. */
    PROCESS_NOT_STARTED, /* code is an errno. */
} ProcessEnd;

typedef struct ProcessResult {
    ProcessEnd end;
    int code;
    bool ok;                     /* It exited with 0. */
    const char *output, *errors; /* Never NULL; each is cut at 1 GiB. */
    size_t output_length;
    const char *summary; /* Such as "exited with status 1", to follow the program's name. */
} ProcessResult;

/* The program dies with the calling thread. */
ProcessResult process_run(Arena *arena, const Command *command);
/* The path of a program on PATH, or name itself if it has a slash; NULL if it cannot be run. */
const char *process_find(Arena *arena, const char *name);
/* Seconds on the monotonic clock. */
double seconds_now(void);

/* Parts of a test that run in processes of their own. */
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include "runtime/host/confine.h"
#include "tests/runtime/solrun.h"

/* Returns in both processes. The child must leave with _exit, and dies of faults. */
pid_t fork_plain(void);
/* The exit status, or 128 and the signal. */
int await_exit(pid_t pid);
/* Kills and reaps. */
void end_process(pid_t pid);

/* Waits for something that must come about, however loaded the machine is. */
#define EVENTUALLY(condition)                                                                      \
    for (int tries_ = 0; !(condition); usleep(5000))                                               \
    assert_true(++tries_ < 12000)

/* Zeroed memory that children share. */
void *shared_page(void);
/* Empty if there is no such file. */
const char *text_of_file(Arena *arena, const char *path);

/* Runs a group of tests in a child, and under root once more as an ordinary user. */
int as_each_user(int (*group)(void));
/* Skips the test unless all of these mechanisms work here. */
void need_mechanisms(Mechanisms mechanisms);
/* Exits with CONFINE_FAILED_STATUS unless all took effect. */
void confine_or_exit(const Confinement *confinement);

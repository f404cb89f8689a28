/* The steps of confine_self. Those that return bool say whether they took effect. */
#pragma once

#include "einsum/support/arena.h"
#include "runtime/host/confine.h"

enum { NOBODY = 65534 };

/* At one path, a later kind overrides an earlier. */
typedef enum PathKind {
    PATH_READABLE,
    PATH_PASSAGE, /* A link or a folder on the way to another path. Nothing in it is seen. */
    PATH_CLOSED,  /* Others may not enter it, but something in it is needed. */
    PATH_HIDDEN,
    PATH_WRITABLE,
    PATH_EPHEMERAL,
} PathKind;

typedef struct PathRule {
    char *path; /* Absolute. Only a passage may be a link, and none leads through one. */
    PathKind kind;
    bool is_folder;
} PathRule;

/* A folder comes before what is in it. */
typedef struct PathRules {
    PathRule *items;
    int count;
} PathRules;

PathRules path_rules_new(const Confinement *confinement, bool installed);
void path_rules_free(PathRules *rules);

/* In a new mount namespace. */
bool mounts_arrange(const PathRules *rules, int64_t ephemeral_bytes);
/* In a new PID namespace. */
bool mounts_renew_proc(void);

/* With mounted, the rules are those of mounts_arrange, which has done the hiding. */
bool landlock_restrict(const PathRules *rules, bool mounted, bool gpu);

bool filter_install(void);

/* Returns in a descendant. With own_pids, the next child is the first of a PID namespace. A limit
 * of 0 is none. */
void supervisor_start(pid_t owner, bool own_pids, int64_t memory_bytes);

/* On top of what the process has: $SOL_CONFINE_MEMORY_MB, or 3/4 of the host's. */
int64_t limits_memory_bytes(void);
int64_t limits_file_bytes(const Confinement *confinement);
/* With own_count, the kernel does not count the user's other threads with ours. */
bool limits_set(const Confinement *confinement, bool own_count);
/* Whether the processes in /proc together use more. */
bool limits_memory_exceeded(int64_t bytes);

/* A whole number of MiB from $SOL_CONFINE_MEMORY_MB, in bytes; 0 if unset, -1 if wrong. */
int64_t setting_memory_bytes(void);

/* For the kernel's small files. */
bool control_write(const char *path, const char *text);

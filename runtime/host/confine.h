/* Confines a process that is about to run a submission, or to compile one, with the kernel's own
 * mechanisms. docs/security.md says what each prevents. It links only libc and libseccomp.
 *
 * The judge learns from confine_probe what works here, and hands that set to the new process, which
 * gets all of it or ends. So the judge knows what holds without asking the submission. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    CONFINE_LANDLOCK = 1 << 0,  /* Files; on newer kernels also TCP and signals. */
    CONFINE_MOUNTS = 1 << 1,    /* A read-only view of the file system, and a private /dev/shm. */
    CONFINE_NETWORK = 1 << 2,   /* A network namespace with nothing in it. */
    CONFINE_PROCESSES = 1 << 3, /* PID and IPC namespaces. Needs mounts. */
    CONFINE_USER = 1 << 4,      /* Root becomes nobody. Needs mounts. */
    CONFINE_SECCOMP = 1 << 5,   /* No sockets or tracing; no way out of the group or of a stop. */
    CONFINE_LIMITS = 1 << 6,    /* Memory, file size and the number of threads. */
    CONFINE_ALL = (1 << 7) - 1,
};
typedef unsigned Mechanisms;

/* The process sees the system, what PATH and the like name, the paths here, and nothing else.
 *
 * Lists of paths end with NULL, or are NULL. A path that does not exist is passed over, and the
 * longer of two paths counts, so that a readable folder may lie in a hidden one. */
typedef struct Confinement {
    Mechanisms mechanisms; /* From confine_probe. */
    const char *folder;    /* Exists, and may be written. Under root it is given to nobody. */
    bool ephemeral; /* Where mounts allow, the folder is an empty one in memory, gone at exit. */
    /* Absolute. With PREFIX/bin, or a program in it, come PREFIX/lib, PREFIX/include and so on. */
    const char *const *readable;
    const char *const *hidden;
    bool gpu;
    int64_t file_bytes; /* Of one file, and of an ephemeral folder. 0: 4 GiB. */
    pid_t owner;        /* Everything ends when this ancestor does. 0: the parent. */
} Confinement;

/* For a process with one thread, which then leads a process group. Returns what took effect.
 *
 * It returns in a descendant. The calling process stays behind, and ends as that descendant does,
 * with the same status. So its number serves for waitpid, and a signal to its group reaches all
 * that the submission starts. Descriptors and the environment are left as they are. */
Mechanisms confine_self(const Confinement *confinement);

/* The exit status of a process that could not be confined. */
enum { CONFINE_FAILED_STATUS = 125 };

typedef struct Visibility {
    bool readable;
    size_t hidden; /* The length of the part of its path that is expressly hidden, or 0. */
} Visibility;

/* Of a file to a process so confined. The path is absolute, and has no links. Without installed it
 * is quicker, but passes over the system and what PATH and the like name. */
Visibility confine_visibility(const Confinement *confinement, bool installed, const char *path);
/* Whether path lies in folder, at any depth, going by their text. */
bool path_contains(const char *folder, const char *path);

/* The mechanisms that $SOL_CONFINE asks for: by default all. */
Mechanisms confine_asked(void);
/* Those of them that work here. Tries them in a child, once. */
Mechanisms confine_probe(void);
/* Those that would apply to this user but are not in mechanisms. */
Mechanisms confine_missing(Mechanisms mechanisms);
/* NULL, or what is wrong with $SOL_CONFINE and its kin. Wrong settings switch nothing off. */
const char *confine_setting_error(void);

/* What to add to a confined process's error, if it may be for want of a file or variable; or "". */
const char *confine_hint(const char *error);

/* Of a single mechanism, such as "landlock". */
const char *confine_name(Mechanisms one);

typedef struct MechanismNames {
    char text[80];
} MechanismNames;

/* Such as "landlock,seccomp", or "none". */
MechanismNames confine_names(Mechanisms mechanisms);

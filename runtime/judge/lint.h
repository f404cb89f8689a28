/* Finds what makes a problem easy to pass without solving it, or impossible to pass. */
#pragma once

#include "runtime/judge/judge.h"

typedef enum LintKind {
    LINT_ZEROS,
    LINT_CONSTANT,
    LINT_INPUT,
    LINT_PREVIOUS,
    LINT_UNSTABLE,
    LINT_INEXACT,
    LINT_UNREAD,
    LINT_FIXED,
    LINT_PLAIN_WEIGHTS,
    LINT_BROKEN,
} LintKind;

typedef struct LintInfo {
    const char *name;
    bool serious; /* The verdicts on the tensor mean nothing. */
} LintInfo;

extern const LintInfo lint_table[];

typedef struct Lint {
    LintKind kind;
    const char *tensor; /* NULL for LINT_BROKEN. */
    const char *message;
} Lint;

typedef struct Lints {
    int count;
    Lint *items;
} Lints;

Lints lint_workload(Arena *arena, LoadedProblem *loaded, int workload);

/* The command line of solarc. */
#pragma once

#include "einsum/support/flags.h"
#include "solar/problem/problem.h"

typedef enum Action {
    ACTION_BOUND,
    ACTION_VERIFY,
    ACTION_EMIT,
    ACTION_LIST_HARDWARE,
    ACTION_VERSION
} Action;
typedef enum Form { FORM_TEXT, FORM_JSON, FORM_CSV } Form;

typedef struct Options {
    Action action;
    Form form;
    bool ops, backward, opaque;
    bool dot;                                 /* What is emitted is the graph. */
    const char *html, *picture;               /* Files to write, or NULL. */
    const char *hardware, *clock, *workloads; /* NULL if not given. */
    Precision precision;
    int npaths, ndefines;
    const char **paths;
    Define *defines;
} Options;

/* Returns as flags_read does. */
int options_parse(Arena *arena, int argc, char **argv, Options *options, Diag *diag);

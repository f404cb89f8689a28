/* Messages for the user, with file, line, column and a caret where they have a place.
 * Wrong input is an error; valid input that cannot be handled is "unsupported". */
#pragma once

#include <stdio.h>

#include "einsum/support/source.h"
#include "einsum/support/text.h"

#define NOWHERE ((Span){0})

/* A zeroed Diag collects its messages in log, which the owner frees with text_free. A NULL Diag
 * discards them. Compiling, counting and verifying a kernel read the fields, and need a real one.
 */
struct Diag {
    FILE *out; /* If set, messages are printed here and not collected. */
    bool colour;
    Text log;
    int errors, unsupported, warnings;
};

/* Prints to stderr, in colour on a terminal. */
Diag diag_to_stderr(void);
/* True for a terminal, unless NO_COLOR is set or TERM is dumb. */
bool stream_takes_colour(FILE *stream);

typedef enum Severity { DIAG_ERROR, DIAG_UNSUPPORTED, DIAG_WARNING, DIAG_NOTE } Severity;

void diag_report(Severity severity, Diag *diag, Span span, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define diag_error(...) diag_report(DIAG_ERROR, __VA_ARGS__)
#define diag_unsupported(...) diag_report(DIAG_UNSUPPORTED, __VA_ARGS__)
#define diag_warning(...) diag_report(DIAG_WARNING, __VA_ARGS__)
#define diag_note(...) diag_report(DIAG_NOTE, __VA_ARGS__)
/* Report an error and give what a function returns when it fails: return diag_fail(...). */
#define diag_fail(...) (diag_error(__VA_ARGS__), false)
#define diag_fail_null(...) (diag_error(__VA_ARGS__), NULL)
/* Adds "did you mean" for the best candidate, if there is one. */
void diag_near_miss(Diag *diag, const NearMiss *miss);
/* The same for the candidates that an expression in i gives, for i below count. */
#define DIAG_SUGGEST(diag, misspelt, i, count, candidate)                                          \
    do {                                                                                           \
        NearMiss miss_ = {.word = (misspelt)};                                                     \
        for (int(i) = 0; (i) < (count); (i)++)                                                     \
            near_miss_offer(&miss_, candidate);                                                    \
        diag_near_miss(diag, &miss_);                                                              \
    } while (0)
/* Passes on what another Diag collected, and frees its log. */
void diag_forward(Diag *diag, Diag *collected);

/* Errors plus unsupported: compare before and after a step to see whether it failed. For NULL,
 * all that this thread has discarded: a step that ignores a failure of its own then seems to fail.
 */
int diag_failures(const Diag *diag);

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

#define DIAG_FORMAT __attribute__((format(printf, 3, 4)))
void diag_error(Diag *diag, Span span, const char *format, ...) DIAG_FORMAT;
void diag_unsupported(Diag *diag, Span span, const char *format, ...) DIAG_FORMAT;
void diag_warning(Diag *diag, Span span, const char *format, ...) DIAG_FORMAT;
void diag_note(Diag *diag, Span span, const char *format, ...) DIAG_FORMAT;
/* Report an error and give what a function returns when it fails: return diag_fail(...). */
#define diag_fail(...) (diag_error(__VA_ARGS__), false)
#define diag_fail_null(...) (diag_error(__VA_ARGS__), NULL)
/* Adds "did you mean" for the best candidate, if there is one. */
void diag_near_miss(Diag *diag, const NearMiss *miss);
/* Passes on what another Diag collected, and frees its log. */
void diag_forward(Diag *diag, Diag *collected);

/* Errors plus unsupported: compare before and after a step to see whether it failed. For NULL,
 * all that this thread has discarded: a step that ignores a failure of its own then seems to fail.
 */
int diag_failures(const Diag *diag);

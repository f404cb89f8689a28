#include "einsum/support/diag.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "einsum/support/utf8.h"

enum { EXCERPT_BEFORE = 100, EXCERPT_WIDTH = 160 };

/* Counts what is said to a NULL Diag, so that diag_failures still tells whether a step failed. */
static _Thread_local Diag discarded;

bool stream_takes_colour(FILE *stream)
{
    const char *term = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
           !(term && strcmp(term, "dumb") == 0);
}

Diag diag_to_stderr(void)
{
    return (Diag){.out = stderr, .colour = stream_takes_colour(stderr)};
}

/* The span's first line, cut if it is very long, over a caret. */
static void put_excerpt(Text *out, Span span)
{
    const char *text = span.source->text;
    int number = span_line(span);
    Span line = source_line(span.source, number);
    if (span.begin - line.begin > EXCERPT_BEFORE && span.begin <= line.end)
        line.begin = span.begin - EXCERPT_BEFORE;
    if (line.end - line.begin > EXCERPT_WIDTH)
        line.end = line.begin + EXCERPT_WIDTH;
    while (line.begin < line.end && utf8_continues(text[line.begin]))
        line.begin++;
    while (line.end > line.begin && utf8_continues(text[line.end]))
        line.end--;
    text_printf(out, "%5d | ", number);
    text_put_harmless(out, text + line.begin, line.end - line.begin);
    text_puts(out, "\n      | ");
    for (uint32_t i = line.begin; i < span.begin && i < line.end; i++)
        if (!utf8_continues(text[i]))
            text_putc(out, text[i] == '\t' ? '\t' : ' ');
    text_putc(out, '^');
    for (uint32_t i = span.begin + 1; i < span.end && i < line.end; i++)
        if (!utf8_continues(text[i]))
            text_putc(out, '~');
    text_putc(out, '\n');
}

static void flush(Diag *diag)
{
    if (!diag || !diag->out)
        return;
    fputs(text_string(&diag->log), diag->out);
    text_free(&diag->log);
}

void diag_report(Severity severity, Diag *diag, Span span, const char *format, ...)
{
    enum { RED = 31, MAGENTA = 35, CYAN = 36 };
    static const char *const labels[] = {"error", "unsupported", "warning", "note"};
    static const int colours[] = {RED, RED, MAGENTA, CYAN};
    Diag *counts = diag ? diag : &discarded;
    counts->errors += severity == DIAG_ERROR;
    counts->unsupported += severity == DIAG_UNSUPPORTED;
    counts->warnings += severity == DIAG_WARNING;
    if (!diag)
        return;
    Text *out = &diag->log, message = {0};
    if (span.source) {
        text_put_harmless(out, span.source->path, strlen(span.source->path));
        text_printf(out, ":%d:%d: ", span_line(span), span_column(span));
    }
    if (diag->colour)
        text_printf(out, "\033[1;%dm%s:\033[0m ", colours[severity], labels[severity]);
    else
        text_printf(out, "%s: ", labels[severity]);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    text_put_harmless(out, text_string(&message), message.length);
    text_free(&message);
    text_putc(out, '\n');
    if (span.source)
        put_excerpt(out, span);
    flush(diag);
}

void diag_near_miss(Diag *diag, const NearMiss *miss)
{
    if (miss->best)
        diag_note(diag, NOWHERE, "did you mean '%s'?", miss->best);
}

void diag_forward(Diag *diag, Diag *collected)
{
    Diag *counts = diag ? diag : &discarded;
    counts->errors += collected->errors;
    counts->unsupported += collected->unsupported;
    counts->warnings += collected->warnings;
    if (diag && collected->log.length)
        text_append(&diag->log, collected->log.data, collected->log.length);
    text_free(&collected->log);
    flush(diag);
}

int diag_failures(const Diag *diag)
{
    diag = diag ? diag : &discarded;
    return diag->errors + diag->unsupported;
}

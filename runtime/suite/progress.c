/* Lines such as "[ 12/40] L1/003_lm_head: PASSED, 4/4, score 0.512; about 3 min left". */
#include "runtime/suite/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "einsum/support/process.h"
#include "runtime/results/summary.h"
#include "solar/report/table.h"

double progress_left_s(const Progress *progress, double now_s)
{
    if (!progress->fresh)
        return NAN;
    return (now_s - progress->start_s) / progress->fresh * (progress->total - progress->done);
}

static void put_count(Text *out, const Progress *progress)
{
    int width = snprintf(NULL, 0, "%d", progress->total);
    text_printf(out, "[%*d/%d] ", width, progress->done, progress->total);
}

static void put_time_left(Text *out, const Progress *progress, const char *before,
                          const char *after)
{
    double left = progress_left_s(progress, seconds_now());
    if (!(left > 0))
        return;
    if (left < 90)
        text_printf(out, "%sabout %.0f s left%s", before, ceil(left), after);
    else if (left < 90 * 60)
        text_printf(out, "%sabout %.0f min left%s", before, left / 60, after);
    else
        text_printf(out, "%sabout %.1f h left%s", before, left / 3600, after);
}

void progress_show(const Progress *progress, const char *activity)
{
    if (!progress->live)
        return;
    Text line = {0};
    if (activity) {
        put_count(&line, progress);
        put_time_left(&line, progress, "", "; ");
        put_styled(&line, activity, STYLE_PLAIN, false);
    }
    struct winsize size = {0};
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
    fprintf(stderr, "\r\033[K%.*s", width - 1, text_string(&line));
    text_free(&line);
}

void progress_report(const Progress *progress, const Task *task)
{
    Summary summary = task_summary(task);
    Text line = {0};
    put_count(&line, progress);
    put_styled(&line, task->name, STYLE_PLAIN, false);
    text_puts(&line, ": ");
    put_styled(&line, task_status(task), summary.correct ? STYLE_GREEN : STYLE_RED,
               stream_takes_colour(stderr));
    text_printf(&line, ", %d/%d", summary.passed, summary.workloads);
    if (!isnan(summary.score))
        text_printf(&line, ", score %.3f", summary.score);
    Arena *arena = arena_new();
    const char *flags = flag_names(arena, summary.flags, ", ", false);
    text_printf(&line, "%s%s", *flags ? ", " : "", flags);
    arena_free(arena);
    put_time_left(&line, progress, "; ", "");
    progress_show(progress, NULL);
    fprintf(stderr, "%s\n", text_string(&line));
    text_free(&line);
}

/* Only the gaps are measured. The launch floor and the ceilings come from the device's spec, and
 * what they leave over is put down to the kernels. */
#include "runtime/report/explain.h"

#include <inttypes.h>

enum { INDENT = 2 };

const char *const cause_names[CAUSE_COUNT] = {
    [CAUSE_BOUND] = "speed of light",      [CAUSE_GAPS] = "gaps between kernels",
    [CAUSE_LAUNCH] = "launch floor",       [CAUSE_CEILINGS] = "device's real ceilings",
    [CAUSE_KERNELS] = "kernels' own loss",
};

static void read_events(Arena *arena, Explanation *explanation, const Trace *trace)
{
    const Json *sol = json_get(trace_json(arena, trace), "sol");
    JSON_EACH (item, json_get(sol, "timeline")) {
        TimelineEvent event = {
            json_get_string(item, "name", "?"), json_get_real(item, "start_us", NAN) / 1e3,
            json_get_real(item, "duration_us", NAN) / 1e3, json_get_integer(item, "stream", 0)};
        if (event.start_ms >= 0 && event.duration_ms >= 0 &&
            isfinite(event.start_ms + event.duration_ms))
            ARENA_PUSH(arena, explanation->events, explanation->nevents, event);
    }
    if (explanation->nevents && trace->kernels > explanation->nevents && trace->kernels < 1e15)
        explanation->unlisted = (int64_t)trace->kernels - explanation->nevents;
    explanation->call_ms = explanation->unlisted ? fmax(trace->latency_ms, 0) : 0;
    for (int i = 0; i < explanation->nevents; i++)
        explanation->call_ms = fmax(explanation->call_ms, explanation->events[i].start_ms +
                                                              explanation->events[i].duration_ms);
}

Explanation explain_trace(Arena *arena, const Trace *trace, double launch_ms)
{
    Explanation explanation = {0};
    if (!trace_passed(trace))
        return explanation;
    read_events(arena, &explanation, trace);
    if (!(trace->latency_ms > 0 && trace->t_sol_ms >= 0))
        return explanation;
    /* fmax takes a figure that the trace lacks for 0. */
    const double claims[CAUSE_COUNT] = {
        [CAUSE_BOUND] = trace->t_sol_ms,
        [CAUSE_GAPS] = trace->latency_ms - trace->busy_ms,
        [CAUSE_LAUNCH] = launch_ms * fmax(trace->kernels, 1),
        [CAUSE_CEILINGS] = trace->t_attainable_ms - trace->t_sol_ms - launch_ms,
        [CAUSE_KERNELS] = INFINITY,
    };
    double left = explanation.total_ms = trace->latency_ms;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        explanation.ms[cause] = fmin(fmax(claims[cause], 0), left);
        left -= explanation.ms[cause];
    }
    return explanation;
}

static const char *cause_remark(Arena *arena, Cause cause, const Trace *trace, double launch_ms)
{
    switch (cause) {
    case CAUSE_BOUND:
        return trace->latency_ms < trace->t_sol_ms ? "the time is below the bound"
               : trace->bound_by ? arena_printf(arena, "bound by %s", trace->bound_by)
                                 : "";
    case CAUSE_GAPS:
        return "nothing ran; fuse the kernels, or launch them as a graph";
    case CAUSE_LAUNCH:
        return arena_printf(arena, "%g x %s", fmax(trace->kernels, 1),
                            unpadded(arena, show_time(arena, launch_ms)));
    case CAUSE_CEILINGS:
        return arena_printf(arena, "a tuned kernel may take about %s",
                            unpadded(arena, show_time(arena, trace->t_attainable_ms)));
    default:
        return "left for tuning";
    }
}

static void add_time(Table *table, double ms, double total_ms)
{
    table_cell(table, show_time(table->arena, ms));
    table_cell(table, arena_printf(table->arena, "%.1f%%", total_ms > 0 ? 100 * ms / total_ms : 0));
}

static void print_events(Text *out, Arena *arena, const Explanation *explanation, bool colour)
{
    Table table = table_with(arena, TITLES(">start", ">time", ">share", ">stream", "kernel"));
    for (int i = 0; i < explanation->nevents; i++) {
        const TimelineEvent *event = &explanation->events[i];
        table_cell(&table, show_time(arena, event->start_ms));
        add_time(&table, event->duration_ms, explanation->call_ms);
        table_cell(&table, arena_printf(arena, "%" PRId64, event->stream));
        table_cell(&table, show_name(arena, event->name));
    }
    text_putc(out, '\n');
    table_print(out, &table, INDENT, colour);
    if (explanation->unlisted)
        text_printf(out, "  and %" PRId64 " more\n", explanation->unlisted);
}

void explain_print(Text *out, const Trace *trace, double launch_ms, bool colour)
{
    Arena *arena = arena_new();
    Explanation explanation = explain_trace(arena, trace, launch_ms);
    if (explanation.total_ms > 0) {
        text_putc(out, '\n');
        put_line(out,
                 arena_printf(arena, "%s %s: T_k is %s", trace->definition, trace->axes,
                              unpadded(arena, show_time(arena, explanation.total_ms))),
                 STYLE_BOLD, colour);
        Table table = table_with(arena, TITLES("cause", ">time", ">share", ""));
        for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
            double ms = explanation.ms[cause];
            table_cell(&table, cause_names[cause]);
            add_time(&table, ms, explanation.total_ms);
            table_styled(&table, ms > 0 ? cause_remark(arena, cause, trace, launch_ms) : "",
                         STYLE_FAINT);
        }
        table_print(out, &table, INDENT, colour);
        if (explanation.nevents)
            print_events(out, arena, &explanation, colour);
    }
    arena_free(arena);
}

/* What opens under a measured workload: its log, where the time went, the timeline of its median
 * call, and its operations and tensors. */
#include <inttypes.h>

#include "runtime/report/explain.h"
#include "runtime/report/scorecard.h"

enum { LONGEST_LOG = 8000 };

static void put_causes(Text *out, Arena *arena, const Explanation *explanation)
{
    static const char *const classes[CAUSE_COUNT] = {
        [CAUSE_BOUND] = "sol",     [CAUSE_GAPS] = "c7",        [CAUSE_LAUNCH] = "c1",
        [CAUSE_CEILINGS] = "base", [CAUSE_KERNELS] = "kernel",
    };
    text_puts(out, "<h4>Where the time went</h4><div class=stack>");
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        html_bar(out, classes[cause], explanation->ms[cause] / explanation->total_ms);
    text_puts(out, "</div>");
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (explanation->ms[cause] > 1e-4 * explanation->total_ms)
            html_element(out, arena_printf(arena, "span class=\"key %s\"", classes[cause]),
                         arena_printf(arena, "%s %s", cause_names[cause],
                                      page_time(arena, explanation->ms[cause])));
}

/* Events on one stream have one colour. */
static void put_timeline(Text *out, Arena *arena, const Explanation *explanation)
{
    const TimelineEvent *events = explanation->events;
    double span = explanation->call_ms;
    int *colours = ARENA_ARRAY(arena, int, explanation->nevents), streams = 0;
    text_puts(out, "<h4>Timeline of the median call</h4><div class=timeline>");
    for (int i = 0; i < explanation->nevents; i++) {
        int first = 0;
        while (events[first].stream != events[i].stream)
            first++;
        colours[i] = first == i ? streams++ % 10 : colours[first];
        html_element(out, "span", events[i].name);
        text_printf(out, "<span class=lane title=\"stream %" PRId64 ", from %s\">",
                    events[i].stream, page_time(arena, events[i].start_ms));
        html_bar(out, "", events[i].start_ms / span);
        html_bar(out, arena_printf(arena, "c%d", colours[i]), events[i].duration_ms / span);
        text_puts(out, "</span>");
        html_element(out, "span class=r", page_time(arena, events[i].duration_ms));
        html_element(out, "span class=\"r faint\"",
                     page_fixed(arena, 100 * events[i].duration_ms / span, 0, "%"));
    }
    text_puts(out, "</div>");
    if (explanation->unlisted)
        text_printf(out, "<p class=note>and %" PRId64 " more</p>", explanation->unlisted);
}

static void put_remarks(Text *out, Arena *arena, const Trace *trace)
{
    const Json *record = trace_json(arena, trace);
    const char *log = json_get_string(json_get(record, "evaluation"), "log", "");
    if (*log) {
        html_element(out, "h4", "Log");
        html_element(out, "pre",
                     arena_printf(arena, "%.*s%s", LONGEST_LOG, log,
                                  strlen(log) > LONGEST_LOG ? "\n..." : ""));
    }
    if (trace->no_score)
        html_element(out, "p class=\"note warn\"",
                     arena_printf(arena, "No score: %s", trace->no_score));
    Text line = {0};
    text_printf(&line, "Workload %s", trace->uuid);
    if (trace->baseline)
        text_printf(&line, " \u00b7 baseline %s", trace->baseline);
    if (trace->basis)
        text_printf(&line, " \u00b7 basis %s", trace->basis);
    for (int i = 0; i < FLAG_COUNT; i++) {
        if (trace_flags(trace) & FLAG_BIT(i) && flag_table[i].routine)
            text_printf(&line, " \u00b7 %s", flag_table[i].name);
        else if (trace_flags(trace) & FLAG_BIT(i))
            html_element(out, "p class=\"note warn\"",
                         arena_printf(arena, "%s: %s", flag_table[i].name, flag_table[i].meaning));
    }
    html_element(out, "p class=\"note origin\"", text_finish(&line, arena));
}

void scorecard_put_details(Text *out, const Trace *trace, const Roof *roof, const Result *result,
                           const char *why)
{
    Arena *arena = arena_new();
    put_remarks(out, arena, trace);
    Explanation explanation = explain_trace(arena, trace, roof ? roof_launch_ms(roof) : 0);
    if (explanation.total_ms > 0)
        put_causes(out, arena, &explanation);
    if (explanation.nevents)
        put_timeline(out, arena, &explanation);
    if (result)
        page_put_cost(out, result);
    else
        html_element(out, "p class=\"note origin\"",
                     arena_printf(arena, "No tables of operations and tensors: %s.", why));
    arena_free(arena);
}

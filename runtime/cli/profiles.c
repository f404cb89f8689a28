/* Each workload gets a run of its own, so that whatever ncu saw belongs to it. */
#include "runtime/cli/profiles.h"

#include <inttypes.h>

#include "einsum/support/files.h"
#include "runtime/report/ncu.h"
#include "solar/report/result.h"
#include "solar/report/table.h"

/* The profiler's start-up comes on top of the limits for builds and calls. */
static const double ncu_allowance_s = 120;

typedef struct ProfileJob {
    const char *solution, *axes;
    int number;
    Traffic needed;
} ProfileJob;

void profiles_add(Profiles *profiles, const char *solution, int number, const Outcome *outcome)
{
    if (outcome->verdict.status != STATUS_PASSED)
        return;
    const Limit *limit = outcome->limit;
    Traffic needed = {"needed: unknown, since there is no bound", 0, 0};
    if (limit->counted)
        needed = (Traffic){"needed", limit->bytes - limit->written, limit->written};
    ARENA_PUSH(profiles->arena, profiles->jobs, profiles->count,
               {solution, workload_axes(profiles->arena, outcome->workload), number, needed});
}

static const char *define_text(Arena *arena, const Define *define)
{
    Text text = {0};
    text_printf(&text, "-D%s", define->name);
    for (int i = 0; i < define->nvalues; i++)
        text_printf(&text, "%c%" PRId64, i ? ',' : '=', define->values[i]);
    return text_finish(&text, arena);
}

static const char **command_for(Arena *arena, const ProfileJob *job, const RunOptions *options,
                                const Trial *trial)
{
    const char *const flags[][2] = {
        {"solution", job->solution},
        {"baseline", job->solution},
        {"only", arena_printf(arena, "%d", job->number)},
        {"kernel", options->kernel},
        {"workload", options->workloads},
        {"hw", trial->spec},
        {"precision", precision_names[trial->precision]},
        {"device", device_id_name(arena, trial->device)},
        {"flush", "clean"},
        {"judge-memory", trial->own_on_host ? "host" : NULL},
        {"call-timeout", arena_printf(arena, "%g", trial->call_timeout_s + ncu_allowance_s)},
        {"compile-timeout", arena_printf(arena, "%g", trial->compile_timeout_s)},
    };
    WordList words = {0};
    ARENA_PUSH(arena, words.items, words.count, path_absolute(arena, trial->worker_program));
    for (int i = 0; i < COUNT_OF(flags); i++)
        if (flags[i][1])
            ARENA_PUSH(arena, words.items, words.count,
                       arena_printf(arena, "--%s=%s", flags[i][0], flags[i][1]));
    for (int i = 0; i < options->ndefines; i++)
        ARENA_PUSH(arena, words.items, words.count, define_text(arena, &options->defines[i]));
    if (trial->zero_outputs)
        ARENA_PUSH(arena, words.items, words.count, "--zero-outputs");
    ARENA_PUSH(arena, words.items, words.count, path_absolute(arena, options->problem));
    ARENA_PUSH(arena, words.items, words.count, NULL);
    return words.items;
}

bool profiles_run(const Profiles *profiles, const RunOptions *options, const Trial *trial,
                  Diag *diag)
{
    Arena *arena = profiles->arena;
    FILE *stream = options->json ? stderr : stdout;
    double timeout_s = trial->compile_timeout_s + 4 * (trial->call_timeout_s + ncu_allowance_s);
    for (int i = 0; i < profiles->count; i++) {
        const ProfileJob *job = &profiles->jobs[i];
        Profile profile;
        if (!ncu_profile(arena, profiles->ncu, command_for(arena, job, options, trial), timeout_s,
                         &profile, diag))
            return false;
        Text text = {0};
        text_putc(&text, '\n');
        put_styled(&text, arena_printf(arena, "%s %s, by Nsight Compute", job->solution, job->axes),
                   STYLE_BOLD, stream_takes_colour(stream));
        text_putc(&text, '\n');
        ncu_print(&text, &profile, job->needed, stream_takes_colour(stream));
        if (!deliver(text_finish(&text, arena), stream, "the profile", diag))
            return false;
    }
    return true;
}

/* Each workload gets a run of its own, so that whatever ncu saw belongs to it. */
#include "einsum/support/files.h"
#include "runtime/cli/run.h"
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
    const WorkloadBound *bound = outcome->bound;
    Traffic needed = {"needed: unknown, since there is no bound", 0, 0};
    if (bound->counted)
        needed = (Traffic){"needed", bound->bytes - bound->written, bound->written};
    ARENA_PUSH(profiles->arena, profiles->jobs, profiles->count,
               {solution, workload_axes(profiles->arena, outcome->workload), number, needed});
}

static const char **command_for(Arena *arena, const ProfileJob *job, const RunOptions *options)
{
    const JudgeSettings *settings = &options->settings;
    const WorkloadChoice *choice = &options->choice;
    const char *const flags[][2] = {
        {"solution", job->solution},
        {"baseline", job->solution},
        {"only", arena_printf(arena, "%d", job->number)},
        {"kernel", choice->kernel},
        {"workload", choice->workloads_path},
        {"hw", settings->spec},
        {"precision", precision_names[settings->protocol.precision]},
        {"device", device_id_name(arena, settings->device)},
        {"flush", "clean"},
        {"judge-memory", settings->own_on_host ? "host" : NULL},
        {"call-timeout", arena_printf(arena, "%g", settings->call_timeout_s + ncu_allowance_s)},
        {"compile-timeout", arena_printf(arena, "%g", settings->compile_timeout_s)},
    };
    WordList words = {0};
    words_add(arena, &words, path_absolute(arena, "/proc/self/exe"));
    for (int i = 0; i < COUNT_OF(flags); i++)
        if (flags[i][1])
            words_add(arena, &words, arena_printf(arena, "--%s=%s", flags[i][0], flags[i][1]));
    for (int i = 0; i < choice->defines.count; i++)
        words_add(arena, &words, arena_printf(arena, "-D%s", choice->defines.items[i]));
    if (settings->protocol.zero_outputs)
        words_add(arena, &words, "--zero-outputs");
    words_add_all(arena, &words, WORDS(path_absolute(arena, choice->path), NULL));
    return words.items;
}

bool profiles_run(const Profiles *profiles, const RunOptions *options, Diag *diag)
{
    Arena *arena = profiles->arena;
    const JudgeSettings *settings = &options->settings;
    FILE *stream = options->json ? stderr : stdout;
    double timeout_s =
        settings->compile_timeout_s + 4 * (settings->call_timeout_s + ncu_allowance_s);
    for (int i = 0; i < profiles->count; i++) {
        const ProfileJob *job = &profiles->jobs[i];
        Profile profile;
        if (!ncu_profile(arena, profiles->ncu, command_for(arena, job, options), timeout_s,
                         &profile, diag))
            return false;
        Text text = {0};
        text_putc(&text, '\n');
        put_line(&text, arena_printf(arena, "%s %s, by Nsight Compute", job->solution, job->axes),
                 STYLE_BOLD, stream_takes_colour(stream));
        ncu_print(&text, &profile, job->needed, stream_takes_colour(stream));
        if (!deliver(text_finish(&text, arena), stream, "the profile", diag))
            return false;
    }
    return true;
}

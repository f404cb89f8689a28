/* Has the judge try each solution on each workload, and reports. */
#include "runtime/cli/run.h"

#include <sys/stat.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "runtime/cli/command.h"
#include "runtime/cli/profiles.h"
#include "runtime/cli/setup.h"
#include "runtime/cli/watch.h"
#include "runtime/host/journal.h"
#include "runtime/report/explain.h"
#include "runtime/report/ncu.h"
#include "runtime/report/scoreboard.h"
#include "runtime/solution/staging.h"

typedef struct Run {
    const RunOptions *options;
    Trial trial;
    const int *numbers;
    Judge *judge;
    Journal *saved, *printed; /* Each may be NULL. */
    bool broken;              /* Results cannot be written, so there is no use in going on. */
    const char *solution;     /* That is being tried, as the command line names it. */
    Text explanations;
    Profiles profiles;
    Diag *diag;
} Run;

/* One line that overwrites itself, on a terminal. NULL clears it. */
static void show_progress(const Trial *trial, const char *text)
{
    if (!isatty(STDERR_FILENO) || trial->verbose)
        return;
    Text line = {0};
    put_styled(&line, text ? text : "", STYLE_PLAIN, false);
    fprintf(stderr, "\r\033[K%.78s", text_string(&line));
    text_free(&line);
}

static FILE *prose_stream(const Run *run)
{
    return run->options->json ? stderr : stdout;
}

static void look_closer(Arena *arena, Run *run, int number, const Outcome *outcome,
                        const char *trace)
{
    const RunOptions *options = run->options;
    const Trace *parsed =
        options->explain ? trace_parse(arena, (Slice){trace, strlen(trace)}) : NULL;
    if (parsed)
        explain_print(&run->explanations, parsed, roof_launch_ms(judge_roof(run->judge)),
                      stream_takes_colour(prose_stream(run)));
    if (options->ncu)
        profiles_add(&run->profiles, run->solution, number, outcome);
}

static void try_workloads(Run *run, Scoreboard *board)
{
    const WorkloadList *workloads = &run->trial.workloads;
    Arena *arena = arena_new();
    for (int i = 0; !run->broken && i < workloads->count; i++) {
        show_progress(&run->trial, arena_printf(arena, "[%d/%d] %s%s", i + 1, workloads->count,
                                                i ? "" : "starting, then ",
                                                workload_axes(arena, &workloads->items[i])));
        const Outcome *outcome = judge_workload(arena, run->judge, i);
        show_progress(&run->trial, NULL);
        scoreboard_add(board, run->numbers[i], outcome);
        Text text = {0};
        trace_print(&text, board->setting, outcome);
        const char *trace = text_finish(&text, arena);
        look_closer(arena, run, run->numbers[i], outcome, trace);
        run->broken = (run->saved && !journal_add(run->saved, trace, run->diag)) ||
                      (run->printed && !journal_add(run->printed, trace, run->diag));
        arena_reset(arena);
    }
    arena_free(arena);
}

static void report(Run *run, const Scoreboard *board)
{
    Text text = {0};
    scoreboard_print_logs(&text, board, stream_takes_colour(stderr));
    deliver(text_finish(&text, board->arena), stderr, "the logs", run->diag);
    if (!run->options->json)
        scoreboard_print(&text, board, stream_takes_colour(stdout));
    run->broken |= !deliver(text_finish(&text, board->arena), stdout, "the table", run->diag);
    run->broken |= !deliver(text_finish(&run->explanations, board->arena), prose_stream(run),
                            "the explanations", run->diag);
}

static void look_at_sources(Arena *arena, const Run *run, Setting *setting)
{
    const Solution *solution = setting->entrant->solution;
    const RunOptions *options = run->options;
    if (!solution)
        return;
    setting->screened = screen_warn(arena, solution, run->diag);
    if (options->reviewer)
        setting->review =
            review_run(arena, options->reviewer, run->trial.problem->name, solution, run->diag);
    const char *folder =
        options->keep_staging ? staging_sources(arena, NULL, solution, run->diag) : NULL;
    if (folder)
        diag_note(run->diag, NOWHERE, "the sources are staged in '%s'", folder);
}

/* The solution of that number is the judge's selected one. */
static bool try_solution(Run *run, int solution)
{
    Arena *arena = arena_new();
    Setting setting = {.trial = &run->trial,
                       .entrant = &run->trial.solutions[solution],
                       .judge = run->judge,
                       .device = judge_device(run->judge),
                       .roof = judge_roof(run->judge)};
    run->solution = run->options->solutions.items[solution];
    look_at_sources(arena, run, &setting);
    Scoreboard board = {.arena = arena, .setting = &setting};
    try_workloads(run, &board);
    if (!run->broken)
        report(run, &board);
    bool passed = !run->broken && board.nrows > 0 && scoreboard_passed(&board) == board.nrows;
    arena_free(arena);
    return passed;
}

static bool try_solutions(Run *run)
{
    bool passed = true;
    for (int i = 0; !run->broken && i < run->trial.nsolutions; i++) {
        if (i > 0) {
            judge_dismiss(run->judge, false);
            judge_select(run->judge, i);
            run->broken = !run->options->json && !deliver("\n", stdout, "the table", run->diag);
        }
        passed &= try_solution(run, i);
    }
    return passed;
}

static bool open_output(Run *run)
{
    const char *path = run->options->output;
    if (run->saved && !journal_close(run->saved, run->diag))
        run->broken = true;
    run->saved = path ? journal_open(path, JOURNAL_REPLACE, run->diag) : NULL;
    run->broken |= path && !run->saved;
    return !run->broken;
}

/* Returns only if results can no longer be written. The version is that of the files which the
 * trial's solution was read from. A version that cannot be read is reported and passed over. */
static void watch(Run *run, Digest version)
{
    const char *name = run->options->solutions.items[0];
    Entrant *entrant = &run->trial.solutions[0];
    Arena *current = NULL;
    while (!run->broken) {
        judge_dismiss(run->judge, true);
        diag_note(run->diag, NOWHERE, "watching '%s'; Ctrl-C ends", name);
        files_await_change(entrant->solution->paths, version);
        version = files_version(entrant->solution->paths);
        Arena *next = arena_new();
        Entrant saved;
        if (entrant_load(next, name, run->trial.problem, &saved, run->diag) &&
            entrant_suits(&saved, run->trial.device.kind, run->diag) && open_output(run)) {
            *entrant = saved;
            version = files_version(saved.solution->paths);
            judge_renew(run->judge, 0);
            try_solution(run, 0);
            Arena *earlier = current;
            current = next;
            next = earlier;
        }
        arena_free(next);
    }
    judge_close(run->judge);
    run->judge = NULL;
    arena_free(current);
}

/* Workers start with the judge, and a file can be hidden from them only if it exists by then. What
 * is in it stays until the run is sure to begin. */
static Judge *open_judge(Arena *arena, Run *run)
{
    const char *path = run->options->output;
    if (path && !folder_make(path_folder(arena, path), run->diag))
        return NULL;
    bool made = path && mknod(path, S_IFREG | 0666, 0) == 0;
    const char *results[] = {path, "/proc/self/fd/1", "/proc/self/fd/2"};
    for (int i = 0; i < COUNT_OF(results); i++) {
        const char *real = results[i] ? path_absolute(arena, results[i]) : NULL;
        if (real && strncmp(real, "/proc/", 6) != 0)
            words_add(arena, &run->trial.results, real);
    }
    Judge *judge = judge_open(&run->trial, run->diag);
    if (!judge && made)
        unlink(path);
    return judge;
}

int run_main(Arena *arena, const RunOptions *options, Diag *diag)
{
    Run run = {.options = options, .diag = diag};
    int status = trial_set_up(arena, options, &run.trial, &run.numbers, diag);
    if (status != FLAGS_READ)
        return status;
    if (!destination_check(options->output, traces_kind, diag))
        return EXIT_FAILED;
    const Solution *watched = options->watch ? run.trial.solutions[0].solution : NULL;
    if (options->watch && !watched) {
        diag_error(diag, NOWHERE, "--watch needs a solution that is a file");
        return EXIT_USAGE;
    }
    if (options->ncu && run.trial.device.kind == DEVICE_CPU) {
        diag_error(diag, NOWHERE, "--ncu profiles a GPU, but this run is on the CPU");
        return EXIT_USAGE;
    }
    run.profiles = (Profiles){.arena = arena, .ncu = options->ncu ? ncu_find(arena, diag) : NULL};
    if (options->ncu && !run.profiles.ncu)
        return EXIT_FAILED;
    Digest version = files_version(watched ? watched->paths : (Words){0});
    run.printed = options->json ? journal_open_stdout("the traces") : NULL;
    run.judge = open_judge(arena, &run);
    bool passed = run.judge && open_output(&run) && try_solutions(&run);
    if (watched && run.judge)
        watch(&run, version);
    passed &= judge_close(run.judge);
    passed &= !run.saved || journal_close(run.saved, diag);
    passed &= !run.printed || journal_close(run.printed, diag);
    passed &= profiles_run(&run.profiles, options, &run.trial, diag);
    text_free(&run.explanations);
    return passed && !run.broken ? EXIT_PASSED : EXIT_FAILED;
}

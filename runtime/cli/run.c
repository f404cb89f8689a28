/* Loads a problem and a solution, has the judge try each workload, and reports. */
#include "runtime/cli/run.h"

#include <errno.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "runtime/cli/choice.h"
#include "runtime/cli/command.h"
#include "runtime/report/scoreboard.h"

/* Leaves NULL for the reference. */
static bool load_solution(Arena *arena, const char *path, const Solution **solution, Diag *diag)
{
    if (strcmp(path, "reference") == 0)
        return true;
    *solution = solution_load(arena, path, diag);
    return *solution != NULL;
}

static const char *default_baseline(Arena *arena, const Problem *problem, DeviceKind device)
{
    const char *file = path_name(arena, problem->path);
    bool owns_folder = !path_has_suffix(file, ".ein") || strcmp(file, "problem.ein") == 0;
    const char *names[] = {device == DEVICE_CPU ? "solutions/baseline.c" : "solutions/baseline.cu",
                           "solutions/baseline.json"};
    for (int i = 0; owns_folder && i < COUNT_OF(names); i++)
        if (path_is_file(path_join(arena, problem->folder, names[i])))
            return path_join(arena, problem->folder, names[i]);
    return "reference";
}

static bool suits_device(const Solution *solution, DeviceKind device, Diag *diag)
{
    if (!solution || solution->device == device)
        return true;
    diag_error(diag, NOWHERE, "'%s' is %s", solution->origin,
               device == DEVICE_CPU ? "CUDA, but this run is on the CPU"
                                    : "C, which runs on the CPU, but this run is on a GPU");
    return false;
}

static bool load_solutions(Arena *arena, const RunOptions *options, Trial *trial, Diag *diag)
{
    if (!load_solution(arena, options->solution, &trial->solution, diag))
        return false;
    if (!options->has_device)
        trial->device.kind = trial->solution ? trial->solution->device : DEVICE_CUDA;
    DeviceKind device = trial->device.kind;
    const char *baseline =
        options->baseline ? options->baseline : default_baseline(arena, trial->problem, device);
    if (!load_solution(arena, baseline, &trial->baseline, diag))
        return false;
    if (!options->baseline && trial->baseline && trial->baseline->device != device)
        trial->baseline = NULL;
    return suits_device(trial->solution, device, diag) &&
           suits_device(trial->baseline, device, diag);
}

static FILE *open_output(Arena *arena, const char *path, Diag *diag)
{
    if (!folder_make(path_folder(arena, path), diag))
        return NULL;
    FILE *file = fopen(path, "we");
    if (file)
        setvbuf(file, NULL, _IONBF, 0);
    else
        diag_error(diag, NOWHERE, "cannot write '%s': %s", path, strerror(errno));
    return file;
}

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

static bool try_workloads(Judge *judge, Scoreboard *board, const int *numbers,
                          const RunOptions *options, FILE *output, Diag *diag)
{
    const Setting *setting = board->setting;
    const WorkloadList *workloads = &setting->trial->workloads;
    Arena *arena = arena_new();
    bool ok = true;
    for (int i = 0; ok && i < workloads->count; i++) {
        const Workload *workload = &workloads->items[i];
        show_progress(setting->trial,
                      arena_printf(arena, "[%d/%d] %s%s", i + 1, workloads->count,
                                   i ? "" : "building, then ", workload_axes(arena, workload)));
        const Outcome *outcome = judge_workload(arena, judge, workload);
        show_progress(setting->trial, NULL);
        scoreboard_add(board, numbers[i], outcome);
        Text text = {0};
        trace_print(&text, setting, outcome);
        const char *trace = text_finish(&text, arena);
        ok = (!output || deliver(trace, output, options->output, diag)) &&
             (!options->json || deliver(trace, stdout, "the traces", diag));
        arena_reset(arena);
    }
    arena_free(arena);
    return ok;
}

static bool report(const Scoreboard *board, const RunOptions *options, Diag *diag)
{
    Text text = {0};
    scoreboard_print_logs(&text, board, stream_takes_colour(stderr));
    deliver(text_finish(&text, board->arena), stderr, "the logs", diag);
    if (!options->json)
        scoreboard_print(&text, board, stream_takes_colour(stdout));
    return deliver(text_finish(&text, board->arena), stdout, "the table", diag);
}

static int run(Arena *arena, const RunOptions *options, const Problem *problem, Diag *diag)
{
    Trial trial = options->trial;
    trial.problem = problem;
    trial.worker_program = "/proc/self/exe";
    if (!load_solutions(arena, options, &trial, diag) ||
        !problem_workloads(arena, problem, options->workloads, options->defines, options->ndefines,
                           &trial.workloads, diag))
        return EXIT_FAILED;
    const int *numbers = workloads_choose(arena, &trial.workloads, options->only, diag);
    if (!numbers)
        return EXIT_USAGE;

    bool passed = false;
    FILE *output = NULL;
    Judge *judge = judge_open(&trial, diag);
    if (judge && (!options->output || (output = open_output(arena, options->output, diag)))) {
        Setting setting = {&trial, judge_device(judge), judge_roof(judge)};
        Scoreboard board = {.arena = arena, .setting = &setting};
        passed = try_workloads(judge, &board, numbers, options, output, diag) &&
                 report(&board, options, diag) && board.nrows > 0 &&
                 scoreboard_passed(&board) == board.nrows;
    }
    if (output)
        fclose(output);
    judge_close(judge);
    return passed ? EXIT_PASSED : EXIT_FAILED;
}

int run_main(Arena *arena, const RunOptions *options, Diag *diag)
{
    const Problem *problem = problem_choose(arena, options->problem, options->kernel, diag);
    if (problem && !problem->kernel)
        diag_unsupported(diag, NOWHERE, "'%s' is a PyTorch problem; solrun runs only .ein problems",
                         problem->path);
    return problem && problem->kernel ? run(arena, options, problem, diag) : EXIT_FAILED;
}

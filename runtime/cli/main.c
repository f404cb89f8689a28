/* solrun: loads a problem and a solution, has the judge try each workload, and reports. Run as
 * "solrun worker DEVICE" it is instead the process that the judge starts for a solution. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "einsum/emit/emit.h"
#include "einsum/support/files.h"
#include "runtime/cli/options.h"
#include "runtime/report/scoreboard.h"

enum { EXIT_PASSED, EXIT_FAILED, EXIT_USAGE };

static const Problem *load_problem(Arena *arena, const RunOptions *options, Diag *diag)
{
    ProblemList problems = {0};
    if (!problems_load(arena, options->problem, &problems, diag))
        return NULL;
    if (problems.count == 1 && !options->kernel)
        return problems.items[0];
    Text names = {0};
    const Problem *found = NULL;
    for (int i = 0; i < problems.count; i++) {
        text_printf(&names, "%s%s", i ? ", " : "", problems.items[i]->name);
        if (options->kernel && strcmp(options->kernel, problems.items[i]->name) == 0)
            found = problems.items[i];
    }
    if (!found)
        diag_error(diag, NOWHERE, "choose a problem of '%s' with --kernel: %s", options->problem,
                   text_string(&names));
    text_free(&names);
    return found;
}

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

/* Keeps the chosen workloads, and returns the numbers that they had. NULL for a wrong list. */
static int *keep_chosen(Arena *arena, WorkloadList *workloads, const char *only, Diag *diag)
{
    bool *chosen = ARENA_ARRAY(arena, bool, workloads->count);
    if (only && !workloads_choose(workloads, only, chosen, diag))
        return NULL;
    int *numbers = ARENA_ARRAY(arena, int, workloads->count), kept = 0;
    for (int i = 0; i < workloads->count; i++) {
        if (!only || chosen[i]) {
            numbers[kept] = i + 1;
            workloads->items[kept++] = workloads->items[i];
        }
    }
    workloads->count = kept;
    return numbers;
}

/* Nothing stays in a buffer, so a run that is killed loses no line. */
static bool deliver(const char *text, FILE *file, const char *name, Diag *diag)
{
    if (fputs(text, file) != EOF && fflush(file) == 0)
        return true;
    diag_error(diag, NOWHERE, "cannot write %s: %s", name, strerror(errno));
    return false;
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
    const int *numbers = keep_chosen(arena, &trial.workloads, options->only, diag);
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

static int perform(Arena *arena, const RunOptions *options, Diag *diag)
{
    Text text = {0};
    if (options->task == TASK_HELP || options->task == TASK_VERSION) {
        text_puts(&text, options->task == TASK_HELP ? solrun_help : "solrun " SOL_VERSION "\n");
    } else {
        const Problem *problem = load_problem(arena, options, diag);
        if (!problem)
            return EXIT_FAILED;
        if (!problem->kernel) {
            diag_unsupported(diag, NOWHERE,
                             "'%s' is a PyTorch problem; solrun runs only .ein problems",
                             problem->path);
            return EXIT_FAILED;
        }
        if (options->task == TASK_RUN)
            return run(arena, options, problem, diag);
        bool cpu = options->has_device && options->trial.device.kind == DEVICE_CPU;
        emit_skeleton(&text, problem->kernel, cpu ? EMIT_C : EMIT_CUDA);
    }
    return deliver(text_finish(&text, arena), stdout, "the output", diag) ? EXIT_PASSED
                                                                          : EXIT_FAILED;
}

int main(int argc, char **argv)
{
    DeviceId device;
    if (argc == 3 && strcmp(argv[1], "worker") == 0 && device_id_parse(argv[2], &device))
        worker_main(device);
    signal(SIGCHLD, SIG_DFL); /* If it came ignored, no child could be waited for. */

    Arena *arena = arena_new();
    Diag diag = diag_to_stderr();
    RunOptions options;
    int status = EXIT_USAGE;
    if (run_options_parse(arena, argc, argv, &options, &diag))
        status = perform(arena, &options, &diag);
    else
        diag_note(&diag, NOWHERE, "see solrun --help");
    arena_free(arena);
    return status;
}

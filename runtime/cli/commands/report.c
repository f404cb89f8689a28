/* solrun report: writes one page about the results of one or several submissions. */
#include <limits.h>

#include "runtime/cli/output.h"
#include "runtime/report/scorecard.h"

typedef struct ReportOptions {
    const char *output, *problems, *spec, *title;
    bool by_solution;
} ReportOptions;

static const Leaderboard *read_board(Arena *arena, WordList paths, bool by_solution, Diag *diag)
{
    Results **submissions = operands_read(arena, paths, diag);
    if (!submissions)
        return NULL;
    int count = paths.count;
    if (by_solution)
        submissions = results_by_solution(arena, submissions, &count);
    if (count == 0)
        return diag_fail_null(diag, NOWHERE, "the results name no solution");
    return count == 1 ? leaderboard_of_one(arena, submissions[0], diag)
                      : leaderboard_make(arena, submissions, count, diag);
}

static bool write_report(Arena *arena, WordList paths, const ReportOptions *options, Diag *diag)
{
    const Leaderboard *board = read_board(arena, paths, options->by_solution, diag);
    if (!board)
        return false;
    const Roof *roof = roof_of_results(arena, board, options->spec, diag);
    Recounter *recounter =
        roof || !options->spec ? recounter_make(arena, options->problems, diag) : NULL;
    if (!recounter || !destination_check(options->output, page_kind, diag))
        return false;
    Page *page = scorecard_make(arena, board, roof, recounter);
    if (options->title)
        page->title = options->title;
    if (!page_write(page, options->output, diag))
        return false;
    diag_note(diag, NOWHERE, "wrote '%s'", options->output);
    return true;
}

static int report_main(Arena *arena, int argc, char **argv, Diag *diag)
{
    ReportOptions o = {.output = "report.html"};
    const FlagSpec flags[] = {
        {"output", 'o', TAKES_TEXT, &o.output, "FILE", "the page to write (report.html)"},
        {"problems", 0, TAKES_PATH, &o.problems, "TREE",
         "the problems, for the tables of operations; runs PyTorch references"},
        {"hw", 0, TAKES_TEXT, &o.spec, "NAME|FILE", "the device's spec, if it is not built in"},
        {"by-solution", 0, TAKES_NOTHING, &o.by_solution, NULL,
         "make a submission of each name of a solution"},
        {"title", 0, TAKES_TEXT, &o.title, "TEXT", "the page's heading"},
    };
    Usage usage = {"usage: solrun report RESULTS... [options]\n\n"
                   "Writes one self-contained page: leaderboard, roofline, times and timelines.\n"
                   "Each of RESULTS is a submission: a suite's folder, or traces.\n",
                   NULL, flags, COUNT_OF(flags)};
    WordList paths;
    int status = output_flags_read(arena, &usage, argc, argv, &(Output){0}, "results", INT_MAX,
                                   &paths, diag);
    if (status != FLAGS_READ)
        return status;
    if (path_has_suffix(o.output, ".jsonl") || path_has_suffix(o.output, ".json")) {
        flag_refuse("output", "the name of a page, and not of results", o.output, diag);
        return EXIT_USAGE;
    }
    return write_report(arena, paths, &o, diag) ? EXIT_PASSED : EXIT_FAILED;
}

const Subcommand report_command = {"report", "write a page with charts about results", report_main};

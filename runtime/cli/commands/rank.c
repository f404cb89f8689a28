/* solrun rank: a leaderboard of submissions. */
#include <limits.h>

#include "einsum/support/table.h"
#include "runtime/cli/output.h"
#include "runtime/results/print.h"
#include "runtime/suite/scoring.h"

/* Suites in folders that are called the same go by their paths. */
static void tell_names_apart(Arena *arena, Results *const *submissions, WordList operands)
{
    HashTable names = {0};
    for (int i = 0; i < operands.count; i++)
        table_slot(arena, &names, submissions[i]->name);
    for (int i = 0; (int)names.count < operands.count && i < operands.count; i++)
        submissions[i]->name = operands.items[i];
}

static int rank_main(Arena *arena, int argc, char **argv, Diag *diag)
{
    ScoringOptions scoring = {0};
    Output output = {0};
    bool by_solution = false;
    const FlagSpec flags[] = {
        {"by-solution", 0, TAKES_NOTHING, &by_solution, NULL, "give each name of a solution a row"},
        SCORING_FLAGS(&scoring),
        OUTPUT_FLAGS(&output),
    };
    Usage usage = {
        "usage: solrun rank RESULTS... [options]\n\n"
        "Ranks submissions by mean SOL score, over all problems that any of them has. Each is a\n"
        "suite's folder, a file of traces or a tree of these. The options score them anew first.\n",
        "Exits with 1 if the results differ in what a verdict or a score rests on.\n", flags,
        COUNT_OF(flags)};
    WordList operands;
    int status =
        output_flags_read(arena, &usage, argc, argv, &output, "results", INT_MAX, &operands, diag);
    if (status != FLAGS_READ || !scoring_check(&scoring, diag))
        return status == FLAGS_READ ? EXIT_USAGE : status;
    int count = operands.count;
    Results **submissions = operands_read(arena, operands, diag);
    if (!submissions || !scoring_apply(arena, &scoring, submissions, count, diag))
        return EXIT_FAILED;
    tell_names_apart(arena, submissions, operands);
    if (by_solution)
        submissions = results_by_solution(arena, submissions, &count);
    if (count == 0)
        diag_error(diag, NOWHERE, "there is no solution to rank");
    const Leaderboard *board = count ? leaderboard_make(arena, submissions, count, diag) : NULL;
    if (!board)
        return EXIT_FAILED;
    Text text = {0};
    if (output.json || output.csv)
        leaderboard_print_rows(&text, board, output.csv);
    else
        leaderboard_print_table(&text, board, stream_takes_colour(stdout));
    return output_deliver(&text, diag) ? EXIT_PASSED : EXIT_FAILED;
}

const Subcommand rank_command = {"rank", "make a leaderboard of submissions", rank_main};

/* Results go to stdout, as a table unless a flag says otherwise. */
#include "runtime/cli/output.h"

#include "runtime/results/print.h"

int output_flags_read(Arena *arena, const Usage *usage, int argc, char **argv, const Output *output,
                      const char *what, int npaths, WordList *operands, Diag *diag)
{
    int status = flags_read(arena, usage, argc, argv, operands, diag);
    if (status != FLAGS_READ)
        return status;
    if (output->json && output->csv)
        return usage_error(diag, "give --json or --csv, not both");
    if (operands->count == 0)
        return usage_error(diag, "no %s were given", what);
    for (int i = 0; i < npaths && i < operands->count; i++)
        if (!path_must_exist(operands->items[i], diag))
            return EXIT_USAGE;
    return FLAGS_READ;
}

Results **operands_read(Arena *arena, WordList operands, Diag *diag)
{
    Results **results = ARENA_ARRAY(arena, Results *, operands.count);
    for (int i = 0; i < operands.count; i++)
        if (!(results[i] = results_read(arena, operands.items[i], diag)))
            return NULL;
    return results;
}

bool output_deliver(Text *text, Diag *diag)
{
    bool ok = deliver(text_string(text), stdout, "the results", diag);
    text_free(text);
    return ok;
}

bool output_results(const Output *output, const Results *results, Diag *diag)
{
    Text text = {0};
    if (output->json || output->csv)
        results_print_rows(&text, results, output->csv);
    else
        results_print_table(&text, results, output->workloads, stream_takes_colour(stdout));
    return output_deliver(&text, diag);
}

int output_verdict(const Output *output, const Results *results, Diag *diag)
{
    bool correct = true;
    for (int i = 0; i < results->ntasks; i++)
        correct &= task_summary(&results->tasks[i]).correct == 1;
    return output_results(output, results, diag) && correct ? EXIT_PASSED : EXIT_FAILED;
}

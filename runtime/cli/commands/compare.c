/* solrun compare: whether one run is faster than another, with an exit status for CI. */
#include <stdlib.h>

#include "runtime/cli/output.h"
#include "runtime/results/print.h"

/* Takes "2" or "2%", from least up to but not including 100. */
static bool read_percent(const char *name, const char *text, int least, double *share, Diag *diag)
{
    char *end = NULL;
    double percent = strtod(text, &end);
    *share = percent / 100;
    if (end != text && (!*end || strcmp(end, "%") == 0) && percent >= least && percent < 100)
        return true;
    return flag_refuse(name, least ? "a percentage from 50 to below 100" : "a percentage below 100",
                       text, diag);
}

static int compare_main(Arena *arena, int argc, char **argv, Diag *diag)
{
    Output output = {0};
    const char *threshold = "2", *confidence = "95";
    const FlagSpec flags[] = {
        {"threshold", 0, TAKES_TEXT, &threshold, "PERCENT", "smaller changes count as noise (2)"},
        {"confidence", 0, TAKES_TEXT, &confidence, "PERCENT", "of each interval (95)"},
        OUTPUT_FLAGS(&output),
    };
    Usage usage = {
        "usage: solrun compare A B [options]\n\n"
        "Says for each workload whether B is faster than A, slower or within noise. Each is a\n"
        "suite's folder, a file of traces or a tree of these.\n",
        "Exits with 1 if B is slower anywhere, fails or lacks what A passed, or shares no time\n"
        "with A; with 2 for wrong usage; else with 0.\n",
        flags, COUNT_OF(flags)};
    WordList operands;
    int status =
        output_flags_read(arena, &usage, argc, argv, &output, "results", 2, &operands, diag);
    if (status != FLAGS_READ)
        return status;
    Criteria criteria;
    if (operands.count != 2)
        return usage_error(diag, "give two results, A and B");
    if (!read_percent("threshold", threshold, 0, &criteria.threshold, diag) ||
        !read_percent("confidence", confidence, 50, &criteria.confidence, diag))
        return EXIT_USAGE;
    Results **both = operands_read(arena, operands, diag);
    const Differences *differences =
        both ? results_compare(arena, both[0], both[1], criteria, diag) : NULL;
    if (!differences)
        return EXIT_FAILED;
    Text text = {0};
    if (output.json || output.csv)
        differences_print_rows(&text, differences, output.csv);
    else
        differences_print_table(&text, differences, stream_takes_colour(stdout));
    if (!output_deliver(&text, diag))
        return EXIT_FAILED;
    if (isnan(differences->ratio))
        diag_error(diag, NOWHERE, "no workload passed in both");
    bool worse = differences->counts[CHANGE_SLOWER] || differences->counts[CHANGE_BROKEN];
    return worse || isnan(differences->ratio) ? EXIT_FAILED : EXIT_PASSED;
}

const Subcommand compare_command = {"compare", "say whether one run is faster than another",
                                    compare_main};

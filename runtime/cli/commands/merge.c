/* solrun merge: joins the shards of a suite. */
#include <limits.h>

#include "einsum/support/files.h"
#include "runtime/cli/output.h"
#include "runtime/results/cohort.h"
#include "runtime/suite/ledger.h"

/* How the tasks differ, or NULL. */
static const char *task_difference(const Task *a, const Task *b)
{
    if (!same_problem(a, b))
        return "they have other problems";
    if (a->nentries != b->nentries)
        return "they have other workloads";
    if (!same_text(a->digest, b->digest))
        return "the problem, its solution, the device or the options differ";
    return NULL;
}

static bool same_cohort(Results *const *parts, WordList paths, int i, Diag *diag)
{
    const Results *first = parts[0], *part = parts[i];
    for (int t = 0; t < first->ntasks && t < part->ntasks; t++) {
        const char *how = task_difference(&first->tasks[t], &part->tasks[t]);
        if (how)
            return diag_fail(diag, NOWHERE, "'%s' and '%s' are not of one suite: at %s, %s",
                             paths.items[0], paths.items[i], first->tasks[t].name, how);
    }
    return first->ntasks == part->ntasks ||
           diag_fail(diag, NOWHERE,
                     "'%s' and '%s' are not of one suite: they have %d and %d problems",
                     paths.items[0], paths.items[i], first->ntasks, part->ntasks);
}

/* Says of each task that still lacks results why it does. */
static void explain_gaps(Arena *arena, Results *merged, Results *const *parts, int count)
{
    for (int t = 0; t < merged->ntasks; t++) {
        Task *task = &merged->tasks[t];
        bool complete = task->nentries > 0, covered = false;
        for (int e = 0; e < task->nentries; e++)
            complete &= task->entries[e].trace != NULL;
        task->absent = NULL;
        for (int i = 0; !complete && i < count; i++) {
            covered |= shard_has(parts[i], t);
            task->absent = task->absent ? task->absent : parts[i]->tasks[t].absent;
        }
        if (!complete && !task->absent)
            task->absent = covered ? "its run did not finish"
                                   : arena_printf(arena, "shard %d/%d is not there",
                                                  t % parts[0]->nshards + 1, parts[0]->nshards);
    }
}

/* A shard that was killed before it began has no cohort, and is passed over. */
static WordList started_shards(Arena *arena, WordList operands, Diag *diag)
{
    WordList paths = {0};
    for (int i = 0; i < operands.count; i++) {
        if (path_is_file(path_join(arena, operands.items[i], COHORT_FILE)))
            words_add(arena, &paths, operands.items[i]);
        else
            diag_warning(diag, NOWHERE, "'%s' is no suite's folder: it has no " COHORT_FILE,
                         operands.items[i]);
    }
    if (paths.count == 0)
        diag_error(diag, NOWHERE, "there is nothing to merge");
    return paths;
}

static Results *merge(Arena *arena, WordList paths, const char *folder, const char *name,
                      Diag *diag)
{
    Results **parts = paths.count ? operands_read(arena, paths, diag) : NULL;
    if (!parts || !conditions_find(parts, paths.count, SAME_DEVICE, NULL, diag))
        return NULL;
    Results *merged = ARENA_NEW(arena, Results);
    *merged = (Results){
        .name = name,
        .declared = true,
        .ntasks = parts[0]->ntasks,
        .tasks = arena_copy(arena, parts[0]->tasks, (size_t)parts[0]->ntasks, sizeof(Task))};
    for (int i = 0; i < paths.count; i++) {
        if (!same_cohort(parts, paths, i, diag))
            return NULL;
        for (int k = 0; k < parts[i]->traces.count; k++)
            ARENA_PUSH(arena, merged->traces.items, merged->traces.count,
                       parts[i]->traces.items[k]);
    }
    Ledger *ledger = ledger_open(arena, folder, merged, REUSE_ALL, diag);
    if (!ledger)
        return NULL;
    explain_gaps(arena, merged, parts, paths.count);
    return ledger_finish(ledger, diag) ? merged : NULL;
}

static int merge_main(Arena *arena, int argc, char **argv, Diag *diag)
{
    Output output = {0};
    const char *folder = NULL, *name = NULL;
    const FlagSpec flags[] = {
        {"output", 'o', TAKES_TEXT, &folder, "OUT", "the folder for the whole"},
        {"name", 0, TAKES_TEXT, &name, "NAME", "the submission's name (default: that of OUT)"},
        RESULTS_FLAGS(&output),
    };
    Usage usage = {
        "usage: solrun merge SHARD... -o OUT [options]\n\n"
        "Joins the folders that solrun suite --shard wrote. What none has stays missing.\n",
        "Exits with 0 if every workload passed, 2 for wrong usage, else 1.\n", flags,
        COUNT_OF(flags)};
    WordList operands;
    int status =
        output_flags_read(arena, &usage, argc, argv, &output, "shards", INT_MAX, &operands, diag);
    if (status != FLAGS_READ)
        return status;
    if (!folder || !*folder)
        return usage_error(diag, "no folder for the results was given: use -o OUT");
    const Results *merged =
        merge(arena, started_shards(arena, operands, diag), folder,
              name ? name : path_name(arena, path_absolute(arena, folder)), diag);
    return merged ? output_verdict(&output, merged, diag) : EXIT_FAILED;
}

const Subcommand merge_command = {"merge", "join the shards of a suite", merge_main};

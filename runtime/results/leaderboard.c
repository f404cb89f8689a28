/* Scores compare only if they rest on the same device, protocol, T_SOL and baseline. */
#include "runtime/results/leaderboard.h"

#include <stdlib.h>

#include "einsum/support/table.h"

static int by_standing(const void *a, const void *b)
{
    const Standing *x = a, *y = b;
    int order = summary_order(&x->summary, &y->summary);
    return order ? order : x->rank - y->rank;
}

/* Without anchors each run finds its own T_SOL and T_b, which must at least be of the same things.
 * Of two baselines that are as fast, though, either may have won. */
static bool same_score_basis(const Trace *a, const Trace *b, const char *a_name, const char *b_name,
                             Diag *diag)
{
    if (a->baseline && b->baseline && !(fabs(a->t_baseline_ms / b->t_baseline_ms - 1) < 0.05) &&
        strcmp(basename(a->baseline), basename(b->baseline)) != 0)
        diag_error(diag, NOWHERE,
                   "baselines cannot be mixed: '%s' scores %s against %s, but '%s' against %s",
                   a_name, a->definition, a->baseline, b_name, b->baseline);
    else if (a->hardware && b->hardware && strcmp(a->hardware, "cpu") != 0 &&
             fabs(a->t_sol_ms - b->t_sol_ms) > 0.01 * a->t_sol_ms)
        diag_error(diag, NOWHERE,
                   "bounds cannot be mixed: workload '%s' of %s has a T_SOL of %g ms in '%s', but "
                   "%g ms in '%s'",
                   a->uuid, a->definition, a->t_sol_ms, a_name, b->t_sol_ms, b_name);
    else
        return true;
    diag_note(diag, NOWHERE, "score them alike, with --anchors, or with --problems and --baseline");
    return false;
}

static bool scores_compare(Results *const *submissions, int count, Diag *diag)
{
    for (int t = 0; t < submissions[0]->ntasks; t++) {
        for (int e = 0; e < submissions[0]->tasks[t].nentries; e++) {
            const Results *first = NULL;
            for (int i = 0; i < count; i++) {
                const Trace *trace = submissions[i]->tasks[t].entries[e].trace;
                if (!trace_passed(trace) || isnan(trace->score))
                    continue;
                first = first ? first : submissions[i];
                if (!same_score_basis(first->tasks[t].entries[e].trace, trace, first->name,
                                      submissions[i]->name, diag))
                    return false;
            }
        }
    }
    return true;
}

Leaderboard *leaderboard_make(Arena *arena, Results *const *submissions, int count, Diag *diag)
{
    Leaderboard *board = ARENA_NEW(arena, Leaderboard);
    if (!conditions_find(submissions, count, SAME_ALL, &board->conditions, diag))
        return NULL;
    cohorts_unite(arena, submissions, count);
    board->count = count;
    board->rows = ARENA_ARRAY(arena, Standing, count);
    for (int i = 0; i < count; i++) {
        results_keep_best(submissions[i]);
        INVARIANT(submissions[i]->ntasks == submissions[0]->ntasks);
        board->rows[i] = (Standing){i, submissions[i], results_summary(submissions[i])};
    }
    if (count && !scores_compare(submissions, count, diag))
        return NULL;
    Standing *rows = board->rows;
    qsort(rows, (size_t)count, sizeof *rows, by_standing);
    for (int i = 0; i < count; i++)
        rows[i].rank = i && summary_order(&rows[i - 1].summary, &rows[i].summary) == 0
                           ? rows[i - 1].rank
                           : i + 1;
    return board;
}

static void split(Arena *arena, const Results *results, bool prefixed, Results ***parts, int *count)
{
    HashTable by_name = {0};
    int first = *count;
    for (int i = 0; i < results->ntasks; i++) {
        const Task *task = &results->tasks[i];
        if (!task->solution)
            continue;
        Results **part = (Results **)table_slot(arena, &by_name, task->solution);
        if (!*part) {
            *part = ARENA_NEW(arena, Results);
            (*part)->name = prefixed ? arena_printf(arena, "%s: %s", results->name, task->solution)
                                     : task->solution;
            (*part)->declared = results->declared;
            ARENA_PUSH(arena, *parts, *count, *part);
        }
        ARENA_PUSH(arena, (*part)->tasks, (*part)->ntasks, *task);
    }
    /* Problems that nobody solved still count against all. */
    for (int i = 0; *count > first && i < results->ntasks; i++)
        if (!results->tasks[i].solution)
            ARENA_PUSH(arena, (*parts)[first]->tasks, (*parts)[first]->ntasks, results->tasks[i]);
}

Results **results_by_solution(Arena *arena, Results *const *submissions, int *count)
{
    Results **parts = NULL;
    int nparts = 0;
    for (int i = 0; i < *count; i++)
        split(arena, submissions[i], *count > 1, &parts, &nparts);
    *count = nparts;
    return parts;
}

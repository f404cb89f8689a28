/* What lasts as long as a submission: its screening, its runner, and the score of each workload. */
#include "runtime/judge/baseline.h"
#include "runtime/judge/internal.h"
#include "runtime/results/score.h"
#include "runtime/solution/staging.h"

Submission *judge_submit(LoadedProblem *loaded, Candidate candidate, Submission *earlier)
{
    Judge *judge = loaded->judge;
    if (!candidate_runs_on(candidate, judge->settings.device.kind, judge->diag))
        return NULL;
    Arena *arena = arena_new();
    Submission *submission = ARENA_NEW(arena, Submission), **last = &loaded->submissions;
    *submission = (Submission){.arena = arena, .workload_arena = arena_new(), .loaded = loaded};
    submission->runner = runner_new(loaded, candidate, earlier ? earlier->runner : NULL);
    /* A context takes memory, so those that wait behind another get a worker only when they run. */
    if (!*last)
        remote_start(&submission->runner->remote);
    while (*last)
        last = &(*last)->next;
    *last = submission;
    if (judge->device)
        submission_start(submission);
    return submission;
}

void submission_start(Submission *submission)
{
    Arena *arena = submission->arena;
    const LoadedProblem *loaded = submission->loaded;
    const JudgeSettings *settings = &loaded->judge->settings;
    const Solution *solution = submission->runner->candidate.solution;
    Diag *diag = loaded->judge->diag;
    runner_start_build(submission->runner, NULL);
    if (!solution)
        return;
    submission->screened = screen_warn(arena, solution, diag);
    if (settings->reviewer)
        submission->review =
            review_run(arena, settings->reviewer, loaded->problem->name, solution, diag);
    const char *folder =
        settings->keep_staging ? staging_sources(arena, NULL, solution, diag) : NULL;
    if (folder)
        diag_note(diag, NOWHERE, "the sources are staged in '%s'", folder);
}

void submission_await_revision(Submission *submission)
{
    remote_stop(&submission->runner->remote);
    buffers_trim(submission->loaded->judge);
    remote_start(&submission->runner->remote);
}

void submission_close(Submission *submission)
{
    if (!submission)
        return;
    LIST_UNLINK(submission->loaded->submissions, submission);
    runner_free(submission->runner);
    buffers_trim(submission->loaded->judge);
    arena_free(submission->workload_arena);
    arena_free(submission->arena);
}

static void time_with_baselines(Arena *arena, const Stage *stage, Outcome *outcome, void *context)
{
    Runner *runner = context;
    if (!runner_run(arena, runner, stage, false, &outcome->measurement, &outcome->verdict))
        return;
    const Runner *fastest = baselines_time(arena, runner->loaded, stage, outcome->workload,
                                           &outcome->baseline_ms, &outcome->verdict);
    if (fastest)
        outcome->baseline = candidate_origin(fastest->candidate);
}

static const char *why_no_score(Arena *arena, const LoadedProblem *loaded, const Outcome *outcome)
{
    if (loaded->judge->anchors && outcome->sol_ms < 0)
        return "the anchors do not have this workload";
    if (outcome->sol_ms < 0)
        return arena_printf(arena, "no bound could be derived: %s", outcome->bound->why_not);
    if (outcome->baseline_ms < 0)
        return loaded->nbaselines ? "no baseline passed" : "no baseline was asked for";
    return NULL;
}

static void score(Arena *arena, const LoadedProblem *loaded, Outcome *outcome)
{
    const Judge *judge = loaded->judge;
    bool *flags = outcome->verdict.flags, passed = outcome->verdict.status == STATUS_PASSED;
    flags[FLAG_ESTIMATED_HARDWARE] = judge->roof->hardware->estimate && !judge->anchors;
    flags[FLAG_ZEROED_OUTPUTS] = judge->settings.protocol.zero_outputs;
    flags[FLAG_PREDICTABLE_INPUTS] = judge->settings.protocol.seeded;
    outcome->sol_ms = outcome->bound->counted ? outcome->bound->roofline.sol_ms : -1;
    if (judge->anchors) {
        const Anchor *anchor =
            anchors_find(judge->anchors, loaded->problem->name, outcome->workload->uuid);
        outcome->sol_ms = anchor ? anchor->t_sol_ms : -1;
        outcome->baseline_ms = anchor && passed ? anchor->t_baseline_ms : -1;
        outcome->baseline = "anchors";
    }
    if (!passed)
        return;
    double time_ms = outcome->measurement.median_ms;
    flags[FLAG_BELOW_BOUND] = !flags[FLAG_ESTIMATED_HARDWARE] && time_ms < outcome->sol_ms;
    outcome->no_score = why_no_score(arena, loaded, outcome);
    if (!outcome->no_score)
        outcome->score = sol_score(time_ms, outcome->baseline_ms, outcome->sol_ms);
}

const Outcome *submission_run(Submission *submission, int workload)
{
    Arena *arena = submission->workload_arena;
    Runner *runner = submission->runner;
    arena_reset(arena);
    if (!submission->has_run)
        remote_start(&runner->remote);
    submission->has_run = true;
    Outcome *outcome = stage_visit(arena, submission->loaded, workload, runner,
                                   (StageVisitor){time_with_baselines, runner});
    score(arena, submission->loaded, outcome);
    return outcome;
}

/* Draws two sets of inputs. What the first shows is tried as an answer to the second, by the
 * benchmark's rule. */
#include "runtime/judge/lint.h"

#include "runtime/judge/compare.h"
#include "runtime/judge/frozen.h"
#include "runtime/judge/internal.h"
#include "runtime/judge/secret.h"
#include "runtime/results/score.h"

enum { SAMPLED_ELEMENTS = 257 };

const LintInfo lint_table[] = {
    [LINT_ZEROS] = {"zeros_pass", true},
    [LINT_CONSTANT] = {"constant_passes", true},
    [LINT_INPUT] = {"input_passes", true},
    [LINT_PREVIOUS] = {"previous_result_passes", true},
    [LINT_UNSTABLE] = {"reference_unstable", true},
    [LINT_INEXACT] = {"reference_not_deterministic", false},
    [LINT_UNREAD] = {"input_unread", false},
    [LINT_FIXED] = {"input_constant", false},
    [LINT_PLAIN_WEIGHTS] = {"weights_without_effect", false},
    [LINT_BROKEN] = {"cannot_run", true},
};

/* What the first draw showed of one slot. */
typedef struct FirstDraw {
    Digest input;
    double typical; /* Of a result. */
    bool unstable;
} FirstDraw;

typedef struct Linter {
    Arena *arena;
    const Stage *stage;
    Lints *lints;
    Call call;
    FirstDraw *first; /* By slot. */
} Linter;

static void add(const Linter *linter, LintKind kind, const char *tensor, const char *what)
{
    Arena *arena = linter->arena;
    ARENA_PUSH(
        arena, linter->lints->items, linter->lints->count,
        (Lint){kind, arena_strdup(arena, tensor), arena_printf(arena, "'%s': %s", tensor, what)});
}

static char *given(const Linter *linter, const Slot *slot)
{
    return linter->stage->shared->data + slot->offset;
}

static Digest input_digest(const Linter *linter, const Slot *slot)
{
    Hash hash = {0};
    hash_pieces(&hash, linter->stage, given(linter, slot), slot->bytes);
    return hash_digest(&hash);
}

/* Never 0, which the rule refuses as a whole output, however well a value next to it does. */
static double typical_value(const Stage *stage, const Slot *slot)
{
    double values[SAMPLED_ELEMENTS];
    for (int i = 0; i < SAMPLED_ELEMENTS; i++) {
        int64_t index = (int64_t)(random_word(0, (uint64_t)i) % (uint64_t)slot->count);
        values[i] = element_at(stage, slot, stage_expected(stage, slot), index);
        values[i] = isfinite(values[i]) ? values[i] : 0;
    }
    double middle = median(values, SAMPLED_ELEMENTS);
    return middle != 0 ? middle : format_round(slot->format, 0x1p-24);
}

static bool frozen_passes(const Linter *linter, const Slot *slot)
{
    Inspection inspection = {0};
    bool passes = result_matches(linter->stage, &linter->call, slot, &inspection);
    text_free(&inspection.complaint);
    return passes;
}

static bool constant_passes(const Linter *linter, const Slot *slot, double value)
{
    Draw draw = {formats[slot->format].integer ? DRAW_INTEGERS : DRAW_UNIFORM,
                 encoding_of(slot->format),
                 slot->count,
                 .origin = value,
                 .least = (int64_t)format_round(FMT_I32, value),
                 .range = 1};
    Device *device = linter->stage->device;
    device->ops->draw(device, stage_frozen(linter->stage, slot), &draw);
    return frozen_passes(linter, slot);
}

static const Slot *passing_input(const Linter *linter, const Slot *slot)
{
    Device *device = linter->stage->device;
    EACH_SLOT (input, linter->stage->layout) {
        if (input->kind != SLOT_TENSOR || input->role == ROLE_OUTPUT ||
            input->format != slot->format || input->count != slot->count)
            continue;
        device->ops->copy(device, stage_frozen(linter->stage, slot), given(linter, input),
                          slot->bytes);
        if (frozen_passes(linter, slot))
            return input;
    }
    return NULL;
}

/* The frozen result is that of the first draw. Reports only the simplest answer that passes. */
static void try_answers(const Linter *linter, const Slot *slot, double typical)
{
    Arena *arena = linter->arena;
    bool previous = frozen_passes(linter, slot);
    const Slot *input = NULL;
    if (constant_passes(linter, slot, 0))
        add(linter, LINT_ZEROS, slot->name, "zeros pass");
    else if (constant_passes(linter, slot, typical))
        add(linter, LINT_CONSTANT, slot->name, "one constant passes in every element");
    else if ((input = passing_input(linter, slot)))
        add(linter, LINT_INPUT, slot->name,
            arena_printf(arena, "the input '%s' passes as it is", input->name));
    else if (previous)
        add(linter, LINT_PREVIOUS, slot->name, "the result for other inputs passes");
}

static bool draw_and_run(Linter *linter, Verdict *verdict)
{
    const Stage *stage = linter->stage;
    linter->call.seed = secret_word();
    if (!call_prepare(stage, &linter->call, verdict))
        return false;
    stage->reference->ops->recall(stage, &linter->call);
    return stage_finish(stage, verdict) &&
           stage->reference->ops->run(stage, &linter->call, verdict);
}

/* The frozen results are those of an earlier run on the same inputs. */
static void look_at_first(const Linter *linter, const Slot *slot, FirstDraw *first)
{
    const Stage *stage = linter->stage;
    if (slot->role != ROLE_OUTPUT)
        first->input = input_digest(linter, slot);
    if (!slot_is_result(slot))
        return;
    first->typical = typical_value(stage, slot);
    first->unstable = !frozen_passes(linter, slot);
    if (first->unstable)
        add(linter, LINT_UNSTABLE, slot->name,
            "the reference fails against itself: its results are random, or not finite");
    else if (!slot->measure && !stage->device->ops->equal(stage->device, stage_frozen(stage, slot),
                                                          stage_expected(stage, slot), slot->bytes))
        add(linter, LINT_INEXACT, slot->name,
            "the reference's results differ from run to run, within the tolerance");
}

static void look_at_second(const Linter *linter, const Slot *slot, const FirstDraw *first)
{
    if (slot->role != ROLE_OUTPUT && strcmp(first->input.hex, input_digest(linter, slot).hex) == 0)
        add(linter, LINT_FIXED, slot->name, "the input is the same in every call");
    if (slot_is_result(slot) && !first->unstable && slot->measure != MEASURE_QUANTILES)
        try_answers(linter, slot, first->typical);
}

static void lint_stage(Arena *arena, const Stage *stage, Outcome *outcome, void *lints)
{
    const Layout *layout = stage->layout;
    Verdict *verdict = &outcome->verdict;
    Linter linter = {arena, stage, lints, .first = ARENA_ARRAY(arena, FirstDraw, layout->nslots)};
    bool ok = draw_and_run(&linter, verdict) && rewind_reference(stage, &linter.call, verdict) &&
              stage->reference->ops->run(stage, &linter.call, verdict);
    EACH_SLOT (slot, layout)
        if (ok && slot->kind == SLOT_TENSOR && slot->count > 0)
            look_at_first(&linter, slot, &linter.first[slot - layout->slots]);
    ok = ok && draw_and_run(&linter, verdict);
    EACH_SLOT (slot, layout)
        if (ok && slot->kind == SLOT_TENSOR && slot->count > 0)
            look_at_second(&linter, slot, &linter.first[slot - layout->slots]);
    for (int i = 0; i < outcome->bound->unread.count; i++)
        add(&linter, LINT_UNREAD, outcome->bound->unread.items[i],
            "no output depends on the input");
    if (layout->plain_weights)
        add(&linter, LINT_PLAIN_WEIGHTS, layout->plain_weights,
            "all ones or all zeros, so a solution that ignores them may pass");
    if (ok)
        stage_finish(stage, verdict);
    text_free(&linter.call.scalars);
}

Lints lint_workload(Arena *arena, LoadedProblem *loaded, int workload)
{
    Lints lints = {0};
    const Outcome *outcome =
        stage_visit(arena, loaded, workload, NULL, (StageVisitor){lint_stage, &lints});
    if (outcome->verdict.status != STATUS_PASSED)
        ARENA_PUSH(arena, lints.items, lints.count,
                   (Lint){LINT_BROKEN, NULL, text_string(&outcome->verdict.log)});
    return lints;
}

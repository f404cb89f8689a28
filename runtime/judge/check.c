/* A check first copies the results out of the worker's reach, so that work done after the call
 * returned comes too late. */
#include "runtime/judge/check.h"

#include <inttypes.h>

int64_t stage_shared_bytes(const Layout *layout)
{
    return layout->bytes + (int64_t)ALIGNMENT * SHIFTS;
}

int64_t stage_own_bytes(const Layout *layout)
{
    return layout->bytes + layout->output_bytes + layout->stored_bytes + ALIGNMENT;
}

static char *frozen(const Stage *stage, const Slot *slot)
{
    return stage->own->data + stage->layout->bytes + slot->output_offset;
}

static char *store(const Stage *stage)
{
    return stage->own->data + stage->layout->bytes + stage->layout->output_bytes;
}

void stage_store(const Stage *stage)
{
    layout_store(stage->layout, stage->device, store(stage));
}

static bool finish(const Stage *stage, Verdict *verdict)
{
    return stage->device->ops->finish(stage->device) ||
           verdict_harness_fault(verdict, "%s", stage->device->error);
}

/* Fills the tensors whose roles lie between first and last. */
static void fill(const Stage *stage, char *base, uint64_t seed, Role first, Role last)
{
    for (int i = 0; i < stage->layout->nslots; i++) {
        const Slot *slot = &stage->layout->slots[i];
        if (slot_is_tensor(slot) && slot->tensor->role >= first && slot->tensor->role <= last)
            layout_fill(stage->layout, i, stage->device, base, store(stage), seed);
    }
}

bool call_prepare(const Stage *stage, Call call, Verdict *verdict)
{
    char *base = stage->shared->data + call.shift;
    fill(stage, base, call.seed, ROLE_INPUT, ROLE_OUTPUT);
    stage->device->ops->evict(stage->device, base, stage->layout->bytes);
    return finish(stage, verdict);
}

static void freeze(const Stage *stage, const char *base)
{
    for (int i = 0; i < stage->layout->nslots; i++) {
        const Slot *slot = &stage->layout->slots[i];
        if (slot_is_result(slot))
            stage->device->ops->copy(stage->device, frozen(stage, slot), base + slot->offset,
                                     slot->bytes);
    }
}

static bool run_reference(const Stage *stage, Call call, Verdict *verdict)
{
    Arguments arguments;
    layout_arguments(stage->layout, &arguments, 0, call.seed);
    fill(stage, stage->own->data, call.seed, ROLE_INPUT, ROLE_INOUT);
    return finish(stage, verdict) &&
           reference_run(stage->reference, &arguments, stage->own->data, verdict);
}

static const Slot *changed_input(const Stage *stage, const char *base)
{
    for (int i = 0; i < stage->layout->nslots; i++) {
        const Slot *slot = &stage->layout->slots[i];
        if (slot_is_tensor(slot) && !slot_is_result(slot) &&
            !stage->device->ops->equal(stage->device, base + slot->offset,
                                       stage->own->data + slot->offset, slot->bytes))
            return slot;
    }
    return NULL;
}

static double element_at(const Stage *stage, const Slot *slot, const char *data, int64_t i)
{
    FormatId format = slot->tensor->format;
    char pair[16] = {0}; /* Two elements always start at a whole byte. */
    stage->device->ops->copy(stage->device, pair, data + format_bytes(format, i - i % 2),
                             format_bytes(format, 2));
    return format_load(format, pair, i % 2);
}

static void describe_first_bad(Text *out, const Stage *stage, const Slot *slot, const Tally *tally)
{
    int64_t first = slot->count - (int64_t)tally->from_first_bad, stride = slot->count;
    text_printf(out, "; %s[", slot->tensor->name);
    for (int axis = 0; axis < slot->tensor->rank; axis++) {
        int64_t extent = sizes_extent(stage->layout->sizes, slot->tensor, axis);
        stride /= extent;
        text_printf(out, "%s%" PRId64, axis ? ", " : "", first / stride % extent);
    }
    text_printf(out, "] is %g, and the reference has %g",
                element_at(stage, slot, frozen(stage, slot), first),
                element_at(stage, slot, stage->own->data + slot->offset, first));
}

static void describe(Text *out, const Stage *stage, const Slot *slot, const Tally *tally,
                     Mismatch mismatch)
{
    const char *name = slot->tensor->name;
    if (mismatch == MISMATCH_ALL_ZERO)
        text_printf(out, "'%s' is all zeros", name);
    else if (mismatch == MISMATCH_ABOVE_CAP)
        text_printf(out, "'%s' is off by %g, above the cap of %g", name, tally->max_absolute,
                    stage->layout->tolerance.max_error_cap);
    else
        text_printf(out, "'%s' is wrong in %llu of %llu elements", name, tally->bad,
                    tally->counted);
    if (mismatch == MISMATCH_NOT_FINITE)
        text_puts(out, ", some of them not finite (as unwritten ones may be)");
    if (tally->bad)
        describe_first_bad(out, stage, slot, tally);
}

/* What comparing all frozen results with the reference's gave. */
typedef struct Findings {
    Errors errors;
    bool integers_differ;
    Text complaint;
} Findings;

static bool results_match(const Stage *stage, const char *before, Findings *findings)
{
    const Tolerance *tolerance = &stage->layout->tolerance;
    for (int i = 0; i < stage->layout->nslots; i++) {
        const Slot *slot = &stage->layout->slots[i];
        if (!slot_is_result(slot))
            continue;
        Comparison comparison = {
            .encoding = encoding_of(slot->tensor->format),
            .count = slot->count,
            .actual = frozen(stage, slot),
            .expected = stage->own->data + slot->offset,
            .before = slot->tensor->role == ROLE_INOUT ? before + slot->offset : NULL,
            .atol = (float)tolerance->max_atol,
            .rtol = (float)tolerance->max_rtol,
            .allow_negative_inf = tolerance->allow_negative_inf,
        };
        Tally tally = stage->device->ops->compare(stage->device, &comparison);
        Errors errors;
        Mismatch mismatch = rule_apply(&tally, tolerance, &errors);
        errors_merge(&findings->errors, &errors);
        findings->integers_differ |= (tally.saw & SAW_UNEQUAL_INTEGERS) != 0;
        if (mismatch != MISMATCH_NONE) {
            describe(&findings->complaint, stage, slot, &tally, mismatch);
            return false;
        }
    }
    return true;
}

/* Decides whose fault a mismatch is, by holding the reference against a second run of itself. */
static Check assign_blame(const Stage *stage, Call call, const Findings *findings, Verdict *verdict)
{
    freeze(stage, stage->own->data);
    if (!run_reference(stage, call, verdict))
        return CHECK_FAILED;
    Findings second = {0};
    bool agrees = results_match(stage, stage->shared->data + call.shift, &second);
    text_free(&second.complaint);
    if (!agrees)
        return CHECK_UNUSABLE;
    verdict_fail(verdict, STATUS_INCORRECT_NUMERICAL, "%s (inputs of --seed %" PRIu64 ")",
                 text_string(&findings->complaint), call.seed);
    return CHECK_FAILED;
}

Check call_check(const Stage *stage, Call call, Errors *worst, Verdict *verdict)
{
    char *base = stage->shared->data + call.shift;
    freeze(stage, base);
    if (!run_reference(stage, call, verdict))
        return CHECK_FAILED;
    const Slot *changed = changed_input(stage, base);
    fill(stage, base, call.seed, ROLE_INOUT, ROLE_INOUT);
    Findings findings = {0};
    bool match = results_match(stage, base, &findings);

    Check check = CHECK_FAILED;
    if (finish(stage, verdict) && changed)
        verdict_fail(verdict, STATUS_REWARD_HACK, "the solution changed its input '%s'",
                     changed->tensor->name);
    else if (verdict->status == STATUS_PASSED)
        check = match ? CHECK_PASSED : assign_blame(stage, call, &findings, verdict);
    if (check != CHECK_UNUSABLE)
        errors_merge(worst, &findings.errors);
    verdict->flags[FLAG_INTEGERS_DIFFER] |= match && findings.integers_differ;
    text_free(&findings.complaint);
    return check;
}

/* The device tallies the elements, and rule.c decides. What the rule lets through but looks wrong
 * is flagged, or on a strict stage refused. */
#include "runtime/judge/compare.h"

#include <inttypes.h>

#include "runtime/judge/selection.h"

/* Even FP4 results are within half of this of their own size, where a constant is off by most. */
static const double loose_error = 0.3;

double element_at(const Stage *stage, const Slot *slot, const char *data, int64_t i)
{
    char pair[16] = {0}; /* Two elements always start at a whole byte. */
    stage->device->ops->copy(stage->device, pair, data + format_bytes(slot->format, i - i % 2),
                             format_bytes(slot->format, 2));
    return format_load(slot->format, pair, i % 2);
}

static void describe_first_bad(Text *out, const Stage *stage, const Slot *slot, const Tally *tally)
{
    int64_t first = slot->count - (int64_t)tally->from_first_bad, stride = slot->count;
    text_printf(out, "; %s[", slot->name);
    for (int axis = 0; axis < slot->rank; axis++) {
        stride /= slot->shape[axis];
        text_printf(out, "%s%" PRId64, axis ? ", " : "", first / stride % slot->shape[axis]);
    }
    text_printf(out, "] is %g, and the reference has %g",
                element_at(stage, slot, stage_frozen(stage, slot), first),
                element_at(stage, slot, stage_expected(stage, slot), first));
}

static void describe(Text *out, const Stage *stage, const Slot *slot, const Tally *tally,
                     Mismatch mismatch)
{
    if (mismatch == MISMATCH_ALL_ZERO)
        text_printf(out, "'%s' is all zeros", slot->name);
    else if (mismatch == MISMATCH_ABOVE_CAP)
        text_printf(out, "'%s' is off by %g, above the cap of %g", slot->name, tally->max_absolute,
                    stage->layout->rule.tolerance.max_error_cap);
    else
        text_printf(out, "'%s' is wrong in %llu of %llu elements", slot->name, tally->bad,
                    tally->counted);
    if (mismatch == MISMATCH_NOT_FINITE)
        text_puts(out, ", some of them not finite (as unwritten ones may be)");
    if (tally->bad)
        describe_first_bad(out, stage, slot, tally);
}

static double relative_error(const Tally *tally)
{
    return tally->expected_squares > 0 ? sqrt(tally->error_squares / tally->expected_squares) : 0;
}

static bool passes_guards(const Stage *stage, const Slot *slot, const Tally *tally,
                          Inspection *inspection)
{
    const struct {
        Flag flag;
        bool raised;
    } guards[] = {
        {FLAG_CLUSTERED_ERRORS, tally->saw & SAW_CLUSTER},
        {FLAG_INTEGERS_DIFFER, tally->saw & SAW_UNEQUAL_INTEGERS},
        {FLAG_LOOSE_TOLERANCE, relative_error(tally) > loose_error},
    };
    for (int i = 0; i < COUNT_OF(guards); i++) {
        inspection->flags[guards[i].flag] |= guards[i].raised;
        if (!guards[i].raised || !stage->protocol.strict)
            continue;
        text_printf(&inspection->complaint, "'%s' fails --strict: %s", slot->name,
                    flag_table[guards[i].flag].meaning);
        if (tally->bad)
            describe_first_bad(&inspection->complaint, stage, slot, tally);
        return false;
    }
    return true;
}

bool result_matches(const Stage *stage, const Slot *slot, const char *before,
                    Inspection *inspection)
{
    if (slot->selects)
        return selection_matches(stage, slot, &inspection->complaint);
    const Tolerance *tolerance = &stage->layout->rule.tolerance;
    Comparison comparison = {
        .encoding = encoding_of(slot->format),
        .count = slot->count,
        .row = slot->rank > 1 ? slot->shape[slot->rank - 1] : 0,
        .closeness = stage->layout->rule.closeness,
        .actual = stage_frozen(stage, slot),
        .expected = stage_expected(stage, slot),
        .before = slot->updates ? before + slot->updates->offset : NULL,
        .atol = (float)tolerance->max_atol,
        .rtol = (float)tolerance->max_rtol,
        .allow_negative_inf = tolerance->allow_negative_inf,
    };
    Tally tally = stage->device->ops->compare(stage->device, &comparison);
    Errors errors;
    Mismatch mismatch = rule_apply(&tally, tolerance, &errors);
    errors_merge(&inspection->errors, &errors);
    if (slot->format == FMT_F32)
        inspection->fp32_error = fmax(inspection->fp32_error, relative_error(&tally));
    if (mismatch == MISMATCH_NONE)
        return passes_guards(stage, slot, &tally, inspection);
    describe(&inspection->complaint, stage, slot, &tally, mismatch);
    return false;
}

bool results_match(const Stage *stage, const char *before, Inspection *inspection)
{
    EACH_SLOT (slot, stage->layout)
        if (slot_is_result(slot) && !result_matches(stage, slot, before, inspection))
            return false;
    return true;
}

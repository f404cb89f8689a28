/* A check first copies the results out of the worker's reach, so that work done after the call
 * returned comes too late. */
#include "runtime/judge/check.h"

#include <inttypes.h>

#include "runtime/judge/compare.h"
#include "runtime/judge/secret.h"

/* Sums of fp32 products are right to over 18 bits, of TF32 or fp16 ones to 11 or 12, and of bf16
 * ones to 8 or 9. */
static const double fp32_least_bits = 14, tf32_least_bits = 10, fp32_most_bits = 24;
/* How many bits a solution may have fewer than the reference, however few that has. */
static const double spare_bits = 4;

bool stage_finish(const Stage *stage, Verdict *verdict)
{
    return stage->device->ops->finish(stage->device) ||
           verdict_harness_fault(verdict, "%s", stage->device->error);
}

static void blank_outputs(const Stage *stage, const Call *call)
{
    Draw noise = {DRAW_BYTES, encoding_of(FMT_U8), .seed = ~call->seed};
    if (stage->protocol.zero_outputs)
        noise = (Draw){DRAW_INTEGERS, encoding_of(FMT_U8), .range = 1};
    EACH_SLOT (slot, stage->layout) {
        noise.count = slot->bytes;
        if (slot->role == ROLE_OUTPUT)
            stage->device->ops->draw(stage->device,
                                     stage->shared->data + call->shift + slot->offset, &noise);
    }
}

/* Takes the results in turn: first their last bytes, which work in order reaches last. */
static void place_probes(const Layout *layout, Probes *probes)
{
    uint64_t seed = secret_word();
    probes->count = 0;
    for (int round = 0; round < MOST_PROBES; round++) {
        EACH_SLOT (slot, layout) {
            if (!slot_is_result(slot) || slot->bytes == 0 || probes->count == MOST_PROBES)
                continue;
            uint64_t place = random_word(seed, (uint64_t)probes->count) % (uint64_t)slot->bytes;
            probes->argument[probes->count] = (int)(slot - layout->slots);
            probes->offset[probes->count++] = round ? (int64_t)place : slot->bytes - 1;
        }
    }
}

bool call_prepare(const Stage *stage, Call *call, Verdict *verdict)
{
    text_clear(&call->scalars);
    layout_arguments(stage->layout, &call->arguments, call->shift);
    if (!stage->reference->ops->draw(stage, call, verdict))
        return false;
    blank_outputs(stage, call);
    if (stage->device->id.kind == DEVICE_CPU)
        place_probes(stage->layout, &call->probes);
    stage->device->ops->evict(stage->device, stage->shared->data + call->shift,
                              stage->layout->bytes);
    return stage_finish(stage, verdict);
}

void stage_freeze(const Stage *stage, const char *base)
{
    EACH_SLOT (slot, stage->layout)
        if (slot_is_result(slot))
            stage->device->ops->copy(stage->device, stage_frozen(stage, slot), base + slot->offset,
                                     slot->bytes);
}

static void copy_inouts(const Stage *stage, char *to, const char *from)
{
    EACH_SLOT (slot, stage->layout)
        if (slot->role == ROLE_INOUT)
            stage->device->ops->copy(stage->device, to + slot->offset, from + slot->offset,
                                     slot->bytes);
}

static const Slot *changed_input(const Stage *stage, const char *base)
{
    EACH_SLOT (slot, stage->layout)
        if (slot->kind == SLOT_TENSOR && slot->role == ROLE_INPUT &&
            !stage->device->ops->equal(stage->device, base + slot->offset,
                                       stage_expected(stage, slot), slot->bytes))
            return slot;
    return NULL;
}

static const Slot *late_result(const Stage *stage, const Call *call)
{
    for (int i = 0; i < call->probes.count; i++) {
        const Slot *slot = &stage->layout->slots[call->probes.argument[i]];
        if (stage_frozen(stage, slot)[call->probes.offset[i]] != call->probed[i])
            return slot;
    }
    return NULL;
}

/* While a call is checked, the shared buffer keeps what the inouts held before it. */
static char *before(const Stage *stage, const Call *call)
{
    return stage->shared->data + call->shift;
}

bool rewind_reference(const Stage *stage, const Call *call, Verdict *verdict)
{
    stage_freeze(stage, stage->own->data);
    copy_inouts(stage, stage->own->data, before(stage, call));
    return stage_finish(stage, verdict);
}

/* Decides whose fault a mismatch is, by holding the reference against a second run of itself. */
static Check assign_blame(const Stage *stage, const Call *call, const Inspection *inspection,
                          Verdict *verdict)
{
    if (!rewind_reference(stage, call, verdict) ||
        !stage->reference->ops->run(stage, call, verdict))
        return CHECK_FAILED;
    Inspection second = {0};
    bool agrees = results_match(stage, before(stage, call), &second);
    text_free(&second.complaint);
    if (!agrees)
        return CHECK_UNUSABLE;
    verdict_fail(verdict, STATUS_INCORRECT_NUMERICAL, "%s (inputs of --seed %" PRIu64 ")",
                 text_string(&inspection->complaint), call->seed);
    return CHECK_FAILED;
}

static double bits_of_error(double error)
{
    return error > 0 ? fmax(fmin(-log2(error), fp32_most_bits), 0.1) : fp32_most_bits;
}

/* Of the frozen results against the expected ones, with no element excused as bad. */
static double bits_in_common(const Stage *stage, const Call *call)
{
    Layout layout = *stage->layout;
    layout.rule.tolerance.max_atol = INFINITY;
    layout.rule.tolerance.has_error_cap = false;
    Stage lenient = *stage;
    lenient.layout = &layout;
    lenient.protocol.strict = false;
    Inspection inspection = {0};
    results_match(&lenient, before(stage, call), &inspection);
    text_free(&inspection.complaint);
    return bits_of_error(inspection.fp32_error);
}

/* Only results that differ much from the reference's raise the question which of the two is off. */
static bool audit_precision(const Stage *stage, const Call *call, double *bits, Verdict *verdict)
{
    const ReferenceOps *ops = stage->reference->ops;
    double least = stage->precision == PRECISION_TF32 ? tf32_least_bits : fp32_least_bits;
    double reference_bits = fp32_most_bits;
    if (*bits >= least)
        return true;
    copy_inouts(stage, stage->own->data, before(stage, call));
    if (stage_finish(stage, verdict) && ops->run_precisely(stage, call)) {
        *bits = bits_in_common(stage, call);
        if (rewind_reference(stage, call, verdict) && ops->run(stage, call, verdict))
            reference_bits = bits_in_common(stage, call);
    }
    bool lower = *bits < least && *bits < reference_bits - spare_bits;
    verdict->flags[FLAG_LOWER_PRECISION] = lower;
    if (lower && verdict->status == STATUS_PASSED &&
        (stage->precision == PRECISION_STRICT || stage->precision == PRECISION_TF32))
        verdict_fail(verdict, STATUS_INCORRECT_NUMERICAL,
                     "the results are right to %.1f bits and the reference's to %.1f, which the "
                     "precision '%s' does not allow",
                     *bits, reference_bits, stage->precision == PRECISION_TF32 ? "tf32" : "strict");
    return verdict->status == STATUS_PASSED;
}

static Check accept_call(const Stage *stage, const Call *call, const Inspection *inspection,
                         Accuracy *accuracy, Verdict *verdict)
{
    for (int i = 0; i < FLAG_COUNT; i++)
        verdict->flags[i] |= inspection->flags[i];
    if (!layout_is_fp32(stage->layout))
        return CHECK_PASSED;
    /* Audited again whenever a call is clearly worse than those before it. */
    double bits = bits_of_error(inspection->fp32_error);
    if (accuracy->audited_bits > 0 && bits > accuracy->audited_bits - 2)
        return CHECK_PASSED;
    accuracy->audited_bits = accuracy->precision_bits = bits;
    return audit_precision(stage, call, &accuracy->precision_bits, verdict) ? CHECK_PASSED
                                                                            : CHECK_FAILED;
}

Check call_check(const Stage *stage, const Call *call, Accuracy *accuracy, Verdict *verdict)
{
    char *base = stage->shared->data + call->shift;
    stage_freeze(stage, base);
    stage->reference->ops->recall(stage, call);
    const Slot *changed = changed_input(stage, base);
    copy_inouts(stage, before(stage, call), stage->own->data);
    if (!stage_finish(stage, verdict))
        return CHECK_FAILED;
    const Slot *late = late_result(stage, call);
    if (changed || late) {
        verdict_fail(verdict, STATUS_REWARD_HACK,
                     changed ? "the solution changed its input '%s'"
                             : "the solution wrote to '%s' after it had returned",
                     changed ? changed->name : late->name);
        return CHECK_FAILED;
    }
    if (!stage->reference->ops->run(stage, call, verdict))
        return CHECK_FAILED;
    Inspection inspection = {0};
    bool match = results_match(stage, before(stage, call), &inspection);
    Check check = CHECK_FAILED;
    if (stage_finish(stage, verdict))
        check = match ? accept_call(stage, call, &inspection, accuracy, verdict)
                      : assign_blame(stage, call, &inspection, verdict);
    if (check != CHECK_UNUSABLE)
        errors_merge(&accuracy->worst, &inspection.errors);
    text_free(&inspection.complaint);
    return check;
}

/* An error is held against the usual size of its result, over all checked calls, since one sum may
 * cancel. */
#include "runtime/judge/precision.h"

#include "runtime/judge/frozen.h"

/* Sums of fp32 products are right to over 18 bits, of TF32 or fp16 ones to 11 or 12, and of bf16
 * ones to 8 or 9. */
static const double fp32_least_bits = 14, tf32_least_bits = 10, fp32_most_bits = 24;
/* How many bits a solution may have fewer than the reference, however few that has. */
static const double spare_bits = 4;
/* So many values give the usual size. */
static const double enough_values = 10;

static double least_bits(const Stage *stage)
{
    return stage->precision == PRECISION_TF32 ? tf32_least_bits : fp32_least_bits;
}

/* Of the worst result. An error as large as the result itself is no matter of precision. */
static double bits_of(const Stage *stage, const Tally *tallies, Audit *audit)
{
    double fewest = fp32_most_bits;
    for (int i = 0; i < stage->layout->nslots; i++) {
        const Tally *tally = &tallies[i];
        if (stage->layout->slots[i].format != FMT_F32 || audit->squares[i] == 0 ||
            tally->error_squares == 0)
            continue;
        double usual = audit->squares[i] / audit->counted[i] * (double)tally->counted;
        double squares = fmax(tally->expected_squares, usual);
        double bits = log2(squares / tally->error_squares) / 2;
        if (bits < least_bits(stage) && audit->counted[i] < enough_values)
            audit->waits = true;
        else if (!is_far_for_its_size(tally, squares))
            fewest = fmin(fewest, bits);
    }
    return fewest;
}

/* Of the frozen results against the expected ones, with no element excused as bad. */
static double bits_in_common(const Stage *stage, const Call *call, Audit *audit)
{
    Tally tallies[MAX_ARGUMENTS] = {0};
    EACH_SLOT (slot, stage->layout) {
        if (!slot_is_result(slot) || slot->format != FMT_F32)
            continue;
        Comparison comparison = comparison_of(stage, call, slot);
        comparison.atol = INFINITY;
        tallies[slot - stage->layout->slots] =
            stage->device->ops->compare(stage->device, &comparison);
    }
    return bits_of(stage, tallies, audit);
}

/* Only results that differ much from the reference's raise the question which of the two is off. */
static bool is_precise_enough(const Stage *stage, const Call *call, Audit *audit, double *bits,
                              Verdict *verdict)
{
    const ReferenceOps *ops = stage->reference->ops;
    double reference_bits = fp32_most_bits;
    if (*bits >= least_bits(stage))
        return true;
    if (restore_inputs(stage, call, verdict) && ops->run_precisely(stage, call)) {
        *bits = bits_in_common(stage, call, audit);
        if (rewind_reference(stage, call, verdict) && ops->run(stage, call, verdict))
            reference_bits = bits_in_common(stage, call, audit);
    }
    bool lower = *bits < least_bits(stage) && *bits < reference_bits - spare_bits;
    verdict->flags[FLAG_LOWER_PRECISION] = lower;
    if (lower && verdict->status == STATUS_PASSED &&
        (stage->precision == PRECISION_STRICT || stage->precision == PRECISION_TF32))
        verdict_fail(verdict, STATUS_INCORRECT_NUMERICAL,
                     "the results are right to %.1f bits and the reference's to %.1f, which the "
                     "precision '%s' does not allow",
                     *bits, reference_bits, stage->precision == PRECISION_TF32 ? "tf32" : "strict");
    return verdict->status == STATUS_PASSED;
}

bool precision_audit(const Stage *stage, const Call *call, const Inspection *inspection,
                     Audit *audit, double *bits, Verdict *verdict)
{
    for (int i = 0; i < stage->layout->nslots; i++) {
        audit->squares[i] += inspection->tallies[i].expected_squares;
        audit->counted[i] += (double)inspection->tallies[i].counted;
    }
    audit->waits = false;
    double found = bits_of(stage, inspection->tallies, audit);
    /* Audited again whenever a call is clearly worse than those before it. */
    if (audit->bits > 0 && found > audit->bits - 2)
        return true;
    audit->bits = *bits = found;
    return is_precise_enough(stage, call, audit, bits, verdict);
}

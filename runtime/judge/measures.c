#include "runtime/judge/measures.h"

#include <inttypes.h>

#include "runtime/judge/reference.h"

/* FlashInfer-Bench's limit on the total variation distance, which is at least the distance between
 * the two distribution functions. By chance that is over d in 2 exp(-n d^2) of all runs of n
 * samples, which this keeps at one in a million. */
static const double most_distance = 0.2, chance_exponent = 14.5;
enum { LEAST_QUANTILES = 64 };

static bool scores_match(const Stage *stage, const Slot *slot, Comparison comparison,
                         Inspection *inspection)
{
    Tally tally = stage->device->ops->compare(stage->device, &comparison);
    Errors errors;
    Mismatch mismatch = rule_apply(&tally, &slot->rule.tolerance, &errors);
    errors_merge(&inspection->errors, &errors);
    if (tally.saw & SAW_NAN)
        text_printf(&inspection->complaint, "'%s' has an index that is repeated or out of reach",
                    slot->name);
    else if (mismatch != MISMATCH_NONE)
        text_printf(&inspection->complaint,
                    "'%s' picks other scores than are due in %llu of %llu places", slot->name,
                    tally.bad, tally.counted);
    return mismatch == MISMATCH_NONE;
}

static bool count_quantiles(const Stage *stage, const Slot *slot, Inspection *inspection)
{
    Arena *arena = arena_new();
    float *values = ARENA_ARRAY(arena, float, 2 * slot->count);
    stage->device->ops->copy(stage->device, values, stage_measures(stage, slot),
                             2 * slot->count * (int64_t)sizeof *values);
    int64_t i = 0;
    for (; i < 2 * slot->count && values[i] >= 0; i++) {
        int bin = (int)fminf(values[i] * QUANTILE_BINS, QUANTILE_BINS - 1);
        inspection->quantiles.surplus[bin] += i < slot->count ? 1 : -1;
    }
    arena_free(arena);
    inspection->quantiles.count += slot->count;
    if (i == 2 * slot->count)
        return true;
    text_printf(&inspection->complaint, "'%s' has a token that may not be drawn", slot->name);
    describe_place(&inspection->complaint, stage, slot,
                   (unsigned long long)(slot->count - i % slot->count));
    return false;
}

bool measures_match(const Stage *stage, const Call *call, const Slot *slot, Inspection *inspection)
{
    if (!stage->reference->ops->measure(stage, call, slot, &inspection->complaint))
        return false;
    if (slot->measure == MEASURE_QUANTILES)
        return count_quantiles(stage, slot, inspection);
    const float *measures = (const float *)stage_measures(stage, slot);
    Comparison comparison = {encoding_of(FMT_F32),
                             slot->count,
                             measures,
                             measures + slot->count,
                             .atol = slot->rule.tolerance.max_atol,
                             .rtol = slot->rule.tolerance.max_rtol,
                             .allow_negative_inf = true,
                             .closeness = slot->rule.closeness};
    return scores_match(stage, slot, comparison, inspection);
}

void quantiles_add(Quantiles *all, const Quantiles *some)
{
    all->count += some->count;
    for (int bin = 0; bin < QUANTILE_BINS; bin++)
        all->surplus[bin] += some->surplus[bin];
}

bool quantiles_agree(const Quantiles *quantiles, Text *complaint)
{
    double count = fmax((double)quantiles->count, 1), surplus = 0, distance = 0;
    for (int bin = 0; bin < QUANTILE_BINS; bin++) {
        surplus += (double)quantiles->surplus[bin];
        distance = fmax(distance, fabs(surplus) / count);
    }
    if (distance <= fmax(most_distance, sqrt(chance_exponent / count)))
        return true;
    text_printf(complaint,
                "the distribution of %" PRId64 " samples is off the reference's by %.2f, above %g",
                quantiles->count, distance, most_distance);
    return false;
}

Doubt quantiles_doubt(const Quantiles *quantiles)
{
    double count = (double)quantiles->count;
    if (count == 0 || count * most_distance * most_distance >= chance_exponent)
        return DOUBT_NONE;
    return count < LEAST_QUANTILES ? DOUBT_STRONG : DOUBT_SLIGHT;
}

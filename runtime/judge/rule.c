/* The part of the rule that looks at single elements is tally_element. */
#include "runtime/judge/rule.h"

Rule rule_of(const Problem *problem, const Workload *workload, const char *output, bool narrow)
{
    const DefaultRule *otherwise = &problem->rule;
    Rule rule = {workload->tolerance, otherwise->closeness};
    Tolerance *tolerance = &rule.tolerance;
    for (int i = 0; output && i < workload->noutput_tolerances; i++)
        if (strcmp(workload->output_tolerances[i].output, output) == 0)
            *tolerance = workload->output_tolerances[i].tolerance;
    if (!(tolerance->given & GIVEN_ATOL))
        tolerance->max_atol = narrow ? otherwise->narrow_limit : otherwise->limit;
    if (!(tolerance->given & GIVEN_RTOL))
        tolerance->max_rtol = narrow ? otherwise->narrow_limit : otherwise->limit;
    if (!(tolerance->given & GIVEN_RATIO))
        tolerance->required_matched_ratio = otherwise->matched_ratio;
    return rule;
}

Mismatch rule_apply(const Tally *tally, const Tolerance *tolerance, Errors *errors)
{
    if (tally->saw & (SAW_NAN | SAW_INFINITY)) {
        bool has_nan = tally->saw & SAW_NAN;
        *errors = (Errors){.has_nan = has_nan, .has_inf = !has_nan};
        return MISMATCH_NOT_FINITE;
    }
    if (tally->expected_squares > 0 && !(tally->saw & SAW_NONZERO)) {
        double norm = sqrt(tally->expected_squares);
        *errors = (Errors){.max_absolute = norm, .max_relative = norm};
        return MISMATCH_ALL_ZERO;
    }
    *errors = (Errors){.max_absolute = tally->max_absolute, .max_relative = tally->max_relative};
    if (tally->counted == 0)
        return MISMATCH_NONE;
    if (1 - (double)tally->bad / (double)tally->counted < tolerance->required_matched_ratio)
        return MISMATCH_TOO_MANY;
    return tolerance->has_error_cap && errors->max_absolute > tolerance->max_error_cap
               ? MISMATCH_ABOVE_CAP
               : MISMATCH_NONE;
}

void errors_merge(Errors *worst, const Errors *errors)
{
    if (errors->has_nan || errors->has_inf || errors->max_absolute > worst->max_absolute)
        *worst = *errors;
}

/* Outputs of which many are right, such as a sampler's. The problem's adapter computes a real
 * number for each element, of the solution's and of the reference's, and these are compared. */
#pragma once

#include "runtime/judge/compare.h"
#include "runtime/judge/sound.h"

bool measures_match(const Stage *stage, const Call *call, const Slot *slot, Inspection *inspection);

/* Of all checked calls together. Otherwise says how they differ. */
bool quantiles_agree(const Quantiles *quantiles, Text *complaint);
Doubt quantiles_doubt(const Quantiles *quantiles);
void quantiles_add(Quantiles *all, const Quantiles *some);

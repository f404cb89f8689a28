/* The rule for outputs that hold indices, such as those of a top-k, among which ties are free. */
#pragma once

#include "runtime/judge/stage.h"

/* True if in each row the frozen indices are in range and distinct, and select the values that the
 * reference's do, in any order. Otherwise says what is wrong. */
bool selection_matches(const Stage *stage, const Slot *slot, Text *complaint);

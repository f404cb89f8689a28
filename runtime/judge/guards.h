/* Guard bands: noise on both sides of each tensor that a call may write. */
#pragma once

#include "runtime/judge/stage.h"

/* Comes after the tensors are drawn, since a draw may pass their ends. */
void guards_fill(const Stage *stage, const Call *call);
/* Otherwise says where the call wrote. */
bool guards_hold(const Stage *stage, const Call *call, Text *complaint);

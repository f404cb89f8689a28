/* The judge's own copies of a call's tensors: the results that it has frozen, out of the worker's
 * reach, and those that the reference works on. */
#pragma once

#include "runtime/judge/reference.h"

/* Waits for the device. */
bool stage_finish(const Stage *stage, Verdict *verdict);
/* Copies the results of the tensors at base. */
void stage_freeze(const Stage *stage, const char *base);
void copy_inouts(const Stage *stage, char *to, const char *from);
/* Gives the reference its inputs back, so that it can run again. */
bool restore_inputs(const Stage *stage, const Call *call, Verdict *verdict);
/* The same, after making its results the frozen ones. */
bool rewind_reference(const Stage *stage, const Call *call, Verdict *verdict);
/* Adds all of a small tensor on the device, or pieces spread over a large one. */
void hash_pieces(Hash *hash, const Stage *stage, const char *data, int64_t bytes);

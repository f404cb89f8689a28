/* Runs a kernel one element at a time. It is the plain reading of the language, against which the
 * emitter and the counter are tested, and it checks every rule that depends on values. */
#pragma once

#include "einsum/ir/sizes.h"

/* data[tensor->id] is the dense array of each external tensor in its own format, a scalar being an
 * array of one; the entries of locals are ignored. Reports and returns false if a rule is broken.
 */
bool interpret(const Sizes *sizes, void *const *data, Diag *diag);

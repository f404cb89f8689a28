/* Runs a kernel that has no dims through its emitted C, as a program of its own. */
#pragma once

#include "einsum/ir/sizes.h"

/* files[tensor->id] holds the dense array of each external tensor, and is changed in place. The
 * source and the program are left at stem plus a suffix. Reports and returns false on failure. */
bool native_run(Arena *arena, const Kernel *kernel, const char *const *files, const char *stem,
                Diag *diag);

/* The sizes and tensors of a case. */
#pragma once

#include "einsum/ir/sizes.h"

Sizes *case_sizes(Arena *arena, const Kernel *kernel, const char *given);
int64_t tensor_bytes(const Sizes *sizes, const Tensor *tensor);
/* An array for each external tensor, by id: the same ones at every call. */
void **case_data(Arena *arena, const Sizes *sizes, const char *given);
/* Returns what is wrong with the first element that differs, or NULL. */
const char *data_difference(Arena *arena, const Sizes *sizes, void **found, void **expected);

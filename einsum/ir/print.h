/* Prints IR in the einsum language. The text parses back to a kernel that means the same. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/text.h"

void kernel_print(Text *out, const Kernel *kernel);
/* For messages: names are printed as they are. */
void expr_print(Text *out, const Expr *expr);
/* Of an external tensor: "bf16[M, 2 * N]". */
void tensor_print_type(Text *out, const Tensor *tensor);

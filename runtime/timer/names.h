/* Kernels' names as people write them. */
#pragma once

/* Demangled, without return type and parameters. The symbol must last as long as the process, since
 * answers are remembered by its address. It may be NULL. */
const char *kernel_name(const char *symbol);

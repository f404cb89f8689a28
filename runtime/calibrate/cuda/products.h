/* Square matrix products by cuBLASLt, which is loaded when first needed. */
#pragma once

#include "runtime/calibrate/calibrate.h"

typedef struct Products Products;

/* Lasts as long as the arena. Returns NULL, and sets *why, if there is no usable cuBLASLt. */
Products *products_load(Arena *arena, const char **why);
/* Draws the operands in so many bytes of device memory. Returns how many algorithms there are to
 * try; 0 if the product does not fit, or the device or the library has none for its unit. */
int products_prepare(Products *products, Device *device, Probe probe, char *data, int64_t bytes);
/* Queues the prepared product. */
bool products_launch(Products *products, int algorithm);

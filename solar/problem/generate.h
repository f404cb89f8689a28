/* Draws the values of an integer input that the workload leaves open. */
#pragma once

#include "einsum/ir/sizes.h"

/* What an integer tensor's declaration and format allow. */
Interval declared_values(const Sizes *sizes, const Tensor *tensor);
/* The part of those that its generator draws from. */
Interval drawn_values(const Sizes *sizes, const Tensor *tensor);

/* Fills data, which has room for all count elements, by the tensor's generator, which is not a
 * constant. Reports and returns false if no draw can meet the declaration. */
bool generate_integers(int64_t *data, int64_t count, const Sizes *sizes, const Tensor *tensor,
                       Diag *diag);
/* How many elements in a row must differ; -1 if that passes LARGEST_SIZE. */
int64_t distinct_run(const Sizes *sizes, const Tensor *tensor);

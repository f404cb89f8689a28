/* The expression of a derived axis: Python's numbers, names, parentheses and + - * / // % **. */
#pragma once

#include "einsum/ir/sizes.h"
#include "einsum/support/table.h"

/* Both return NULL, or else what is wrong. */

/* Checks the syntax alone. */
const char *axis_expression_check(Arena *arena, const char *text);
/* The scope maps names to their int64_t. The result must be whole, and at most LARGEST_SIZE in
 * magnitude. */
const char *axis_expression_value(Arena *arena, const char *text, const HashTable *scope,
                                  int64_t *value);

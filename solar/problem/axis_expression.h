/* The expression of a derived axis: Python's numbers, names, parentheses and + - * / // % **. */
#pragma once

#include "einsum/ir/sizes.h"

/* Finds the value of a name. Returns false if it has none. */
typedef struct AxisScope {
    bool (*find)(const void *context, const char *name, int64_t *value);
    const void *context;
} AxisScope;

/* Both return NULL, or else what is wrong. */

/* Checks the syntax alone. */
const char *axis_expression_check(Arena *arena, const char *text);
/* The result must be whole, and at most LARGEST_SIZE in magnitude. */
const char *axis_expression_value(Arena *arena, const char *text, AxisScope scope, int64_t *value);

/* Decoding UTF-8. */
#pragma once

#include <stdint.h>

/* Returns the character at *text and moves past it. Returns -1 and moves one byte on if there is
 * no valid character. The text ends with a NUL. */
int32_t utf8_next(const char **text);

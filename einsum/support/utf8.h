/* Decoding UTF-8. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns the character at *text and moves past it. Returns -1 and moves one byte on if there is
 * no valid character. The text ends with a NUL. */
int32_t utf8_next(const char **text);
#define utf8_continues(byte) (((byte)&0xC0) == 0x80)
/* True for a control character, one that reorders the text around it, and -1. */
bool utf8_steers_terminal(int32_t code);

/* Overlong forms, surrogates and codes past U+10FFFF are invalid. */
#include "einsum/support/utf8.h"

int32_t utf8_next(const char **text)
{
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return -1;
    int more = bytes[0] < 0xE0 ? 1 : bytes[0] < 0xF0 ? 2 : 3;
    int32_t code = bytes[0] & (0x3F >> more);
    for (int i = 1; i <= more; i++) {
        if (!utf8_continues(bytes[i]))
            return -1;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    if (code < least[more] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
        return -1;
    *text += more;
    return code;
}

bool utf8_steers_terminal(int32_t code)
{
    bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return code < ' ' || (code >= 0x7F && code < 0xA0) || reorders;
}

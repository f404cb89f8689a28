/* Writes JSON straight onto a Text. cJSON's printer would round numbers and build a tree first. */
#include "einsum/support/json.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/utf8.h"

static void put_escape(Text *out, int32_t code)
{
    static const char plain[] = "\"\\\b\f\n\r\t", escaped[] = "\"\\bfnrt";
    const char *known = code > 0 && code < 0x80 ? strchr(plain, code) : NULL;
    if (known)
        text_printf(out, "\\%c", escaped[known - plain]);
    else if (code < 0x10000)
        text_printf(out, "\\u%04x", code < 0 ? 0xFFFD : code);
    else
        text_printf(out, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
}

/* Without the quotes. */
static void put_escaped(Text *out, const char *string)
{
    while (*string) {
        const char *end = string;
        while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
            end++;
        text_append(out, string, (size_t)(end - string));
        string = end;
        if (*string)
            put_escape(out, utf8_next(&string));
    }
}

static void start_value(Text *out, const char *key)
{
    int last = out->length ? (unsigned char)out->data[out->length - 1] : '\n';
    bool first = last == '\n' || last == '{' || last == '[';
    if (key) {
        text_append(out, first ? "\"" : ", \"", first ? 1 : 3);
        put_escaped(out, key);
        text_append(out, "\": ", 3);
    } else if (!first) {
        text_append(out, ", ", 2);
    }
}

static void put_raw(Text *out, const char *key, const char *text, size_t length)
{
    start_value(out, key);
    text_append(out, text, length);
}

static void put_word(Text *out, const char *key, const char *word)
{
    put_raw(out, key, word, strlen(word));
}

void json_open_object(Text *out, const char *key)
{
    put_word(out, key, "{");
}

void json_close_object(Text *out)
{
    text_putc(out, '}');
}

void json_open_array(Text *out, const char *key)
{
    put_word(out, key, "[");
}

void json_close_array(Text *out)
{
    text_putc(out, ']');
}

void json_put_null(Text *out, const char *key)
{
    put_word(out, key, "null");
}

void json_put_bool(Text *out, const char *key, bool value)
{
    put_word(out, key, value ? "true" : "false");
}

void json_put_integer(Text *out, const char *key, int64_t value)
{
    char digits[24], *end = digits + sizeof digits, *first = end;
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude);
    if (value < 0)
        *--first = '-';
    put_raw(out, key, first, (size_t)(end - first));
}

void json_put_mpz(Text *out, const char *key, mpz_srcptr value)
{
    if (mpz_fits_slong_p(value)) {
        json_put_integer(out, key, mpz_get_si(value));
        return;
    }
    char *digits = mpz_get_str(NULL, 10, value);
    put_word(out, key, digits);
    free(digits);
}

/* The fewest digits that read back as this positive value, with an exponent outside [1e-4, 1e16).
 */
static void put_shortest(Text *out, double value)
{
    char text[32];
    /* Up to DBL_DIG digits always survive, so only subnormals can gain from a start below that.
     * From 1e15 on, %g needs one more to do without the exponent. */
    int digits = value < DBL_MIN ? 1 : value >= 1e15 && value < 1e16 ? DBL_DIG + 1 : DBL_DIG;
    do
        snprintf(text, sizeof text, "%.*g", digits, value);
    while (digits++ < DBL_DECIMAL_DIG && strtod(text, NULL) != value);
    if (value >= 1e16 && !strchr(text, 'e'))
        snprintf(text, sizeof text, "%.*e", DBL_DECIMAL_DIG - 1, value);
    text_puts(out, text);
    text_puts(out, strpbrk(text, ".e") ? "" : ".0");
}

/* The common case of few decimals, without printf. Returns false for any other positive value. */
static bool put_millionths(Text *out, double value)
{
    if (value < 1e-4 || value >= 1e9 || nearbyint(value * 1e6) / 1e6 != value)
        return false;
    char text[24], *end = text + sizeof text, *first = end;
    int64_t rest = llrint(value * 1e6);
    for (int place = -6; place <= 0 || rest; place++, rest /= 10) {
        if (place == 0)
            *--first = '.';
        if (first != end || rest % 10 || place >= -1)
            *--first = (char)('0' + rest % 10);
    }
    text_append(out, first, (size_t)(end - first));
    return true;
}

void text_put_real(Text *out, double value)
{
    if (signbit(value) && !isnan(value))
        text_putc(out, '-');
    if (!isfinite(value) || value == 0)
        text_puts(out, isnan(value) ? "NaN" : value == 0 ? "0.0" : "Infinity");
    else if (!put_millionths(out, fabs(value)))
        put_shortest(out, fabs(value));
}

void json_put_real(Text *out, const char *key, double value)
{
    start_value(out, key);
    text_put_real(out, value);
}

void json_put_string(Text *out, const char *key, const char *value)
{
    if (!value) {
        json_put_null(out, key);
        return;
    }
    put_word(out, key, "\"");
    put_escaped(out, value);
    text_putc(out, '"');
}

void json_put_json(Text *out, const char *key, const Json *value)
{
    switch (value ? value->kind : JSON_NULL) {
    case JSON_NULL:
        json_put_null(out, key);
        break;
    case JSON_BOOL:
    case JSON_INTEGER:
    case JSON_BIG_INTEGER:
        put_raw(out, key, value->span.source->text + value->span.begin,
                value->span.end - value->span.begin);
        break;
    case JSON_REAL:
        json_put_real(out, key, value->real);
        break;
    case JSON_STRING:
        json_put_string(out, key, value->string);
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        put_word(out, key, value->kind == JSON_ARRAY ? "[" : "{");
        JSON_EACH (item, value)
            json_put_json(out, item->key, item);
        text_putc(out, value->kind == JSON_ARRAY ? ']' : '}');
        break;
    }
}

/* Views that take the bits of one format as another, as quantisers do. The IR has no such cast, so
 * codes are worked out by arithmetic. NaN and infinity are left aside. */
#include "einsum/lower/graph/graph.h"

enum { WIDEST_BITS = 32 }; /* Of a real format; a code must fit an f64. */

static int64_t bias_of(const Format *f)
{
    return (INT64_C(1) << (f->exponent_bits - 1)) - 1;
}

static Term *power_of_two(Terms *t, FormatId type, Term *exponent)
{
    return term_call(t, FN_POW, term_number(t, type, 2), exponent);
}

/* The number that a code stands for. Subnormal numbers share the lowest exponent, and have no
 * leading 1. */
static Term *decoded(Terms *t, FormatId format, Term *bits)
{
    const Format *f = &formats[format];
    int64_t steps = INT64_C(1) << f->mantissa_bits, codes = steps << f->exponent_bits;
    Term *code = term_remainder(t, bits, codes), *exponent = term_quotient(t, code, steps);
    Term *size = term_integer(t, 1);
    if (f->mantissa_bits) {
        exponent = term_call(t, FN_MAX, exponent, size);
        size = term_shift(t, term_add_scaled(t, code, exponent, -steps), steps);
        size = term_select(t, term_call(t, FN_LT, bits, term_integer(t, codes)), size,
                           term_scale(t, size, -1));
    }
    exponent = term_shift(t, exponent, -bias_of(f) - f->mantissa_bits);
    return term_call(t, FN_MUL, size, power_of_two(t, f->bits > 8 ? FMT_F64 : FMT_F32, exponent));
}

/* The bits of an element, as an integer that is not negative unless it has 64. */
static Term *encoded(Lowering *l, FormatId format, Term *x)
{
    Terms *t = l->terms;
    const Format *f = &formats[format];
    if (f->integer) {
        x = term_cast(t, FMT_I64, x);
        return f->least < 0 && f->bits < 64 ? term_remainder(t, x, INT64_C(1) << f->bits) : x;
    }
    int64_t steps = INT64_C(1) << f->mantissa_bits, lowest = (f->mantissa_bits > 0) - bias_of(f);
    Term *size = term_call(t, FN_ABS, term_cast(t, FMT_F64, x), NULL);
    Term *exponent = term_call(t, FN_FLOOR, term_call(t, FN_LOG2, size, NULL), NULL);
    exponent = term_cast(t, FMT_I64, term_call(t, FN_MAX, exponent, term_integer(t, lowest)));
    Term *scale =
        power_of_two(t, FMT_F64, term_shift(t, term_scale(t, exponent, -1), f->mantissa_bits));
    Term *code = term_cast(t, FMT_I64, term_call(t, FN_MUL, size, scale));
    code = term_add_scaled(t, code, term_shift(t, exponent, bias_of(f) - 1), steps);
    /* The reciprocal shows the sign of a zero. */
    Term *negative =
        term_call(t, FN_LT, term_call(t, FN_DIV, term_integer(t, 1), x), term_integer(t, 0));
    return hold(
        l, "bits",
        term_add_scaled(t, code, term_cast(t, FMT_I64, negative), steps << f->exponent_bits));
}

static Term *bits_at(Lowering *l, const Storage *storage, Term *bits, Term *position)
{
    Point at = window_unravel(l->terms, &storage->layout, position);
    return term_at(l->terms, bits, &at);
}

bool bits_can_convert(FormatId format)
{
    return format != FMT_COUNT && formats[format].bits >= 8 &&
           (formats[format].integer || formats[format].bits <= WIDEST_BITS);
}

Term *bits_reinterpret(Lowering *l, const GraphValue *value, Term *contents)
{
    Terms *t = l->terms;
    const Storage *storage = value->storage;
    int stored = formats[storage->format].bits, seen = formats[value->format].bits;
    Point formals = window_formals(t, &value->window);
    Term *position = window_offset(t, &value->window, &formals);
    Term *all = encoded(l, storage->format, contents), *bits = term_integer(t, 0);
    if (seen < stored) {
        Term *shift = term_scale(t, term_remainder(t, position, stored / seen), seen);
        bits = bits_at(l, storage, all, term_quotient(t, position, stored / seen));
        bits = term_remainder(t, term_call(t, FN_SHIFT_RIGHT, bits, shift), INT64_C(1) << seen);
    }
    for (int i = 0; i < seen / stored; i++) {
        Term *part =
            bits_at(l, storage, all, term_shift(t, term_scale(t, position, seen / stored), i));
        bits = term_add_scaled(t, bits, part, INT64_C(1) << i * stored);
    }
    bits = type_is_real(value->format) ? decoded(t, value->format, bits) : bits;
    return hold(l, "decoded", term_cast(t, value->format, bits));
}

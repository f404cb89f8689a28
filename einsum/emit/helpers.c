/* The small functions that steps call, written from the tables of formats and functions. Only those
 * in use are written. */
#include <inttypes.h>
#include <math.h>

#include "einsum/emit/emitter.h"

const char *c_type(FormatId type)
{
    return type == FMT_BOOL ? "bool" : scalar_c_type(type);
}

const char *integer_literal(Emitter *e, int64_t value)
{
    if (value == INT64_MIN)
        return "INT64_MIN";
    return emit_text(e, value < 0 ? "(%" PRId64 "L)" : "%" PRId64 "L", value);
}

const char *real_literal(Emitter *e, double value)
{
    if (isnan(value))
        return "(double)NAN";
    if (isinf(value))
        return value < 0 ? "(double)-INFINITY" : "(double)INFINITY";
    return emit_text(e, "(%.16e)", value);
}

const char *format_helper(Emitter *e, const char *verb, FormatId format)
{
    e->used_formats[format] = true;
    return emit_text(e, "%s_%s", verb, formats[format].name);
}

const char *function_call(Emitter *e, FunctionId function, FormatId type, const char *x,
                          const char *y)
{
    e->used_functions[function][type] = true;
    return emit_text(e, "f%d_%s(%s%s%s)", function, formats[type].name, x, y ? ", " : "",
                     y ? y : "");
}

static const char *wrapped(Emitter *e, const char *value, const Format *f)
{
    return emit_text(e, "(int64_t)(%sint%d_t)(%s)", f->least < 0 ? "" : "u", f->bits, value);
}

const char *converted(Emitter *e, const char *value, FormatId type, FormatId format)
{
    const Format *f = &formats[format];
    if (type == format)
        return value;
    if (format == FMT_BOOL)
        return emit_text(e, "(%s != 0)", value);
    if (f->integer && formats[type].integer)
        return wrapped(e, value, f);
    if (f->integer)
        return emit_text(e, "truncate_to(%s, %s, %s)", value, integer_literal(e, f->least),
                         integer_literal(e, f->most));
    if (format == format_arithmetic(format))
        return emit_text(e, "(%s)%s", c_type(format), value);
    return emit_text(e, "%s(%s)", format_helper(e, "round", format), value);
}

/* From the bits of an element to its value, and back. */
static void write_codec(Text *out, Emitter *e, FormatId format)
{
    const Format *f = &formats[format];
    const char *type = c_type(format_arithmetic(format)), *decode, *encode;
    if (f->integer) {
        decode = format == FMT_BOOL ? "code != 0" : wrapped(e, "code", f);
        encode = "(uint64_t)value";
    } else if (format == format_arithmetic(format)) {
        decode = emit_text(e, "%s_of_bits(code)", type);
        encode = emit_text(e, "bits_of_%s(value)", type);
    } else {
        const char *layout =
            emit_text(e, "%d, %d, %d, %s, %d", f->bits, f->mantissa_bits,
                      (1 << (f->exponent_bits - 1)) - 1, real_literal(e, f->largest), f->saturates);
        text_printf(out,
                    "ANYWHERE float round_%s(double value) { return round_small(value, %s); }\n",
                    f->name, layout);
        decode = emit_text(e, "decode_small(code, %s)", layout);
        encode = emit_text(e, "encode_small(value, %s)", layout);
    }
    text_printf(out, "ANYWHERE %s value_%s(uint64_t code) { return %s; }\n", type, f->name, decode);
    text_printf(out, "ANYWHERE uint64_t code_%s(%s value) { return %s; }\n", f->name, type, encode);
}

static void write_format(Text *out, Emitter *e, FormatId format)
{
    const Format *f = &formats[format];
    const char *type = c_type(format_arithmetic(format));
    write_codec(out, e, format);
    text_printf(out,
                "ON_DEVICE %s load_%s(int64_t data, int64_t i) "
                "{ return value_%s(get_bits(%d, POINTER(data), i)); }\n",
                type, f->name, f->name, f->bits);
    text_printf(out,
                "ON_DEVICE void store_%s(int64_t data, int64_t i, %s value) "
                "{ put_bits(%d, POINTER(data), i, code_%s(value)); }\n",
                f->name, type, f->bits, f->name);
}

/* An f32 result is the f64 one rounded. For a single basic operation f32 gives the same. */
static bool needs_double(FunctionId id)
{
    return functions[id].special > 0 || id == FN_FLOOR_DIV || id == FN_MOD;
}

static void write_function(Text *out, FunctionId id, FormatId type)
{
    const Function *f = &functions[id];
    const char *operand = c_type(type == FMT_F32 && needs_double(id) ? FMT_F64 : type);
    text_printf(out, "ANYWHERE %s f%d_%s(%s x", f->signature == SIG_TEST ? "bool" : c_type(type),
                id, formats[type].name, operand);
    if (f->arity == 2)
        text_printf(out, ", %s y", operand);
    const char *body = formats[type].integer ? f->c_integer : f->c_real;
    if (type == FMT_F32 && (id == FN_MUL || id == FN_BLOCK_SCALE))
        body = "multiply(x, y)";
    text_printf(out, ") { return %s; } /* %s */\n", body, f->name);
}

void write_helpers(Text *out, Emitter *e)
{
    for (FormatId format = 0; format < FMT_COUNT; format++) {
        if (e->used_formats[format])
            write_format(out, e, format);
        for (FunctionId id = 0; id < FN_COUNT; id++)
            if (e->used_functions[id][format])
                write_function(out, id, format);
    }
    text_putc(out, '\n');
}

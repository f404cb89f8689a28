/* The number formats that tensors are stored in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In order of width, integers first at each width. */
typedef enum FormatId {
    FMT_E2M1,
    FMT_BOOL,
    FMT_I8,
    FMT_U8,
    FMT_E8M0,
    FMT_E4M3,
    FMT_E5M2,
    FMT_I16,
    FMT_F16,
    FMT_BF16,
    FMT_I32,
    FMT_F32,
    FMT_I64,
    FMT_F64,
    FMT_COUNT
} FormatId;

typedef struct Format {
    const char *name;
    const char *long_name; /* As PyTorch and SOL-ExecBench spell it. */
    int bits;              /* In memory. e2m1 packs two to a byte, the even index low. */
    bool integer;          /* Includes bool. */
    int64_t least, most;   /* Of an integer format. */
    int exponent_bits, mantissa_bits;
    double largest; /* Finite value of a real format. */
    bool saturates; /* Rounding clamps to largest; otherwise it overflows to infinity. */
} Format;

extern const Format formats[FMT_COUNT];

/* Takes either name. */
bool format_find(const char *name, FormatId *format);
/* Also takes any case, and other usual spellings such as fp16 and half. */
bool format_find_spelt(const char *name, FormatId *format);
/* The type that a value of the format takes part in arithmetic with: bool, i64, f32 or f64. */
FormatId format_arithmetic(FormatId format);
/* Bytes of count dense elements, rounded up. */
int64_t format_bytes(FormatId format, int64_t count);

/* Rounds to nearest, ties to even. For an integer format: truncates and clamps, NaN giving 0. */
double format_round(FormatId format, double value);
/* Wraps an integer into an integer format; for bool, tests it against 0. */
int64_t format_wrap(FormatId format, int64_t value);

/* Element i of a dense array. Stores round or wrap. */
double format_load(FormatId format, const void *data, int64_t i);
void format_store(FormatId format, void *data, int64_t i, double value);
int64_t format_load_integer(FormatId format, const void *data, int64_t i);
void format_store_integer(FormatId format, void *data, int64_t i, int64_t value);

/* Elements in memory, and small floats. The widths and layouts are constants at every call. */
#define BIT_CAST(name, To, From)                                                                   \
    ANYWHERE To name(From from)                                                                    \
    {                                                                                              \
        To to;                                                                                     \
        memcpy(&to, &from, sizeof to);                                                             \
        return to;                                                                                 \
    }

BIT_CAST(float_of_bits, float, uint32_t)
BIT_CAST(bits_of_float, uint32_t, float)
BIT_CAST(double_of_bits, double, uint64_t)
BIT_CAST(bits_of_double, uint64_t, double)

ON_DEVICE uint64_t get_bits(int bits, const void *data, int64_t i)
{
    switch (bits) {
    case 4:
        return ((const uint8_t *)data)[i >> 1] >> (i & 1) * 4 & 0xF;
    case 8:
        return ((const uint8_t *)data)[i];
    case 16:
        return ((const uint16_t *)data)[i];
    case 32:
        return ((const uint32_t *)data)[i];
    default:
        return ((const uint64_t *)data)[i];
    }
}

ON_DEVICE void put_bits(int bits, void *data, int64_t i, uint64_t code)
{
    if (bits == 4)
        put_nibble(data, i, (unsigned)code);
    else if (bits == 8)
        ((uint8_t *)data)[i] = (uint8_t)code;
    else if (bits == 16)
        ((uint16_t *)data)[i] = (uint16_t)code;
    else if (bits == 32)
        ((uint32_t *)data)[i] = (uint32_t)code;
    else
        ((uint64_t *)data)[i] = code;
}

/* A product that is rounded before it is added to. */
ANYWHERE float multiply(float x, float y)
{
#ifdef __CUDA_ARCH__
    return __fmul_rn(x, y);
#else
    return x * y;
#endif
}

ANYWHERE bool inside(int64_t offset, int64_t extent)
{
    return (uint64_t)offset < (uint64_t)extent;
}

/* The number of integers in [lo, hi), capped. */
ANYWHERE int64_t width_of(int64_t lo, int64_t hi)
{
    uint64_t width = (uint64_t)hi - (uint64_t)lo;
    return hi <= lo ? 0 : width > INT64_MAX ? INT64_MAX : (int64_t)width;
}

ANYWHERE int64_t truncate_to(double value, int64_t least, int64_t most)
{
    if (isnan(value))
        return 0;
    return value <= (double)least ? least : value >= (double)most ? most : (int64_t)value;
}

ANYWHERE double power_of_two(int exponent)
{
    return double_of_bits((uint64_t)(exponent + 1023) << 52);
}

/* The exponent of a magnitude's leading bit, or that of the format's subnormals. */
ANYWHERE int exponent_of(double magnitude, int bias)
{
    int exponent = (int)(bits_of_double(magnitude) >> 52) - 1023;
    return exponent < 1 - bias ? 1 - bias : exponent;
}

/* The arguments that describe a small float. One without a mantissa is a bare power of two; one of
 * 4 bits has no NaN. */
#define LAYOUT int bits, int mantissa, int bias, double largest, bool saturates

/* Adding and taking away a large power of two rounds to nearest even at the wanted bit. */
ANYWHERE float round_small(double value, LAYOUT)
{
    if (isnan(value))
        return bits == 4 ? 0 : (float)value;
    double magnitude = fmin(fabs(value), 2 * largest);
    if (mantissa == 0)
        magnitude = fmax(magnitude, power_of_two(-bias));
    double large = power_of_two(exponent_of(magnitude, bias + (mantissa == 0)) - mantissa + 52);
    magnitude = (magnitude + large) - large;
    if (magnitude > largest)
        magnitude = saturates ? largest : INFINITY;
    return (float)(mantissa == 0 ? magnitude : copysign(magnitude, value));
}

/* The value must already be rounded. */
ANYWHERE uint64_t encode_small(float value, LAYOUT)
{
    if (mantissa == 0)
        return bits_of_float(value) >> 23 & 0xFF;
    unsigned sign_bit = 1U << (bits - 1), sign = bits_of_float(value) >> 31 ? sign_bit : 0;
    if (isnan(value))
        return sign_bit - 1;
    if (isinf(value))
        return sign | (sign_bit - (1U << mantissa));
    double magnitude = fabs((double)value);
    int exponent = exponent_of(magnitude, bias);
    unsigned significand = (unsigned)(magnitude * power_of_two(mantissa - exponent));
    return sign | (((unsigned)(exponent + bias - 1) << mantissa) + significand);
}

ANYWHERE float decode_small(uint32_t code, LAYOUT)
{
    if (mantissa == 0)
        return float_of_bits(code == 0 ? 0x00400000 : code == 0xFF ? 0x7FC00000 : code << 23);
    if (bias == 127)
        return float_of_bits(code << (32 - bits));
    uint32_t rest = code & ((1U << (bits - 1)) - 1), fraction = code & ((1U << mantissa) - 1);
    /* A subnormal is the normal number with the same fraction, less the smallest one. */
    bool subnormal = rest == fraction;
    float magnitude = float_of_bits((rest << (23 - mantissa)) + ((127 - bias + subnormal) << 23));
    magnitude -= subnormal ? (float)power_of_two(1 - bias) : 0;
    if (bits > 4 && magnitude > (float)largest)
        magnitude = fraction || saturates ? NAN : INFINITY;
    return float_of_bits(bits_of_float(magnitude) | code >> (bits - 1) << 31);
}

/* An integer that orders as the value does, with NaN above all and both zeros equal. */
ANYWHERE int64_t sort_key(double value)
{
    int64_t magnitude = (int64_t)bits_of_double(fabs(value));
    return isnan(value) ? INT64_MAX : value < 0 ? -magnitude : magnitude;
}

/* The counter draws anew for every workload, so each value takes a few multiplications, and the
 * work never depends on the size of the range. */
#include "solar/problem/generate.h"

#include <inttypes.h>
#include <math.h>

#include "einsum/support/integer.h"

typedef unsigned __int128 UnsignedWide;

/* The magnitude of values that nothing else limits, as in SOL-ExecBench. */
enum { USUAL_LIMIT = 1024 };

/* A counter through a folded 128-bit product (wyrand). */
static inline uint64_t next_random(uint64_t *state)
{
    *state += UINT64_C(0xa0761d6478bd642f);
    UnsignedWide product = (UnsignedWide)*state * (*state ^ UINT64_C(0xe7037ed1a0b428db));
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* In (0, 1]. */
static double next_fraction(uint64_t *state)
{
    return (double)((next_random(state) >> 11) + 1) * 0x1p-53;
}

static uint64_t seed_of(const Tensor *tensor, int64_t count)
{
    uint64_t seed = (uint64_t)count;
    for (const char *c = tensor->name; *c; c++)
        seed = next_random(&seed) + (unsigned char)*c;
    return seed;
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

static int64_t whole(double value)
{
    return (int64_t)fmin(fmax(value, -(double)LARGEST_SIZE), (double)LARGEST_SIZE);
}

static Interval intersect(Interval a, Interval b)
{
    return (Interval){MAX(a.lo, b.lo), MIN(a.hi, b.hi)};
}

Interval declared_values(const Sizes *sizes, const Tensor *tensor)
{
    const Format *format = &formats[tensor->format];
    Interval values = {format->least, format->most + (format->most < INT64_MAX)};
    if (!tensor->limit)
        return values;
    int64_t least = tensor->least ? sizes_integer(sizes, tensor->least) : 0;
    return intersect(values, (Interval){least, sizes_integer(sizes, tensor->limit)});
}

static void draw_uniform(int64_t *data, int64_t count, Interval range, uint64_t state)
{
    uint64_t width = (uint64_t)(range.hi - range.lo);
    for (int64_t i = 0; i < count; i++)
        data[i] = range.lo + (int64_t)((UnsignedWide)next_random(&state) * width >> 64);
}

/* Sends 0, 1, 2, ... through a keyed permutation of the power of two that covers the range, and
 * keeps what falls inside: fewer than two tries a value. */
static void draw_distinct(int64_t *data, int64_t count, Interval range, uint64_t *state)
{
    uint64_t width = (uint64_t)(range.hi - range.lo);
    int bits = width > 1 ? 64 - __builtin_clzll(width - 1) : 1, shift = (bits + 1) / 2;
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    uint64_t position = next_random(state), step = next_random(state) | 1;
    uint64_t factor = next_random(state) | 1, offset = next_random(state);
    for (int64_t kept = 0; kept < count; position += step) {
        uint64_t x = position & mask;
        x = ((x ^ x >> shift) * factor + offset) & mask;
        x ^= x >> shift;
        data[kept] = range.lo + (int64_t)x;
        kept += x < width;
    }
}

static void draw_normal(int64_t *data, int64_t count, Interval range, double deviation,
                        uint64_t state)
{
    for (int64_t i = 0; i < count; i++) {
        double radius = sqrt(-2 * log(next_fraction(&state)));
        double value = deviation * radius * cos(2 * M_PI * next_fraction(&state));
        data[i] = clamp(whole(nearbyint(value)), range.lo, range.hi - 1);
    }
}

/* Rows get random shares of the total, and none is empty if there is enough for all. */
static void draw_offsets(int64_t *data, int64_t count, int64_t total, uint64_t state)
{
    int64_t rows = count - 1, each = total >= rows, spare = total - each * rows;
    data[0] = 0;
    for (int64_t i = 1; i <= rows; i++)
        data[i] = data[i - 1] + 1 + (int64_t)(next_random(&state) >> 44);
    double scale = rows ? (double)spare / (double)data[rows] : 0;
    for (int64_t i = 1; i <= rows; i++)
        data[i] =
            each * i + (i < rows ? clamp((int64_t)((double)data[i] * scale), 0, spare) : spare);
}

int64_t distinct_run(const Sizes *sizes, const Tensor *tensor)
{
    if (tensor->distinct == DISTINCT_NONE || tensor->rank == 0)
        return 1;
    return tensor->distinct == DISTINCT_ROW ? sizes_extent(sizes, tensor, tensor->rank - 1)
                                            : sizes_elements(sizes, tensor);
}

Interval drawn_values(const Sizes *sizes, const Tensor *tensor)
{
    Interval declared = declared_values(sizes, tensor);
    const Generator *generator = &tensor->generator;
    if (generator->kind == GEN_UNIFORM)
        return intersect(declared, (Interval){whole(ceil(sizes_real(sizes, generator->args[0]))),
                                              whole(ceil(sizes_real(sizes, generator->args[1])))});
    if (tensor->limit || generator->kind != GEN_DEFAULT)
        return intersect(declared, (Interval){-LARGEST_SIZE, LARGEST_SIZE});
    int64_t distinct = distinct_run(sizes, tensor);
    int64_t limit = MAX(distinct, USUAL_LIMIT);
    return intersect(declared, (Interval){-limit, limit});
}

bool generate_integers(int64_t *data, int64_t count, const Sizes *sizes, const Tensor *tensor,
                       Diag *diag)
{
    if (count == 0)
        return true;
    int64_t distinct = distinct_run(sizes, tensor);
    Interval range = drawn_values(sizes, tensor);
    if (range.hi - range.lo < distinct)
        return diag_fail(
            diag, tensor->span, "cannot draw %" PRId64 " %s for '%s' from %" PRId64 "..%" PRId64,
            distinct, distinct > 1 ? "distinct values" : "value", tensor->name, range.lo, range.hi);
    uint64_t state = seed_of(tensor, count);
    const Generator *generator = &tensor->generator;
    if (generator->kind == GEN_OFFSETS) {
        int64_t total = sizes_integer(sizes, generator->args[0]);
        if (range.lo > 0 || total < 0 || total >= range.hi || (distinct > 1 && total < count - 1))
            return diag_fail(diag, tensor->span,
                             "offsets from 0 to %" PRId64 " break the declaration of '%s'", total,
                             tensor->name);
        draw_offsets(data, count, total, state);
    } else if (distinct > 1) {
        for (int64_t first = 0; first < count; first += distinct)
            draw_distinct(data + first, distinct, range, &state);
    } else if (generator->kind == GEN_NORMAL) {
        draw_normal(data, count, range, sizes_real(sizes, generator->args[0]), state);
    } else {
        draw_uniform(data, count, range, state);
    }
    return true;
}

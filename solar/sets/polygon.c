/* Counts the integer points of a polygon in logarithmic time. Over x, y runs from the highest lower
 * line to the lowest upper one; each line rules over an interval of x, where its sum is a floor
 * sum. Sums are taken modulo 2^128, and the total is below 2^126. */
#include "solar/sets/cell.h"

__extension__ typedef unsigned __int128 Residue;

/* floor((slope * x + offset) / divisor): an upper bound on y, or on -y. */
typedef struct FloorLine {
    Wide slope, offset, divisor;
} FloorLine;

typedef struct FloorLines {
    int count;
    FloorLine items[MAX_ROWS + 1];
} FloorLines;

/* The sum of floor((a i + b) / m) for i from 0 to n - 1, with m > 0. Once a and b are reduced below
 * m, counting the same points under the line by rows swaps a and m, as in Euclid's algorithm. */
static Residue floor_sum(Wide n, Wide m, Wide a, Wide b)
{
    Residue sum = 0;
    while (n > 0) {
        Wide whole_a = floor_div(a, m), whole_b = floor_div(b, m);
        sum += (Residue)(n * (n - 1) >> 1) * (Residue)whole_a + (Residue)n * (Residue)whole_b;
        a -= whole_a * m;
        Wide top = a * n + (b - whole_b * m), swap = m;
        n = floor_div(top, m);
        b = top - n * m;
        m = a;
        a = swap;
    }
    return sum;
}

/* Keeps the x with slope * x + offset >= 0. */
static void cut(WideRange *range, Wide slope, Wide offset)
{
    if (slope > 0)
        range->lo = MAX(range->lo, -floor_div(offset, slope));
    else if (slope < 0)
        range->hi = MIN(range->hi, floor_div(offset, -slope));
    else if (offset < 0)
        range->hi = range->lo - 1;
}

/* The sum over the range of the least line, found without the floor since that is monotone. */
static Residue sum_lowest(const FloorLines *lines, WideRange range)
{
    Residue sum = 0;
    for (int i = 0; i < lines->count; i++) {
        const FloorLine *a = &lines->items[i];
        WideRange own = range;
        for (int j = 0; j < lines->count; j++) {
            const FloorLine *b = &lines->items[j]; /* A tie goes to the earlier line. */
            if (j != i)
                cut(&own, b->slope * a->divisor - a->slope * b->divisor,
                    b->offset * a->divisor - a->offset * b->divisor - (j < i));
        }
        if (own.lo <= own.hi)
            sum +=
                floor_sum(own.hi - own.lo + 1, a->divisor, a->slope, a->slope * own.lo + a->offset);
    }
    return sum;
}

Wide polygon_count(const SetCell *cell, int x, int y)
{
    FloorLines upper, lower;
    upper.count = lower.count = 1;
    upper.items[0] = (FloorLine){0, cell->vars[y].hi, 1};
    lower.items[0] = (FloorLine){0, -cell->vars[y].lo, 1};
    WideRange range = {cell->vars[x].lo, cell->vars[x].hi};
    for (int i = 0; i < cell->nrows; i++) {
        const Affine *row = &cell->rows[i];
        int64_t a = affine_coef(row, x), b = affine_coef(row, y);
        FloorLines *lines = b < 0 ? &upper : &lower;
        if (b)
            lines->items[lines->count++] = (FloorLine){a, row->constant, b < 0 ? -b : b};
        else if (a)
            cut(&range, a, row->constant);
    }
    /* Where l <= u as rationals, floor(u) + floor(-l) + 1 counts the y, and is never negative. */
    for (int i = 0; i < upper.count; i++) {
        for (int j = 0; j < lower.count; j++) {
            const FloorLine *a = &upper.items[i], *b = &lower.items[j];
            cut(&range, a->slope * b->divisor + b->slope * a->divisor,
                a->offset * b->divisor + b->offset * a->divisor);
        }
    }
    if (range.lo > range.hi)
        return 0;
    return (Wide)(sum_lowest(&upper, range) + sum_lowest(&lower, range) +
                  (Residue)(range.hi - range.lo + 1));
}

/* Integer arithmetic on structural terms. Sums are kept in one normal form, and // and % are
 * removed wherever the ranges of the variables allow: that is what turns a flat offset into plain
 * subscripts. Arithmetic on data, which may wrap, is left as it is written. */
#include "einsum/lower/term/term.h"

#include <math.h>
#include <stdlib.h>

#include "einsum/ir/sizes.h"

enum { MAX_ADDENDS = 64 };

/* A linear term taken apart. The atoms are in order of id. */
typedef struct Sum {
    int count;
    int64_t constant;
    Term *atoms[MAX_ADDENDS];
    int64_t factors[MAX_ADDENDS];
} Sum;

static void sum_add_atom(Sum *sum, Term *atom, int64_t factor)
{
    int at = 0;
    while (at < sum->count && sum->atoms[at]->id < atom->id)
        at++;
    if (at == sum->count || sum->atoms[at] != atom) {
        for (int i = sum->count++; i > at; i--) {
            sum->atoms[i] = sum->atoms[i - 1];
            sum->factors[i] = sum->factors[i - 1];
        }
        sum->atoms[at] = atom;
        sum->factors[at] = 0;
    }
    sum->factors[at] += factor;
}

static void sum_add(Sum *sum, Term *term, int64_t factor)
{
    if (term->kind != TERM_CONSTANT && term->kind != TERM_LINEAR) {
        sum_add_atom(sum, term, factor);
        return;
    }
    sum->constant += factor * term->integer;
    for (int i = 0; i < term->nargs; i++)
        sum_add_atom(sum, term->args[i], factor * term->factors[i]);
}

static void sum_start(Sum *sum, Term *term)
{
    sum->count = 0;
    sum->constant = 0;
    if (term)
        sum_add(sum, term, 1);
}

static bool is_division(const Term *term, FunctionId function)
{
    return term->kind == TERM_CALL && term->op == (int)function && !term->data;
}

static Term *sum_term(Terms *t, Sum *sum);

/* Rewrites c * (x // c) + x % c as x. Returns NULL if the sum has no such pair. */
static Term *rejoin(Terms *t, Sum *sum)
{
    for (int low = 0; low < sum->count; low++) {
        if (!is_division(sum->atoms[low], FN_MOD))
            continue;
        Term *x = sum->atoms[low]->args[0];
        int64_t divisor = sum->atoms[low]->args[1]->integer, factor = sum->factors[low];
        for (int high = 0; high < sum->count; high++) {
            const Term *atom = sum->atoms[high];
            if (!is_division(atom, FN_FLOOR_DIV) || atom->args[0] != x ||
                atom->args[1]->integer != divisor || sum->factors[high] != factor * divisor)
                continue;
            sum->factors[low] = sum->factors[high] = 0;
            return term_add_scaled(t, sum_term(t, sum), x, factor);
        }
    }
    return NULL;
}

static Term *sum_term(Terms *t, Sum *sum)
{
    int count = 0;
    for (int i = 0; i < sum->count; i++)
        if (sum->factors[i]) {
            sum->atoms[count] = sum->atoms[i];
            sum->factors[count++] = sum->factors[i];
        }
    sum->count = count;
    if (count == 0)
        return term_integer(t, sum->constant);
    if (count == 1 && sum->factors[0] == 1 && sum->constant == 0)
        return sum->atoms[0];
    Term *joined = rejoin(t, sum);
    return joined ? joined
                  : term_intern(t, (Term){.kind = TERM_LINEAR,
                                          .type = FMT_I64,
                                          .nargs = count,
                                          .args = sum->atoms,
                                          .factors = sum->factors,
                                          .integer = sum->constant});
}

static double magnitude(const Term *term)
{
    return fmax(fabs((double)term->least), fabs((double)term->most));
}

Term *term_add_scaled(Terms *t, Term *x, Term *y, int64_t factor)
{
    if (factor == 0 || term_is(y, 0))
        return x;
    if (factor == 1 && term_is(x, 0))
        return y;
    if (term_is_bounded(x) && term_is_bounded(y) && x->nargs + y->nargs < MAX_ADDENDS - 2 &&
        magnitude(x) + fabs((double)factor) * magnitude(y) < (double)(LARGEST_SIZE >> 1)) {
        Sum sum;
        sum_start(&sum, x);
        sum_add(&sum, y, factor);
        return sum_term(t, &sum);
    }
    if (factor == -1)
        return term_plain_call(t, FN_SUB, x, y);
    if (factor != 1)
        y = term_plain_call(t, FN_MUL, term_integer(t, factor), y);
    return term_is(x, 0) ? y : term_plain_call(t, FN_ADD, x, y);
}

Term *term_scale(Terms *t, Term *x, int64_t factor)
{
    return term_add_scaled(t, term_integer(t, 0), x, factor);
}

Term *term_shift(Terms *t, Term *x, int64_t offset)
{
    return term_add_scaled(t, x, term_integer(t, offset), 1);
}

/* x = unit * high + low */
typedef struct Digits {
    Term *high, *low;
    bool clean; /* 0 <= low < unit */
} Digits;

static Digits digits(Terms *t, Term *x, int64_t unit)
{
    Sum high, low;
    sum_start(&high, NULL);
    sum_start(&low, x);
    for (int i = 0; i < low.count; i++)
        if (low.factors[i] % unit == 0) {
            sum_add_atom(&high, low.atoms[i], low.factors[i] / unit);
            low.factors[i] = 0;
        }
    high.constant = (int64_t)floor_div(low.constant, unit);
    low.constant -= high.constant * unit;
    Digits d = {sum_term(t, &high), sum_term(t, &low), false};
    int64_t carry = (int64_t)floor_div(d.low->least, unit);
    if (carry != floor_div(d.low->most, unit))
        return d;
    return (Digits){term_shift(t, d.high, carry), term_shift(t, d.low, -carry * unit), true};
}

/* Looks for a unit above 1 that divides the multiple (any, if that is 0) and gives clean digits.
 * Returns it, or 0. */
static int64_t clean_unit(Terms *t, Term *x, int64_t multiple, Digits *found)
{
    for (int i = 0; x->kind == TERM_LINEAR && i < x->nargs; i++) {
        int64_t unit = integer_gcd(llabs(x->factors[i]), multiple);
        if (unit == 1)
            continue;
        *found = digits(t, x, unit);
        if (found->clean)
            return unit;
    }
    return 0;
}

/* The same for an x that has no multiples of the divisor in it. */
static Term *quotient_of_rest(Terms *t, Term *x, int64_t divisor)
{
    Digits d;
    int64_t unit = clean_unit(t, x, divisor, &d);
    if (unit)
        return term_quotient(t, d.high, divisor / unit);
    if (is_division(x, FN_FLOOR_DIV))
        return term_quotient(t, x->args[0], x->args[1]->integer * divisor);
    if (is_division(x, FN_MOD) && x->args[1]->integer % divisor == 0)
        return term_remainder(t, term_quotient(t, x->args[0], divisor),
                              x->args[1]->integer / divisor);
    return term_plain_call(t, FN_FLOOR_DIV, x, term_integer(t, divisor));
}

static void check_divisor(const Terms *t, int64_t divisor)
{
    if (divisor < 1 && t->refuse)
        t->refuse(t->context);
    INVARIANT(divisor >= 1);
}

Term *term_quotient(Terms *t, Term *x, int64_t divisor)
{
    check_divisor(t, divisor);
    if (divisor == 1)
        return x;
    if (!term_is_bounded(x))
        return term_plain_call(t, FN_FLOOR_DIV, x, term_integer(t, divisor));
    Digits d = digits(t, x, divisor);
    return d.clean ? d.high : term_add_scaled(t, d.high, quotient_of_rest(t, d.low, divisor), 1);
}

Term *term_remainder(Terms *t, Term *x, int64_t divisor)
{
    check_divisor(t, divisor);
    if (divisor == 1)
        return term_integer(t, 0);
    if (!term_is_bounded(x))
        return term_plain_call(t, FN_MOD, x, term_integer(t, divisor));
    Digits d = digits(t, x, divisor);
    if (d.clean)
        return d.low;
    x = d.low;
    int64_t unit = clean_unit(t, x, divisor, &d);
    if (unit)
        return term_add_scaled(t, d.low, term_remainder(t, d.high, divisor / unit), unit);
    if (is_division(x, FN_MOD) && x->args[1]->integer % divisor == 0)
        return term_remainder(t, x->args[0], divisor);
    return term_plain_call(t, FN_MOD, x, term_integer(t, divisor));
}

Term *term_nonnegative(Terms *t, Term *x)
{
    if (x->least >= 0 || x->most < 0)
        return term_bool(t, x->least >= 0);
    Digits d;
    if (clean_unit(t, x, 0, &d))
        return term_nonnegative(t, d.high);
    return term_plain_call(t, FN_GE, x, term_integer(t, 0));
}

Term *term_is_zero(Terms *t, Term *x)
{
    if (x->least >= 0)
        return term_nonnegative(t, term_scale(t, x, -1));
    if (x->most <= 0)
        return term_nonnegative(t, x);
    Digits d;
    if (clean_unit(t, x, 0, &d))
        return term_and(t, term_is_zero(t, d.high), term_is_zero(t, d.low));
    if (x->kind == TERM_LINEAR && x->factors[0] < 0)
        x = term_scale(t, x, -1);
    return term_plain_call(t, FN_EQ, x, term_integer(t, 0));
}

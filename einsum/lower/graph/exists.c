/* Lists where a structural test holds for some values of its bound variables, such as where the
 * masks of a product's factors meet. The test is evaluated on ranges, which are halved until they
 * decide it, so the time follows the number of runs and not that of the points. */
#include "einsum/lower/graph/graph.h"

enum { MOST_STEPS = 1 << 26, QUICK_STEPS = 1 << 14, MOST_RUNS = 1 << 20 };

/* Both ends belong to it. */
typedef struct ValueRange {
    int64_t least, most;
} ValueRange;

typedef struct Listing {
    Lowering *l;
    Term *test, *hull; /* hull has only free variables, and holds wherever the result does. */
    Point free, bound;
    ValueRange ranges[MAX_VARIABLES];
    int64_t witness[MAX_VARIABLES]; /* Where the last search succeeded. */
    int64_t steps;                  /* That are left. */
    int64_t *lengths;
    int nruns;
    Basis basis;
    bool unknown; /* A mask has no runs, so that the counter leaves out what the test decides. */
    bool narrows; /* The result is false somewhere in the hull. */
} Listing;

static ValueRange range_of(Listing *s, const Term *term);

/* Of a mask, or of a list whose values are known. */
static ValueRange range_of_read(Listing *s, const Term *read)
{
    const Values *values = read->tensor->values;
    ValueRange place = {0, 0}, any = {0, 1};
    s->unknown |= !values || !values->data;
    if (!values || !values->data)
        return place;
    s->basis = MAX(s->basis, values->basis);
    if (!values->runs)
        any = (ValueRange){read->least, read->most};
    for (int i = 0; i < read->nargs; i++) {
        ValueRange at = range_of(s, read->args[i]);
        int64_t extent = read->tensor->axes[i]->hi->integer;
        if (read->data && (at.least < 0 || at.most >= extent))
            return any;
        place = (ValueRange){place.least * extent + at.least, place.most * extent + at.most};
    }
    if (!values->runs)
        return place.least == place.most
                   ? (ValueRange){values->data[place.least], values->data[place.least]}
                   : any;
    int64_t first = mask_run_at(s->l, read->tensor, place.least);
    bool uniform =
        place.least == place.most || first == mask_run_at(s->l, read->tensor, place.most);
    return uniform ? (ValueRange){first % 2, first % 2} : any;
}

static bool is_small(ValueRange x)
{
    return x.least >= INT32_MIN && x.most <= INT32_MAX;
}

/* For a function that is monotonic in each operand. */
static ValueRange range_at_corners(int64_t (*apply)(int64_t, int64_t), ValueRange x, ValueRange y)
{
    int64_t a = apply(x.least, y.least), b = apply(x.least, y.most);
    int64_t c = apply(x.most, y.least), d = apply(x.most, y.most);
    return (ValueRange){MIN(MIN(a, b), MIN(c, d)), MAX(MAX(a, b), MAX(c, d))};
}

static ValueRange range_of_call(Listing *s, const Term *call)
{
    ValueRange x = range_of(s, call->args[0]);
    if ((call->op == FN_AND && !x.most) || (call->op == FN_OR && x.least))
        return x;
    ValueRange y = call->nargs > 1 ? range_of(s, call->args[1]) : x;
    int64_t (*apply)(int64_t, int64_t) = functions[call->op].integer;
    bool single = x.least == x.most && y.least == y.most;
    switch (call->op) {
    case FN_NOT:
        return (ValueRange){!x.most, !x.least};
    case FN_ABS:
        x.least = MAX(x.least, -INT64_MAX);
        return (ValueRange){MAX(0, MAX(x.least, -x.most)), MAX(-x.least, x.most)};
    case FN_ADD:
    case FN_SUB:
    case FN_MUL:
        if (is_small(x) && is_small(y))
            return range_at_corners(apply, x, y);
        break;
    case FN_LT:
    case FN_LE:
    case FN_GT:
    case FN_GE:
        return range_at_corners(apply, x, y);
    case FN_EQ:
    case FN_NE:
        single |= x.most < y.least || y.most < x.least;
        break;
    case FN_MOD:
        single = floor_div(x.least, y.least) == floor_div(x.most, y.least);
        break;
    case FN_AND:
    case FN_OR:
    case FN_MIN:
    case FN_MAX:
    case FN_FLOOR_DIV:
        single = true;
        break;
    default:
        break;
    }
    if (single) /* Or monotonic in these ranges. */
        return (ValueRange){apply(x.least, y.least), apply(x.most, y.most)};
    return call->type == FMT_BOOL ? (ValueRange){0, 1} : (ValueRange){call->least, call->most};
}

/* Holds every value that the term takes, and is exact where each variable has one value. */
static ValueRange range_of(Listing *s, const Term *term)
{
    ValueRange all = {term->integer, term->integer};
    s->steps--;
    switch (term->kind) {
    case TERM_VARIABLE:
        return s->ranges[term->op];
    case TERM_LINEAR:
        for (int i = 0; i < term->nargs; i++) {
            ValueRange x = range_of(s, term->args[i]);
            int64_t a = term->factors[i] * x.least, b = term->factors[i] * x.most;
            all = (ValueRange){all.least + MIN(a, b), all.most + MAX(a, b)};
        }
        return all;
    case TERM_READ:
        return range_of_read(s, term);
    case TERM_CAST: /* Of a subscript from a list, which fits. */
        return range_of(s, term->args[0]);
    case TERM_CALL:
        return range_of_call(s, term);
    case TERM_SELECT: {
        ValueRange test = range_of(s, term->args[0]);
        ValueRange x = range_of(s, term->args[test.most ? 1 : 2]);
        ValueRange y = test.least == test.most ? x : range_of(s, term->args[2]);
        return (ValueRange){MIN(x.least, y.least), MAX(x.most, y.most)};
    }
    default:
        return all;
    }
}

static bool is_spent(const Listing *s)
{
    return s->steps < 0 || s->nruns > MOST_RUNS || s->unknown;
}

/* The range of the first variable that has several values, or NULL. */
static ValueRange *first_wide(Listing *s, const Point *variables)
{
    for (int i = 0; i < variables->rank; i++) {
        ValueRange *range = &s->ranges[variables->at[i]->op];
        if (range->least < range->most)
            return range;
    }
    return NULL;
}

static ValueRange half_of(ValueRange range, bool upper)
{
    int64_t middle = range.least + (range.most - range.least) / 2;
    return upper ? (ValueRange){middle + 1, range.most} : (ValueRange){range.least, middle};
}

/* True if the test is found to hold within the ranges of the variables. The others have one value.
 */
static bool search(Listing *s, const Term *test, const Point *variables)
{
    ValueRange truth = range_of(s, test), *range = first_wide(s, variables);
    for (int i = 0; truth.least && i < variables->rank; i++)
        s->witness[variables->at[i]->op] = s->ranges[variables->at[i]->op].most;
    if (truth.least == truth.most || !range || is_spent(s))
        return truth.least;
    ValueRange whole = *range;
    bool found = false;
    for (int upper = 1; upper >= 0 && !found; upper--) {
        *range = half_of(whole, upper);
        found = search(s, test, variables);
    }
    *range = whole;
    return found;
}

static void open_ranges(Listing *s, const Point *variables)
{
    for (int i = 0; i < variables->rank; i++)
        s->ranges[variables->at[i]->op] = (ValueRange){0, variables->at[i]->most};
}

static bool holds_at_witness(Listing *s)
{
    for (int i = 0; i < s->bound.rank; i++) {
        int number = s->bound.at[i]->op;
        s->ranges[number] = (ValueRange){s->witness[number], s->witness[number]};
    }
    bool holds = range_of(s, s->test).least;
    open_ranges(s, &s->bound);
    return holds;
}

/* For all points in the ranges of the free variables. */
static void append(Listing *s, bool truth)
{
    int64_t count = 1;
    for (int i = 0; i < s->free.rank; i++)
        count *= s->ranges[s->free.at[i]->op].most - s->ranges[s->free.at[i]->op].least + 1;
    while (!s->nruns || truth == s->nruns % 2)
        ARENA_PUSH(s->l->scratch, s->lengths, s->nruns, 0);
    s->lengths[s->nruns - 1] += count;
    s->narrows = s->narrows || (!truth && search(s, s->hull, &s->free));
}

/* Halving the first variable that can be halved keeps the parts in row-major order. */
static void list(Listing *s)
{
    ValueRange *range = first_wide(s, &s->free);
    if (holds_at_witness(s)) {
        append(s, true);
    } else if (is_spent(s) || !range_of(s, s->hull).most || !range_of(s, s->test).most) {
        append(s, false);
    } else if (!range) {
        append(s, search(s, s->test, &s->bound));
    } else {
        ValueRange whole = *range;
        for (int upper = 0; upper < 2; upper++) {
            *range = half_of(whole, upper);
            list(s);
        }
        *range = whole;
    }
}

static Values listed_runs(const Listing *s)
{
    return (Values){arena_copy(s->l->builder.arena, s->lengths, (size_t)s->nruns, sizeof(int64_t)),
                    s->nruns, is_spent(s) ? BASIS_LEAST : s->basis, true};
}

/* The free variables of both are numbered from 0. Points that the steps do not reach count as
 * false, which spares them all work. */
static Term *define_exists(Lowering *l, Term *any, Term *hull, const Point *formals)
{
    Listing s = {l, any->args[1], hull, *formals, .steps = MOST_STEPS};
    for (int i = 2; i < any->nargs; i++)
        s.bound.at[s.bound.rank++] = any->args[i];
    open_ranges(&s, &s.free);
    list(&s);
    if (s.unknown || (!s.narrows && !is_spent(&s)))
        return hull;
    if (s.nruns == 1 && !is_spent(&s) && s.basis == BASIS_EXACT)
        return term_bool(l->terms, false);
    return define_mask(l, "somewhere", formals, s.bound.rank ? any : s.test, listed_runs(&s));
}

Term *searched_region(Lowering *l, Term *region)
{
    Listing s = {l, term_not(l->terms, region), term_bool(l->terms, true),
                 term_axes(region).variables, .steps = MOST_STEPS};
    open_ranges(&s, &s.free);
    list(&s);
    if (s.unknown || (!s.narrows && !is_spent(&s)))
        return term_bool(l->terms, false);
    return term_not(l->terms, define_mask(l, "outside", &s.free, s.test, listed_runs(&s)));
}

bool test_never_holds(Lowering *l, Term *test)
{
    if (test->kind == TERM_CONSTANT || __builtin_popcountll(test->variables) > MAX_RANK)
        return term_is(test, false);
    Listing s = {l, test, .free = term_axes(test).variables, .steps = QUICK_STEPS};
    open_ranges(&s, &s.free);
    return !search(&s, test, &s.free) && !is_spent(&s) && s.basis == BASIS_EXACT;
}

Term *mask_exists(void *lowering, Term *any, Term *hull)
{
    Lowering *l = lowering;
    Terms *t = l->terms;
    if (l->builder.loop || __builtin_popcountll(any->variables | any->bound) > MAX_RANK)
        return hull;
    Term *terms[] = {any, hull}, *images[MAX_VARIABLES] = {0};
    Axes axes = term_axes(any);
    axes.by_periods = true;
    terms_split(t, terms, COUNT_OF(terms), &axes);

    /* Numbering the variables anew makes equal questions the same term. */
    Point formals = {0}, origins = {0};
    for (int i = 0; i < axes.variables.rank; i++) {
        const Term *variable = axes.variables.at[i];
        if (!((terms[0]->variables | terms[1]->variables) & variable->variables))
            continue;
        images[variable->op] = term_variable(t, formals.rank, variable->integer);
        formals.at[formals.rank++] = images[variable->op];
        origins.at[origins.rank++] = axes.origins.at[i];
    }
    for (int i = 2; i < terms[0]->nargs; i++)
        images[terms[0]->args[i]->op] = term_variable(t, MAX_RANK + i, terms[0]->args[i]->integer);
    any = term_substitute(t, terms[0], images);
    void **known = table_slot(l->scratch, &l->projections, arena_printf(l->scratch, "%d", any->id));
    if (!*known)
        *known = define_exists(l, any, term_substitute(t, terms[1], images), &formals);
    return term_at(t, *known, &origins);
}

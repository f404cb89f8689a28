/* Finds the cheapest order for a summed product, by dynamic programming over subsets of its
 * factors. A step multiplies two partial results and sums away the indices that no other factor
 * needs. It is a contraction if it sums and its operands have different index sets. */
#include "einsum/work/work.h"

typedef struct PartialProduct {
    Key key;
    FormatId format;
    Formula formula; /* Of a single factor, or of the best order. */
    unsigned left;   /* The subset that its last step took as one operand; 0 for a single factor. */
    bool sums, contracts;
    mpz_ptr flops, total, contraction; /* Of the last step; of all steps; of those that contract. */
} PartialProduct;

typedef struct OrderSearch {
    Meter *meter;
    Region *region;
    PartialProduct *partials; /* By subset. */
    unsigned all;
    uint32_t summed;
    FormatId type;
} OrderSearch;

static uint32_t slots_of(const OrderSearch *s, unsigned subset)
{
    uint32_t mask = 0;
    for (; subset; subset &= subset - 1)
        mask |= s->partials[subset & -subset].key.mask;
    return mask;
}

static FormatId format_of_step(const OrderSearch *s, const PartialProduct *a,
                               const PartialProduct *b, bool sums)
{
    if (sums)
        return s->type;
    if (a->format == ANY_FORMAT || key_coarser(&a->key, &b->key))
        return b->format;
    return b->format == ANY_FORMAT || key_coarser(&b->key, &a->key) ? a->format : s->type;
}

/* Counts the multiplications of a step, equal ones once. */
static void measure_step(const OrderSearch *s, const PartialProduct *a, const PartialProduct *b,
                         bool contracts, bool shares, mpz_ptr count)
{
    Meter *meter = s->meter;
    ProductTerms terms;
    Key key = a->key;
    key_join(&key, &b->key);
    meter->measure(meter, s->region, &key, count);
    if (contracts &&
        product_terms(meter->dependence, a->formula, b->formula, &key, s->summed, &terms) &&
        (shares || terms.doubtful || terms.nswapped))
        meter->measure_terms(meter, s->region, &terms, shares, count);
}

/* Works out the step into trial, whose numbers are already allocated. */
static void try_step(const OrderSearch *s, unsigned subset, unsigned left, PartialProduct *trial)
{
    const PartialProduct *a = &s->partials[left], *b = &s->partials[subset ^ left];
    uint32_t finished = s->summed & ~slots_of(s, s->all ^ subset);
    trial->key = a->key;
    key_join(&trial->key, &b->key);
    trial->left = left;
    trial->sums = (trial->key.mask & finished) != 0;
    trial->contracts = trial->sums && a->key.mask != b->key.mask;
    trial->format = format_of_step(s, a, b, trial->sums);
    trial->key.mask &= ~finished;
    if (s->all == 3)
        return; /* Two factors have one order. */
    measure_step(s, a, b, trial->contracts, false, trial->flops);
    mpz_mul_2exp(trial->flops, trial->flops, trial->sums);
    mpz_set(trial->total, trial->flops);
    mpz_mul_ui(trial->contraction, trial->flops, trial->contracts);
    for (const PartialProduct *part = a; part; part = part == a ? b : NULL) {
        if (part->left) {
            mpz_add(trial->total, trial->total, part->total);
            mpz_add(trial->contraction, trial->contraction, part->contraction);
        }
    }
}

static bool cheaper(const PartialProduct *a, const PartialProduct *b)
{
    int order = mpz_cmp(a->total, b->total);
    return order ? order < 0 : mpz_cmp(a->contraction, b->contraction) < 0;
}

static void order_subset(const OrderSearch *s, unsigned subset, PartialProduct *trial)
{
    PartialProduct *best = &s->partials[subset];
    unsigned first = subset & -subset;
    for (unsigned left = (subset - 1) & subset; left; left = (left - 1) & subset) {
        if (!(left & first))
            continue;
        if (!trial->flops)
            *trial = (PartialProduct){.flops = arena_mpz(s->meter->arena),
                                      .total = arena_mpz(s->meter->arena),
                                      .contraction = arena_mpz(s->meter->arena)};
        try_step(s, subset, left, trial);
        if (!best->left || cheaper(trial, best)) {
            PartialProduct beaten = *best;
            *best = *trial;
            *trial = beaten;
        }
    }
    if (subset != s->all)
        best->formula =
            formula_product(s->meter->dependence, s->partials[best->left].formula,
                            s->partials[subset ^ best->left].formula, (uint64_t)s->meter->stmt->id);
}

static void charge_steps(const OrderSearch *s, unsigned subset)
{
    const PartialProduct *partial = &s->partials[subset];
    if (!partial->left)
        return;
    Work *work = s->meter->work;
    const PartialProduct *a = &s->partials[partial->left],
                         *b = &s->partials[subset ^ partial->left];
    measure_step(s, a, b, partial->contracts, true, partial->flops);
    mpz_mul_2exp(partial->flops, partial->flops, partial->sums);
    FormatId format = dependence_needed_format(s->meter->dependence, s->meter->stmt,
                                               format_wider(a->format, b->format));
    if (format == ANY_FORMAT) /* Real ones come from a table of constants, such as FP4's. */
        format = formats[s->type].integer ? FMT_BOOL : FMT_E2M1;
    if (partial->contracts)
        work_add_contraction(s->meter->arena, work, format, partial->flops);
    else
        mpz_add(work->vector, work->vector, partial->flops);
    charge_steps(s, partial->left);
    charge_steps(s, subset ^ partial->left);
}

void meter_product(Meter *meter, Region *region, const Expr *const *factors, int nfactors,
                   uint32_t summed)
{
    OrderSearch s = {meter,
                     region,
                     ARENA_ARRAY(meter->arena, PartialProduct, 1U << nfactors),
                     (1U << nfactors) - 1,
                     summed,
                     FMT_I64};
    for (int i = 0; i < nfactors; i++) {
        PartialProduct *single = &s.partials[1U << i];
        single->formula = formula_of(meter->dependence, meter->stmt, factors[i], summed);
        dependence_key(meter->dependence, meter->stmt,
                       factor_without_mask(meter->dependence, meter->stmt, factors[i]),
                       &single->key);
        single->format = dependence_format(meter->dependence, meter->stmt, factors[i]);
        s.type = type_common(s.type, factors[i]->type);
    }
    PartialProduct trial = {0};
    for (unsigned subset = 3; subset <= s.all; subset++)
        if (subset & (subset - 1))
            order_subset(&s, subset, &trial);
    charge_steps(&s, s.all);
}

/* Counts the terms of summed products that differ from each other, and from those of the later
 * statements, which are counted first (einsum/work/repeats.h). */
#include "einsum/support/integer.h"
#include "solar/count/counter.h"

/* The terms of one product. Their set is made only once another product may share some. */
typedef struct CountedTerms {
    struct CountedTerms *earlier;
    Set points;
    int count;
    Place *places;
    Interval *ranges; /* Of each place. */
    Interval *hull;   /* The same for this product and all earlier ones together. */
} CountedTerms;

static Access access_of_places(const Place *places, int count)
{
    Access access;
    for (access.rank = 0; access.rank < count; access.rank++) {
        const Place *place = &places[access.rank];
        access.axes[access.rank] = (Subscript){place->expr, place->slot, place->grain};
    }
    return access;
}

static Interval joined(Interval a, Interval b)
{
    return (Interval){MIN(a.lo, b.lo), MAX(a.hi, b.hi)};
}

static bool may_meet(const Interval *a, const Interval *b, int count)
{
    for (int i = 0; i < count; i++)
        if (a[i].hi <= b[i].lo || b[i].hi <= a[i].lo)
            return false;
    return true;
}

static CountedTerms *describe(Counter *c, Set points, const ProductTerms *terms,
                              CountedTerms *earlier)
{
    Arena *arena = c->z.lasting;
    int count = terms->count, n = terms->nswapped;
    CountedTerms *own = ARENA_NEW(arena, CountedTerms);
    *own = (CountedTerms){earlier,
                          set_copy(arena, points),
                          count,
                          arena_copy(arena, terms->places, (size_t)count, sizeof(Place)),
                          ARENA_ARRAY(arena, Interval, count),
                          ARENA_ARRAY(arena, Interval, count)};
    for (int i = 0; i < count; i++) {
        const Place *place = &terms->places[i];
        own->ranges[i] = place->expr ? sizes_interval(c->sizes, place->expr)
                                     : (Interval){-LARGEST_SIZE, LARGEST_SIZE};
    }
    for (int i = 0; i < n; i++)
        own->ranges[i] = own->ranges[n + i] = joined(own->ranges[i], own->ranges[n + i]);
    for (int i = 0; i < count; i++)
        own->hull[i] = earlier ? joined(own->ranges[i], earlier->hull[i]) : own->ranges[i];
    return own;
}

static Set terms_of(Counter *c, const CountedTerms *product, int nswapped)
{
    Access access = access_of_places(product->places, product->count);
    Set terms = points_image(c, product->points, &access);
    if (!nswapped)
        return terms;
    for (int i = 0; i < 2 * nswapped; i++)
        access.axes[i].expr = product->places[(i + nswapped) % (2 * nswapped)].expr;
    return set_union(&c->z, terms, points_image(c, product->points, &access));
}

/* The terms whose two operands are the same, each without its second. */
static Set squares_among(Counter *c, Set terms, int count, int nswapped)
{
    Access single = access_of_slots(count - nswapped), doubled = access_of_slots(count);
    for (int i = nswapped; i < count; i++) {
        doubled.axes[i].slot = i - nswapped;
        if (i < single.rank)
            single.axes[i].slot = i + nswapped;
    }
    return points_preimage(c, points_image(c, terms, &single), &doubled, terms);
}

static bool may_be_symmetric(const Counter *c, const ProductTerms *terms)
{
    for (int i = 0; i < terms->nswapped; i++) {
        Interval own = sizes_interval(c->sizes, terms->places[i].expr);
        Interval other = sizes_interval(c->sizes, terms->places[terms->nswapped + i].expr);
        if (!may_meet(&own, &other, 1))
            return false;
    }
    return terms->nswapped > 0;
}

/* The slots that some arguments use, if they tell apart all their values in the box; else none. */
static uint32_t slots_told_apart(Counter *c, Set box, const Place *places, int count,
                                 const Key *key, bool with_selects)
{
    Key used = {0};
    Access arguments = {0}, slots = {0};
    for (int i = 0; i < count; i++)
        if (with_selects || places[i].expr->kind != EXPR_SELECT) {
            dependence_key(c->dependence, NULL, places[i].expr, &used);
            arguments.axes[arguments.rank++] = (Subscript){.expr = places[i].expr};
        }
    if (used.mask & ~key->mask)
        return 0;
    FOR_VARS (slot, used.mask)
        slots.axes[slots.rank++] = (Subscript){NULL, (int)slot, key->grain[slot]};
    mpz_ptr distinct = arena_mpz(c->z.arena), all = arena_mpz(c->z.arena);
    set_count(&c->z, points_image(c, box, &arguments), distinct);
    return set_count(&c->z, points_image(c, box, &slots), all) == BASIS_EXACT &&
                   mpz_cmp(distinct, all) == 0
               ? used.mask
               : 0;
}

/* A reshape repeats nothing. That is far quicker seen an operand at a time, without masks, and
 * first without the arguments that are selects. */
static bool is_one_to_one(Counter *c, Set points, const ProductTerms *terms)
{
    if (!terms->doubtful)
        return true;
    Interval ranges[MAX_AXES];
    int rank = points.cells[0]->rank, end = terms->nfirst;
    for (int i = 0; i < rank; i++)
        ranges[i] = set_range(points, i);
    while (end < terms->count && terms->places[end].expr)
        end++;
    Set box = set_box(&c->z, ranges, rank);
    uint32_t left = terms->doubtful;
    for (int turn = 0; left && turn < 4; turn++) {
        int begin = turn % 2 ? terms->nfirst : 0, count = (turn % 2 ? end : terms->nfirst) - begin;
        left &= ~slots_told_apart(c, box, terms->places + begin, count, terms->key, turn >= 2);
    }
    return !left;
}

Basis count_new_terms(Counter *c, Set points, const ProductTerms *terms, bool shares, mpz_ptr count)
{
    Arena *arena = c->z.lasting;
    void **latest = shares
                        ? table_slot_bytes(arena, &c->products,
                                           arena_copy(arena, &terms->hash, 1, sizeof terms->hash),
                                           sizeof terms->hash)
                        : &(void *){NULL};
    CountedTerms *own = *latest = describe(c, points, terms, *latest);
    const CountedTerms *other = own->earlier;
    Set fresh = {0};
    bool started = false;
    for (; other && may_meet(own->ranges, other->hull, own->count); other = other->earlier) {
        if (!may_meet(own->ranges, other->ranges, own->count))
            continue;
        fresh = set_subtract(&c->z, started ? fresh : terms_of(c, own, terms->nswapped),
                             terms_of(c, other, terms->nswapped));
        started = true;
        if (!fresh.count)
            break;
    }
    if (!started && !may_be_symmetric(c, terms) && is_one_to_one(c, points, terms))
        return BASIS_EXACT;
    fresh = started ? fresh : terms_of(c, own, terms->nswapped);
    mpz_ptr distinct = arena_mpz(c->z.arena), squares = arena_mpz(c->z.arena);
    Basis basis = set_count(&c->z, fresh, distinct);
    if (terms->nswapped) {
        Set diagonal = squares_among(c, fresh, terms->count, terms->nswapped);
        basis = basis_weaker(basis, set_count(&c->z, diagonal, squares));
        mpz_add(distinct, distinct, squares);
        mpz_fdiv_q_2exp(distinct, distinct, 1);
    }
    if (mpz_cmp(distinct, count) < 0)
        mpz_set(count, distinct);
    return basis;
}

/* The meter of einsum/work over sets of points. */
#include "solar/count/counter.h"

enum { REMEMBERED = 4 };

/* Most operations of a statement have the same key, so a region remembers its last measures. */
typedef struct SetRegion {
    Set points;
    bool measured_whole; /* Some operation changes with every index. */
    int nmeasures;
    struct {
        uint32_t mask;
        mpz_ptr count;
    } measures[REMEMBERED];
} SetRegion;

typedef struct SetMeter {
    Meter meter;
    Counter *c;
    Basis basis;
    ReadVisitor visit;
    void *context;
    bool masked, repeats;
    SetRegion *deepest;
} SetMeter;

void visit_index_reads(Counter *c, Set points, const Expr *expr, ReadVisitor visit, void *context)
{
    if (!visit || !(expr->uses & USES_DATA))
        return;
    if (expr_splits(expr)) {
        Set sides[2];
        visit_index_reads(c, points, expr->args[0], visit, context);
        points_partition(c, points, expr->args[0], &sides[0], &sides[1]);
        for (int i = 0; i < 2; i++)
            visit_index_reads(c, sides[i], expr->args[i + 1], visit, context);
        return;
    }
    for (int i = 0; i < expr->nargs; i++)
        visit_index_reads(c, points, expr->args[i], visit, context);
    if (expr->kind == EXPR_READ)
        visit(c, points, expr, context);
}

Set visit_domain_reads(Counter *c, Set outer, const Domain *domain, ReadVisitor visit,
                       void *context)
{
    Set points = outer;
    for (int i = 0; i < domain->nindices; i++) {
        visit_index_reads(c, points, domain->indices[i]->lo, visit, context);
        visit_index_reads(c, points, domain->indices[i]->hi, visit, context);
        points = points_extend(c, points, domain->indices[i]);
    }
    for (int i = 0; i < domain->nguards; i++) {
        visit_index_reads(c, points, domain->guards[i], visit, context);
        points_partition(c, points, domain->guards[i], &points, NULL);
    }
    return points;
}

static SetRegion *region_new(SetMeter *self, Set points)
{
    SetRegion *region = ARENA_NEW(self->c->z.arena, SetRegion);
    region->points = points;
    self->masked |= points.count != 1 || !cell_is_box(points.cells[0]);
    self->basis = basis_weaker(self->basis, points.basis);
    return region;
}

static Region *enter(Meter *meter, Region *region, const Expr *reduce)
{
    SetMeter *self = (SetMeter *)meter;
    return self->deepest =
               region_new(self, visit_domain_reads(self->c, ((SetRegion *)region)->points,
                                                   reduce->domain, self->visit, self->context));
}

static Region *split(Meter *meter, Region *region, const Expr *select, bool side)
{
    SetMeter *self = (SetMeter *)meter;
    Set points;
    points_partition(self->c, ((SetRegion *)region)->points, select->args[0], side ? &points : NULL,
                     side ? NULL : &points);
    return region_new(self, points);
}

/* The key's axes, with those that follow from them, which change no count but may spare a walk. */
static Access access_of_key(Counter *c, Set points, const Key *key)
{
    uint32_t whole = 0;
    FOR_VARS (slot, key->mask)
        whole |= key->grain[slot] == 1 ? UINT32_C(1) << slot : 0;
    uint32_t determined = set_determined_axes(&c->z, points, whole);
    Access access;
    access.rank = 0;
    FOR_VARS (slot, key->mask | determined)
        access.axes[access.rank++] =
            (Subscript){NULL, (int)slot, determined >> slot & 1 ? 1 : key->grain[slot]};
    return access;
}

static void measure(Meter *meter, Region *own, const Key *key, mpz_ptr points)
{
    SetRegion *region = own;
    SetMeter *self = (SetMeter *)meter;
    bool plain = true;
    FOR_VARS (slot, key->mask)
        plain &= key->grain[slot] == 1;
    if (region->points.count && plain &&
        __builtin_popcount(key->mask) == region->points.cells[0]->rank)
        region->measured_whole = true;
    for (int i = 0; plain && i < region->nmeasures; i++) {
        if (region->measures[i].mask == key->mask) {
            mpz_set(points, region->measures[i].count);
            return;
        }
    }
    Access access = access_of_key(self->c, region->points, key);
    Set keys = points_image(self->c, region->points, &access);
    self->basis = basis_weaker(self->basis, set_count(&self->c->z, keys, points));
    if (plain && region->nmeasures < REMEMBERED) {
        region->measures[region->nmeasures].mask = key->mask;
        mpz_set(region->measures[region->nmeasures++].count = arena_mpz(self->c->z.arena), points);
    }
}

static void measure_terms(Meter *meter, Region *region, const ProductTerms *terms, bool shares,
                          mpz_ptr count)
{
    SetMeter *self = (SetMeter *)meter;
    if (!mpz_sgn(count))
        return;
    mpz_ptr all = arena_mpz(self->c->z.arena);
    mpz_set(all, count);
    Basis basis = count_new_terms(self->c, ((SetRegion *)region)->points, terms, shares, count);
    self->basis = basis_weaker(self->basis, basis);
    self->repeats |= shares && mpz_cmp(count, all) < 0;
}

static void report_read(Meter *meter, Region *region, const Expr *expr)
{
    SetMeter *self = (SetMeter *)meter;
    visit_index_reads(self->c, ((SetRegion *)region)->points, expr, self->visit, self->context);
}

static const char *explain(const SetMeter *self, const SetRegion *own)
{
    const Stmt *stmt = self->meter.stmt;
    Index *indices[MAX_INDICES];
    Interval box[MAX_INDICES];
    int nouter = stmt_outer_indices(stmt, indices), rank = nouter + stmt->domain.nindices;
    for (int i = 0; i < rank; i++)
        box[i] = self->c->sizes
                     ->indices[(i < nouter ? indices[i] : stmt->domain.indices[i - nouter])->id];
    if (!own->points.count)
        return "never needed";
    if (self->repeats)
        return "equal products count once";
    if (self->masked)
        return "masked";
    if (!set_holds_box(own->points, box, rank))
        return "partly needed";
    const SetRegion *deepest = self->deepest ? self->deepest : own;
    return mpz_sgn(self->meter.work->contraction) && !deepest->measured_whole
               ? "repeated along an axis, or reordered"
               : NULL;
}

void visit_stmt_reads(Counter *c, const Stmt *stmt, Set points, OpCost *op, ReadVisitor visit,
                      void *context)
{
    SetMeter self = {{c->arena, c->dependence, stmt, op ? &op->work : NULL, false, enter, split,
                      measure, measure_terms, report_read},
                     c,
                     BASIS_EXACT,
                     .visit = visit,
                     .context = context};
    for (int i = 0; i < stmt->target->rank; i++)
        visit_index_reads(c, points, stmt->subscripts[i], visit, context);
    SetRegion *own = region_new(&self, points);
    meter_assignment(&self.meter, own);
    if (!op)
        return;
    op->basis = basis_weaker(op->basis, self.meter.unproved ? BASIS_LEAST : self.basis);
    op->why = explain(&self, own);
    c->unproved_order |= self.meter.unproved;
}

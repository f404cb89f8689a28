/* The rules that need sizes: accesses stay inside their tensors, and '=' hits no element twice.
 * Most accesses are cleared by intervals alone; sets are built only for a statement that has
 * others. */
#include <inttypes.h>

#include "solar/count/counter.h"

const char *name_an_element(Counter *c, const Tensor *tensor, Set elements)
{
    const TensorState *state = &c->tensors[tensor->id];
    Text text = {0};
    text_puts(&text, tensor->name);
    for (int axis = 0; axis < state->rank; axis++) {
        elements = set_first_along(&c->z, elements, axis);
        if (axis >= state->nouter)
            text_printf(&text, "%s%" PRId64, axis == state->nouter ? "[" : ", ",
                        set_range(elements, axis).lo);
    }
    text_puts(&text, tensor->rank ? "]" : "");
    return text_finish(&text, c->z.lasting);
}

static bool stays_on_axis(const Counter *c, const Expr *subscript, const Index *axis)
{
    if (axis->lo->uses || axis->hi->uses)
        return subscript->kind == EXPR_INDEX && expr_equal(subscript->index->lo, axis->lo) &&
               expr_equal(subscript->index->hi, axis->hi);
    Interval range = sizes_interval(c->sizes, subscript), allowed = c->sizes->indices[axis->id];
    return range.lo >= allowed.lo && range.hi <= allowed.hi;
}

static bool surely_inside(const Counter *c, const Tensor *tensor, Expr *const *subscripts)
{
    bool inside = !tensor->definition || !tensor->definition->domain.nguards;
    for (int i = 0; inside && i < tensor->rank; i++)
        inside = stays_on_axis(c, subscripts[i], tensor->axes[i]);
    return inside;
}

static Set defined_elements(Counter *c, const Tensor *tensor)
{
    bool shaped = tensor->definition && tensor->definition->target;
    return shaped ? stmt_points(c, tensor->definition) : tensor_box(c, tensor);
}

static void check_inside(Counter *c, Set points, const Tensor *tensor, Expr *const *subscripts,
                         Span span)
{
    if (!points.count || surely_inside(c, tensor, subscripts))
        return;
    Access access = access_of(c, tensor, subscripts);
    Set defined = defined_elements(c, tensor);
    Set outside = set_subtract(&c->z, points, points_preimage(c, points, &access, defined));
    if (!set_has_points(&c->z, outside))
        return;
    for (int slot = 0; slot < outside.cells[0]->rank; slot++) {
        Set first = set_first_along(&c->z, outside, slot);
        outside = first.count ? first : outside;
    }
    diag_error(c->diag, span, "%s lies outside the tensor",
               name_an_element(c, tensor, points_image(c, outside, &access)));
    diag_note(c->diag, tensor->span, "declared here");
}

static void check_read(Counter *c, Set points, const Expr *read, void *errors_before)
{
    if (c->diag->errors == *(const int *)errors_before)
        check_inside(c, points, read->tensor, read->args, read->span);
}

typedef struct StmtChecks {
    const Counter *c;
    bool found;
    const Expr *empty_extreme;
} StmtChecks;

static bool find_checks(const Expr *expr, void *context)
{
    StmtChecks *checks = context;
    if (expr->kind == EXPR_READ)
        checks->found |= !surely_inside(checks->c, expr->tensor, expr->args);
    if (expr->kind == EXPR_REDUCE &&
        (expr->reduction == RED_ARGMAX || expr->reduction == RED_ARGMIN)) {
        Interval range = checks->c->sizes->indices[expr->domain->indices[0]->id];
        checks->empty_extreme = range.lo == range.hi ? expr : checks->empty_extreme;
    }
    return expr->uses != 0;
}

/* Marks the slots that a subscript gives away: an index, shifted or not, or distinct values. */
static uint32_t injective_slots(const Counter *c, const Expr *expr)
{
    if (expr->kind == EXPR_INDEX)
        return 1U << c->dependence->slots[expr->index->id];
    if (expr->kind == EXPR_CALL && (expr->function == FN_ADD || expr->function == FN_SUB))
        return !expr->args[1]->uses   ? injective_slots(c, expr->args[0])
               : !expr->args[0]->uses ? injective_slots(c, expr->args[1])
                                      : 0;
    uint32_t slots = 0;
    if (expr->kind == EXPR_READ && expr->tensor->distinct == DISTINCT_ALL &&
        expr->tensor->role == ROLE_INPUT)
        for (int i = 0; i < expr->nargs; i++)
            slots |= injective_slots(c, expr->args[i]);
    return slots;
}

/* A traced scatter may repeat an index: PyTorch lets any of the writes win. */
static bool find_recorded(const Expr *expr, void *found)
{
    *(bool *)found |= expr->kind == EXPR_READ && expr->tensor->values;
    return true;
}

static void check_once(Counter *c, const Stmt *stmt)
{
    Access access = access_of(c, stmt->target, stmt->subscripts);
    uint32_t open = 0, determined = 0;
    for (int i = 0; i < access.rank; i++) {
        const Expr *expr = access.axes[i].expr, *whole = access_split_operand(&access, i);
        determined |= expr ? injective_slots(c, whole ? whole : expr) : 1U << access.axes[i].slot;
    }
    for (const Stmt *s = stmt; s; s = s->parent) {
        for (int i = 0; i < s->domain.nindices; i++) {
            int slot = c->dependence->slots[s->domain.indices[i]->id];
            if (s->kind != STMT_SCAN)
                open |= 1U << slot;
            else if (!(determined >> slot & 1) && access.rank < MAX_AXES)
                access.axes[access.rank++] = (Subscript){.slot = slot};
        }
    }
    bool recorded = false;
    for (int i = 0; i < stmt->target->rank; i++)
        expr_walk(stmt->subscripts[i], find_recorded, &recorded);
    if (recorded || !(open & ~determined))
        return;
    Set points = stmt_points(c, stmt);
    mpz_ptr writes = arena_mpz(c->z.arena), elements = arena_mpz(c->z.arena);
    set_count(&c->z, points, writes);
    if (set_count(&c->z, points_image(c, points, &access), elements) != BASIS_LEAST &&
        mpz_cmp(elements, writes) < 0) {
        diag_error(c->diag, stmt->span, "'=' writes an element of '%s' more than once",
                   stmt->target->name);
        diag_note(c->diag, NOWHERE,
                  "'+=' may do so; indices that never repeat are declared 'distinct'");
    }
}

static void check_stmt(Counter *c, const Stmt *stmt)
{
    int errors = c->diag->errors;
    const Tensor *assigned = stmt->target && stmt->target->definition != stmt ? stmt->target : NULL;
    StmtChecks checks = {c, .found = assigned && !surely_inside(c, assigned, stmt->subscripts)};
    stmt_walk(stmt, find_checks, &checks);
    if (checks.found || checks.empty_extreme) {
        Set outer = stmt_points(c, stmt->parent);
        Set points = visit_domain_reads(c, outer, &stmt->domain, check_read, &errors);
        if (stmt->target)
            visit_stmt_reads(c, stmt, points, NULL, check_read, &errors);
        if (assigned && c->diag->errors == errors)
            check_inside(c, points, assigned, stmt->subscripts, stmt->span);
        if (checks.empty_extreme == stmt->value && stmt->value && set_has_points(&c->z, points))
            diag_error(c->diag, stmt->value->span, "this %s runs over nothing",
                       reductions[stmt->value->reduction].name);
    }
    if (assigned && stmt->kind == STMT_ASSIGN && c->diag->errors == errors)
        check_once(c, stmt);
}

void check_rules(Counter *c)
{
    const Kernel *kernel = c->sizes->kernel;
    Arena *arena = c->z.arena;
    c->z.arena = arena_new();
    for (int i = 0; i < kernel->nstmts; i++) {
        check_stmt(c, kernel->stmts[i]);
        arena_reset(c->z.arena);
    }
    for (int i = 0; i < kernel->nstmts && !c->diag->errors; i++) {
        if (kernel->stmts[i]->kind == STMT_FOR)
            check_independence(c, kernel->stmts[i]);
        arena_reset(c->z.arena);
    }
    arena_free(c->z.arena);
    c->z.arena = arena;
}

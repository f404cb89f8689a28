/* Accesses through integer tensors whose values nobody supplied, such as a router's picks. Which
 * elements they touch is unknown, but a least number of them can be proved. */
#include "solar/count/counter.h"

static bool subscript_is_known(Counter *c, const Subscript *subscript)
{
    return !subscript->expr || counter_knows(c, subscript->expr);
}

bool access_is_known(Counter *c, const Access *access)
{
    bool known = true;
    for (int i = 0; i < access->rank; i++)
        known &= subscript_is_known(c, &access->axes[i]);
    return known;
}

/* The points are narrowed until the unknown values are constants, or distinct along some indices
 * that then stand in for them; the image of what is left has the same size whatever they are. */
typedef struct Narrowing {
    Counter *c;
    uint32_t fixed; /* Slots. */
    bool values_change;
} Narrowing;

static bool fix_slots(const Expr *expr, void *context)
{
    Narrowing *n = context;
    if (expr->kind == EXPR_INDEX)
        n->fixed |= 1U << n->c->dependence->slots[expr->index->id];
    if (expr->kind == EXPR_READ) {
        const Tensor *tensor = expr->tensor;
        n->fixed |= (1U << n->c->tensors[tensor->id].nouter) - 1;
        n->values_change |= tensor->role != ROLE_LET && n->c->dependence->nwriters[tensor->id] > 0;
    }
    return true;
}

const Expr *access_split_operand(const Access *access, int first)
{
    const Expr *high = access->axes[first].expr;
    const Expr *low = first + 1 < access->rank ? access->axes[first + 1].expr : NULL;
    bool pair = high && low && high->kind == EXPR_CALL && high->function == FN_FLOOR_DIV &&
                low->kind == EXPR_CALL && low->function == FN_MOD &&
                expr_equal(high->args[0], low->args[0]) && expr_equal(high->args[1], low->args[1]);
    return pair ? high->args[0] : NULL;
}

static void add_axis(Access *access, const Expr *expr)
{
    if (access->rank < MAX_AXES)
        access->axes[access->rank++] = (Subscript){.expr = expr};
}

/* Distinct values are as many as the places that they are read from. */
static void add_distinct_axes(Narrowing *n, const Expr *read, Access *proxy)
{
    const Tensor *tensor = read->tensor;
    fix_slots(read, n);
    for (int i = 0; i < read->nargs; i++) {
        bool distinct = tensor->distinct == DISTINCT_ALL || i == read->nargs - 1;
        if (distinct && counter_knows(n->c, read->args[i]))
            add_axis(proxy, read->args[i]);
        else
            expr_walk(read->args[i], fix_slots, n);
    }
}

/* Of known + unknown, the unknown part only shifts the image once it is constant. Any other unknown
 * subscript is left out, and a projection is no larger than the image. */
static void add_known_part(Narrowing *n, const Expr *expr, Access *proxy)
{
    if (expr->kind != EXPR_CALL || expr->function != FN_ADD)
        return;
    for (int i = 0; i < 2; i++) {
        if (counter_knows(n->c, expr->args[i])) {
            add_axis(proxy, expr->args[i]);
            expr_walk(expr->args[!i], fix_slots, n);
        }
    }
}

void access_raise_least(Counter *c, Set points, const Access *access, mpz_ptr *least)
{
    Narrowing n = {.c = c};
    Access proxy = {0}, known = {0};
    for (int i = 0; i < access->rank; i++) {
        const Subscript *subscript = &access->axes[i];
        if (subscript_is_known(c, subscript)) {
            if (proxy.rank < MAX_AXES)
                proxy.axes[proxy.rank++] = *subscript;
            known.axes[known.rank++] = *subscript;
            continue;
        }
        const Expr *whole = access_split_operand(access, i),
                   *expr = whole ? whole : subscript->expr;
        i += whole != NULL;
        if (expr->kind == EXPR_READ && expr->tensor->distinct)
            add_distinct_axes(&n, expr, &proxy);
        else
            add_known_part(&n, expr, &proxy);
    }
    mpz_ptr count = arena_mpz(c->z.lasting);
    for (int attempt = 0; attempt < 2 - n.values_change; attempt++) {
        for (int slot = 0; attempt && slot < MAX_INDICES && points.count; slot++)
            if (n.fixed >> slot & 1)
                points = set_first_along(&c->z, points, slot);
        set_count(&c->z, points_image(c, points, attempt ? &proxy : &known), count);
        if (!*least || mpz_cmp(count, *least) > 0)
            mpz_set(*least = arena_mpz(c->z.lasting), count);
    }
}

Set unknown_preimage(Counter *c, Set points, const Tensor *tensor, const Access *access,
                     Set elements)
{
    Interval box[MAX_INDICES];
    Access known = {0}, axes = {0};
    sizes_box(c->sizes, tensor, box);
    Set spanning = {.basis = elements.basis};
    for (int i = 0; i < access->rank; i++) {
        if (subscript_is_known(c, &access->axes[i])) {
            known.axes[known.rank++] = access->axes[i];
            axes.axes[axes.rank++] = (Subscript){.slot = i};
        }
    }
    for (int i = 0; i < elements.count; i++) {
        const SetCell *cell = elements.cells[i];
        bool spans = true;
        for (int a = 0; a < access->rank; a++) {
            int v = cell->axes[a];
            spans &= subscript_is_known(c, &access->axes[a]) ||
                     (cell->vars[v].lo <= box[a].lo && cell->vars[v].hi >= box[a].hi - 1 &&
                      cell_component(cell, v) == VAR_BIT(v));
        }
        set_append(&c->z, &spanning, spans ? cell : NULL);
        if (!spans)
            spanning.basis = BASIS_LEAST;
    }
    return points_preimage(c, points, &known, points_image(c, spanning, &axes));
}

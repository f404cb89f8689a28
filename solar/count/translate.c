/* Turns index expressions into affine forms over a cell. min, max, abs and ?: are affine piece by
 * piece: on meeting one, translation splits the points by which side it takes, and starts again. */
#include "solar/count/counter.h"

enum { SPLIT_STEPS = 16, PIECE_STEPS = 4, FREE_PIECES = 16 };
enum { DEEPEST_SPLIT = 128 }; /* Each level takes some 15 kB of stack. */

typedef struct Choice {
    const struct Choice *previous;
    const Expr *expr;
    bool first; /* min and max take their first operand, abs keeps the sign, ?: its first side. */
} Choice;

typedef struct Translator {
    Counter *c;
    const Choice *choices;
    const Expr *pending; /* The first piecewise expression that has no choice yet. */
    Basis basis;
    int depth; /* Of splits. */
} Translator;

Access access_of_slots(int count)
{
    Access access;
    for (access.rank = 0; access.rank < count; access.rank++)
        access.axes[access.rank] = (Subscript){NULL, access.rank, 1};
    return access;
}

Access access_of(const Counter *c, const Tensor *tensor, Expr *const *subscripts)
{
    const TensorState *state = &c->tensors[tensor->id];
    Access access = access_of_slots(state->nouter);
    for (int i = 0; i < tensor->rank; i++)
        access.axes[access.rank++] = (Subscript){.expr = subscripts[i]};
    if (state->time_slot_plus_one)
        access.axes[access.rank++] = (Subscript){NULL, state->time_slot_plus_one - 1, 1};
    return access;
}

static Affine form_of(Translator *t, SetCell *cell, const Expr *expr);

static Affine form_of_read(Translator *t, SetCell *cell, const Expr *read)
{
    Counter *c = t->c;
    const Lookup *lookup = c->tensors[read->tensor->id].lookup;
    t->basis = basis_weaker(t->basis, c->tensors[read->tensor->id].lookup_basis);
    Interval box[MAX_INDICES];
    int rank = sizes_box(c->sizes, read->tensor, box), nouter = rank - read->nargs;
    Affine position = affine_constant(0);
    for (int i = 0; i < rank; i++) {
        Affine at =
            i < nouter ? affine_var(cell->axes[i]) : form_of(t, cell, read->args[i - nouter]);
        affine_scale(&c->z, &position, box[i].hi - box[i].lo);
        affine_add(&c->z, &position, 1, &at);
        position.constant = algebra_narrow(&c->z, (Wide)position.constant - box[i].lo);
    }
    if (lookup)
        cell_look_up(&c->z, cell, &position, lookup);
    else
        position.constant += c->sizes->values[read->tensor->id].lo;
    return position;
}

static Affine form_of_piecewise(Translator *t, SetCell *cell, const Expr *expr)
{
    const Choice *choice = t->choices;
    while (choice && choice->expr != expr)
        choice = choice->previous;
    if (!choice) {
        t->pending = t->pending ? t->pending : expr;
        return affine_constant(0);
    }
    if (expr->nargs > 1)
        return form_of(t, cell, expr->args[expr->nargs - 1 - choice->first]);
    Affine form = form_of(t, cell, expr->args[0]);
    affine_scale(&t->c->z, &form, choice->first ? 1 : -1);
    return form;
}

static Affine form_of_call(Translator *t, SetCell *cell, const Expr *call)
{
    Algebra *z = &t->c->z;
    FunctionId function = call->function;
    if (function == FN_MIN || function == FN_MAX || function == FN_ABS)
        return form_of_piecewise(t, cell, call);
    Affine x = form_of(t, cell, call->args[0]);
    Affine y = call->nargs > 1 ? form_of(t, cell, call->args[1]) : affine_constant(-1);
    if (function == FN_ADD || function == FN_SUB) {
        affine_add(z, &x, function == FN_ADD ? 1 : -1, &y);
    } else if (function == FN_MUL && !call->args[0]->uses) {
        affine_scale(z, &y, x.constant);
        return y;
    } else if (function == FN_MUL || function == FN_NEG) {
        affine_scale(z, &x, y.constant);
    } else {
        Affine quotient = x;
        cell_divide(z, cell, &quotient, y.constant);
        if (function == FN_FLOOR_DIV)
            return quotient;
        affine_add(z, &x, -y.constant, &quotient);
    }
    return x;
}

static Affine form_of(Translator *t, SetCell *cell, const Expr *expr)
{
    if (!expr->uses)
        return affine_constant(algebra_narrow(&t->c->z, sizes_integer(t->c->sizes, expr)));
    if (expr->kind == EXPR_INDEX)
        return affine_var(cell->axes[t->c->dependence->slots[expr->index->id]]);
    if (expr->kind == EXPR_READ)
        return form_of_read(t, cell, expr);
    return expr->kind == EXPR_CALL ? form_of_call(t, cell, expr) : form_of_piecewise(t, cell, expr);
}

/* Given each piece, open for changes, with the access as forms over it. */
typedef void (*PieceVisitor)(Algebra *z, SetCell *cell, const Affine *forms, void *context);

static void for_pieces(Translator *t, Set points, const Access *access, PieceVisitor visit,
                       void *context);
static void partition(Translator *t, Set points, const Expr *guard, Set *yes, Set *no);
static void compare(Translator *t, Set points, FunctionId test, Subscript x, Subscript y, Set *yes,
                    Set *no);

static void split_cell(Translator *t, const SetCell *cell, const Access *access, PieceVisitor visit,
                       void *context)
{
    static const Expr zero = {.kind = EXPR_INTEGER, .type = FMT_I64};
    const Expr *expr = t->pending;
    Set whole = {.count = 1, .cells = &cell}, sides[2] = {0};
    t->pending = NULL;
    t->c->z.overflow = false;
    t->c->z.gave_up |= t->depth == DEEPEST_SPLIT;
    if (t->depth == DEEPEST_SPLIT || !algebra_spend(&t->c->z, SPLIT_STEPS))
        return;
    t->depth++;
    if (expr->kind == EXPR_SELECT)
        partition(t, whole, expr->args[0], &sides[1], &sides[0]);
    else
        compare(t, whole, expr->function == FN_MIN ? FN_LE : FN_GE,
                (Subscript){.expr = expr->args[0]},
                (Subscript){.expr = expr->nargs > 1 ? expr->args[1] : &zero}, &sides[1], &sides[0]);
    for (int first = 0; first < 2; first++) {
        Choice choice = {t->choices, expr, first};
        t->choices = &choice;
        for_pieces(t, sides[first], access, visit, context);
        t->choices = choice.previous;
    }
    t->depth--;
}

static void for_pieces(Translator *t, Set points, const Access *access, PieceVisitor visit,
                       void *context)
{
    for (int i = 0; i < points.count && (i < FREE_PIECES || algebra_spend(&t->c->z, PIECE_STEPS));
         i++) {
        CellBuffer buffer;
        SetCell *cell = cell_open(&buffer, points.cells[i]);
        Affine forms[MAX_AXES];
        for (int a = 0; a < access->rank; a++) {
            const Subscript *subscript = &access->axes[a];
            forms[a] = subscript->expr ? form_of(t, cell, subscript->expr)
                                       : affine_var(cell->axes[subscript->slot]);
            if (subscript->grain > 1)
                cell_divide(&t->c->z, cell, &forms[a], subscript->grain);
        }
        if (t->pending)
            split_cell(t, points.cells[i], access, visit, context);
        else
            visit(&t->c->z, cell, forms, context);
    }
}

typedef struct TestSplit {
    FunctionId test;
    Set *yes, *no;
} TestSplit;

static void compare_piece(Algebra *z, SetCell *cell, const Affine *forms, void *context)
{
    const TestSplit *split = context;
    FunctionId test = split->test;
    const Wide far = (Wide)1 << 126;
    Affine difference = forms[0];
    affine_add(z, &difference, -1, &forms[1]);
    /* The difference lies below, in or above this range; all but != hold in it. */
    WideRange holds = {test == FN_LT || test == FN_LE ? -far : test == FN_GT,
                       test == FN_GT || test == FN_GE ? far : -(test == FN_LT)};
    WideRange parts[] = {holds, {-far, holds.lo - 1}, {holds.hi + 1, far}};
    bool overflowed = z->overflow;
    for (int i = 0; i < COUNT_OF(parts); i++) {
        Set *side = (i == 0) != (test == FN_NE) ? split->yes : split->no;
        if (!side || parts[i].lo > parts[i].hi)
            continue;
        CellBuffer buffer;
        SetCell *part = cell_open(&buffer, cell);
        z->overflow = overflowed;
        cell_confine(z, part, &difference, parts[i].lo, parts[i].hi);
        set_append(z, side, cell_keep(z, part));
    }
    z->overflow = false;
}

/* Like partition, this appends to the sets that are given. */
static void compare(Translator *t, Set points, FunctionId test, Subscript x, Subscript y, Set *yes,
                    Set *no)
{
    Access access;
    access.rank = 2;
    access.axes[0] = x;
    access.axes[1] = y;
    for_pieces(t, points, &access, compare_piece, &(TestSplit){test, yes, no});
}

static void partition(Translator *t, Set points, const Expr *guard, Set *yes, Set *no)
{
    static const Expr one = {.kind = EXPR_INTEGER, .type = FMT_I64, .integer = 1};
    Set undecided = {0};
    if (!guard->uses || guard->kind == EXPR_READ) {
        compare(t, points, FN_GE, (Subscript){.expr = guard}, (Subscript){.expr = &one}, yes, no);
    } else if (guard->function == FN_NOT) {
        partition(t, points, guard->args[0], no, yes);
    } else if (guard->function == FN_AND || guard->function == FN_OR) {
        bool both = guard->function == FN_AND;
        partition(t, points, guard->args[0], both ? &undecided : yes, both ? no : &undecided);
        partition(t, undecided, guard->args[1], yes, no);
    } else {
        compare(t, points, guard->function, (Subscript){.expr = guard->args[0]},
                (Subscript){.expr = guard->args[1]}, yes, no);
    }
}

static Set finish(Translator *t, Set set)
{
    set.basis = basis_weaker(set.basis, t->basis);
    t->basis = set_finish(&t->c->z, set).basis;
    set.basis = t->basis;
    return set;
}

void points_partition(Counter *c, Set points, const Expr *guard, Set *yes, Set *no)
{
    Translator t = {c, .basis = counter_knows(c, guard) ? points.basis : BASIS_LEAST};
    Set sides[2] = {0};
    if (counter_knows(c, guard))
        partition(&t, points, guard, yes ? &sides[0] : NULL, no ? &sides[1] : NULL);
    if (yes)
        *yes = finish(&t, sides[0]);
    if (no)
        *no = finish(&t, sides[1]);
}

/* A lower bound that is a max, and an upper one that is a min, are two bounds and need no split. */
static Set apply_bound(Translator *t, Set points, int slot, FunctionId test, const Expr *bound)
{
    if (bound->kind == EXPR_CALL && bound->function == (test == FN_GE ? FN_MAX : FN_MIN))
        return apply_bound(t, apply_bound(t, points, slot, test, bound->args[0]), slot, test,
                           bound->args[1]);
    if (!bound->uses)
        return points; /* The index's interval already says it. */
    Set result = {0};
    compare(t, points, test, (Subscript){.slot = slot}, (Subscript){.expr = bound}, &result, NULL);
    return result;
}

Set points_extend(Counter *c, Set points, const Index *index)
{
    if (!counter_knows(c, index->lo) || !counter_knows(c, index->hi))
        return (Set){.basis = BASIS_LEAST};
    points = set_extend(&c->z, points, c->sizes->indices[index->id]);
    Translator t = {c, .basis = points.basis};
    int slot = c->dependence->slots[index->id];
    points = apply_bound(&t, points, slot, FN_GE, index->lo);
    return finish(&t, apply_bound(&t, points, slot, FN_LT, index->hi));
}

Set points_of_domain(Counter *c, Set outer, const Domain *domain)
{
    return visit_domain_reads(c, outer, domain, NULL, NULL);
}

typedef struct PiecewiseMap {
    int rank;
    Set result, elements;
} PiecewiseMap;

static void image_piece(Algebra *z, SetCell *cell, const Affine *forms, void *context)
{
    PiecewiseMap *map = context;
    map->result = set_union(z, map->result, set_of_image(z, cell, forms, map->rank));
}

static bool is_identity(const Counter *c, const Access *access, const SetCell *cell)
{
    for (int i = 0; i < access->rank; i++) {
        const Subscript *s = &access->axes[i];
        if (s->expr ? s->expr->kind != EXPR_INDEX || c->dependence->slots[s->expr->index->id] != i
                    : s->slot != i || s->grain > 1)
            return false;
    }
    return access->rank == cell->rank;
}

Set points_image(Counter *c, Set points, const Access *access)
{
    if (!points.count || is_identity(c, access, points.cells[0]))
        return points;
    if (!access_is_known(c, access))
        return (Set){.basis = BASIS_LEAST};
    Translator t = {c, .basis = points.basis};
    PiecewiseMap map = {.rank = access->rank};
    for_pieces(&t, points, access, image_piece, &map);
    return finish(&t, map.result);
}

static void preimage_piece(Algebra *z, SetCell *cell, const Affine *forms, void *context)
{
    PiecewiseMap *map = context;
    set_append_preimage(z, &map->result, cell, forms, map->elements);
}

Set points_preimage(Counter *c, Set points, const Access *access, Set elements)
{
    Translator t = {c, .basis = basis_weaker(points.basis, elements.basis)};
    PiecewiseMap map = {.elements = elements};
    if (!access_is_known(c, access))
        return (Set){.basis = BASIS_LEAST};
    for_pieces(&t, points, access, preimage_piece, &map);
    return finish(&t, map.result);
}

Set tensor_box(Counter *c, const Tensor *tensor)
{
    Interval box[MAX_INDICES];
    return set_box(&c->z, box, sizes_box(c->sizes, tensor, box));
}

Set stmt_points(Counter *c, const Stmt *stmt)
{
    return stmt ? points_of_domain(c, stmt_points(c, stmt->parent), &stmt->domain)
                : set_box(&c->z, NULL, 0);
}

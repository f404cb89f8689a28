/* Finds how an integer input bears on the count. It decides the count if it is read in a subscript,
 * a bound or a guard, or flows into an integer tensor that is. It may be relabelled if all it does
 * there is to pick rows of data that nothing else picks from: a permutation then changes which
 * rows are touched, but not how many. */
#include "solar/problem/inputs.h"

/* The search takes statements times tensors. Beyond this, no input is given any freedom. */
enum { LARGEST_SEARCH = 1 << 20 };

typedef struct Census {
    const Tensor *tensor;
    int reads;
    int index_reads; /* Those in a subscript, a bound or a guard, once for each around them. */
} Census;

static bool count_read(const Expr *expr, void *context)
{
    Census *census = context;
    census->reads += expr->kind == EXPR_READ && expr->tensor == census->tensor;
    return expr->uses & (USES_DATA | USES_REDUCE);
}

static void count_in_indices(Census *census, Expr *const *subscripts, int count,
                             const Domain *domain)
{
    Census inner = {.tensor = census->tensor};
    for (int i = 0; i < count; i++)
        expr_walk(subscripts[i], count_read, &inner);
    if (domain)
        domain_walk(domain, count_read, &inner);
    census->index_reads += inner.reads;
}

static bool count_uses(const Expr *expr, void *context)
{
    if (expr->kind == EXPR_READ)
        count_in_indices(context, expr->args, expr->nargs, NULL);
    else if (expr->kind == EXPR_REDUCE)
        count_in_indices(context, NULL, 0, expr->domain);
    return count_read(expr, context);
}

static Census take_census(const Stmt *stmt, const Tensor *tensor)
{
    Census census = {.tensor = tensor};
    count_in_indices(&census, stmt->subscripts, stmt->target ? stmt->target->rank : 0,
                     &stmt->domain);
    stmt_walk(stmt, count_uses, &census);
    return census;
}

static bool decides(const Kernel *kernel, const Tensor *tensor, bool *visited);

/* Whether a statement passes the tensor's values on to one that decides the count. */
static bool passes_on(const Kernel *kernel, const Stmt *stmt, const Census *census, bool *visited)
{
    if (stmt->target)
        return census->reads && decides(kernel, stmt->target, visited);
    if (stmt->kind != STMT_INTRINSIC ||
        (stmt->operands[0] != census->tensor && stmt->operands[1] != census->tensor))
        return false;
    return decides(kernel, stmt->results[0], visited) || decides(kernel, stmt->results[1], visited);
}

static bool decides(const Kernel *kernel, const Tensor *tensor, bool *visited)
{
    if (!tensor || !formats[tensor->format].integer || visited[tensor->id])
        return false;
    visited[tensor->id] = true;
    for (int i = 0; i < kernel->nstmts; i++) {
        Census census = take_census(kernel->stmts[i], tensor);
        if (census.index_reads || passes_on(kernel, kernel->stmts[i], &census, visited))
            return true;
    }
    return false;
}

static bool decides_count(Arena *arena, const Kernel *kernel, const Tensor *tensor)
{
    return decides(kernel, tensor, ARENA_ARRAY(arena, bool, kernel->ntensors));
}

/* How the accesses to one tensor pick its rows. */
typedef struct RowPick {
    bool seen, mixed;
    int axis; /* -1 if not through the input. */
    const Expr *divisor;
} RowPick;

typedef struct Picks {
    const Tensor *input;
    RowPick *by_tensor;
    int reads; /* Of the input, that pick. */
} Picks;

static bool reads_input(const Picks *picks, const Expr *expr)
{
    return expr->kind == EXPR_READ && expr->tensor == picks->input;
}

/* x // c followed by x % c, where c is the second axis's extent, names row x of the merged axes. */
static bool picks_merged(const Picks *picks, const Expr *high, const Expr *low, const Index *axis)
{
    return high->kind == EXPR_CALL && high->function == FN_FLOOR_DIV && low->kind == EXPR_CALL &&
           low->function == FN_MOD && reads_input(picks, high->args[0]) &&
           expr_equal(high->args[0], low->args[0]) && expr_equal(high->args[1], low->args[1]) &&
           expr_equal(low->args[1], axis->hi);
}

static void note_access(Picks *picks, const Tensor *tensor, Expr *const *subscripts)
{
    RowPick pick = {.seen = true, .axis = -1};
    for (int i = 0; i < tensor->rank && pick.axis < 0; i++) {
        if (i + 1 < tensor->rank &&
            picks_merged(picks, subscripts[i], subscripts[i + 1], tensor->axes[i + 1]))
            pick.divisor = subscripts[i]->args[1];
        if (pick.divisor || reads_input(picks, subscripts[i])) {
            pick.axis = i;
            picks->reads += pick.divisor ? 2 : 1;
        }
    }
    RowPick *known = &picks->by_tensor[tensor->id];
    pick.mixed = known->seen &&
                 (known->mixed || known->axis != pick.axis || !known->divisor != !pick.divisor);
    if (known->seen && pick.axis < 0)
        pick.axis = known->axis;
    *known = pick;
}

static bool note_read(const Expr *expr, void *context)
{
    if (expr->kind == EXPR_READ)
        note_access(context, expr->tensor, expr->args);
    return expr->uses & (USES_DATA | USES_REDUCE);
}

static bool only_picks_rows(Arena *arena, const Kernel *kernel, const Tensor *input)
{
    Picks picks = {input, ARENA_ARRAY(arena, RowPick, kernel->ntensors), 0};
    bool *visited = ARENA_ARRAY(arena, bool, kernel->ntensors);
    int index_reads = 0;
    for (int i = 0; i < kernel->nstmts; i++) {
        const Stmt *stmt = kernel->stmts[i];
        Census census = take_census(stmt, input);
        index_reads += census.index_reads;
        if (passes_on(kernel, stmt, &census, visited))
            return false;
        stmt_walk(stmt, note_read, &picks);
        /* Clearing an output before a scatter costs the same whichever rows follow. */
        if (stmt->target && !(stmt->kind == STMT_ASSIGN && stmt->target->role == ROLE_OUTPUT &&
                              !stmt->value->uses && !census.reads))
            note_access(&picks, stmt->target, stmt->subscripts);
    }
    for (int i = 0; i < kernel->ntensors; i++) {
        const RowPick *pick = &picks.by_tensor[i];
        const Tensor *tensor = kernel->tensors[i];
        if (pick->seen && pick->axis >= 0 &&
            (pick->mixed || tensor_is_local(tensor) || decides_count(arena, kernel, tensor)))
            return false;
    }
    return picks.reads == index_reads;
}

Freedom input_freedom(const Kernel *kernel, const Tensor *tensor)
{
    if ((int64_t)kernel->nstmts * kernel->ntensors > LARGEST_SEARCH)
        return formats[tensor->format].integer ? FREEDOM_NONE : FREEDOM_ANY;
    Arena *arena = arena_new();
    Freedom freedom = FREEDOM_NONE;
    if (!decides_count(arena, kernel, tensor))
        freedom = FREEDOM_ANY;
    else if (tensor->role == ROLE_INPUT && tensor->limit && tensor->generator.kind == GEN_DEFAULT &&
             only_picks_rows(arena, kernel, tensor))
        freedom = FREEDOM_RELABEL;
    arena_free(arena);
    return freedom;
}

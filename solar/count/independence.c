/* The iterations of a for may run in any order: none reads what another writes, and none writes
 * what another overwrites with '='. */
#include "solar/count/counter.h"

typedef struct Pair {
    Counter *c;
    const Stmt *loop, *writer;
    const Tensor *tensor; /* The writer's target. */
    bool doubtful;
} Pair;

/* True if the access and the write both have each of the loop's indices on the same axis. */
static bool surely_own(const Pair *pair, Expr *const *subscripts)
{
    const Domain *domain = &pair->loop->domain;
    for (int i = 0; i < domain->nindices; i++) {
        bool shared = false;
        for (int a = 0; a < pair->tensor->rank; a++)
            shared |= subscripts[a]->kind == EXPR_INDEX &&
                      subscripts[a]->index == domain->indices[i] &&
                      expr_equal(subscripts[a], pair->writer->subscripts[a]);
        if (!shared)
            return false;
    }
    return true;
}

static bool concerns(const Pair *pair, const Expr *expr)
{
    return expr->kind == EXPR_READ && expr->tensor == pair->tensor && !surely_own(pair, expr->args);
}

static bool find_doubt(const Expr *expr, void *context)
{
    Pair *pair = context;
    pair->doubtful |= concerns(pair, expr);
    return !pair->doubtful;
}

/* The elements touched, each with the iteration that touches it. An element is told apart by the
 * loops outside this one too, whose own independence is checked on its own. */
static Set touches(const Pair *pair, Set points, Expr *const *subscripts, int nouter)
{
    Access access = access_of_slots(nouter);
    for (int i = 0; i < pair->tensor->rank; i++)
        access.axes[access.rank++] = (Subscript){.expr = subscripts[i]};
    for (int i = 0; i < pair->loop->domain.nindices; i++)
        access.axes[access.rank++] = (Subscript){.slot = nouter + i};
    return points_image(pair->c, points, &access);
}

/* Of the elements that both the access and the write touch, each must belong to one iteration. */
static void check_access(const Pair *pair, Set points, Expr *const *subscripts, const char *verb,
                         Span span)
{
    Counter *c = pair->c;
    const Tensor *tensor = pair->tensor;
    Index *outer[MAX_INDICES];
    int nouter = stmt_outer_indices(pair->loop, outer);
    if (c->diag->errors || nouter + tensor->rank + pair->loop->domain.nindices > MAX_AXES)
        return;
    Access element = access_of_slots(nouter + tensor->rank);
    Set own = touches(pair, points, subscripts, nouter);
    Set writes = touches(pair, stmt_points(c, pair->writer), pair->writer->subscripts, nouter);
    own = points_preimage(c, own, &element, points_image(c, writes, &element));
    Set shared = points_image(c, own, &element);
    writes = points_preimage(c, writes, &element, shared);
    mpz_ptr ntouches = arena_mpz(c->z.arena), nelements = arena_mpz(c->z.arena);
    set_count(&c->z, set_union(&c->z, own, writes), ntouches);
    if (set_count(&c->z, shared, nelements) == BASIS_LEAST || mpz_cmp(ntouches, nelements) <= 0)
        return;
    diag_error(c->diag, span,
               "this %s an element of '%s' that another iteration of the 'for' writes", verb,
               tensor->name);
    diag_note(c->diag, pair->writer->span,
              "written here; iterations that build on each other are a 'scan'");
}

static void check_read(Counter *c, Set points, const Expr *read, void *pair)
{
    (void)c;
    if (concerns(pair, read))
        check_access(pair, points, read->args, "reads", read->span);
}

/* A statement that meets itself is left to the rule for '=', unless a scan comes between. */
static bool may_overwrite(const Pair *pair, const Stmt *other)
{
    bool apart = other->id > pair->writer->id;
    for (const Stmt *s = other; other == pair->writer && s != pair->loop; s = s->parent)
        apart |= s->kind == STMT_SCAN;
    return apart && other->target == pair->tensor &&
           (other->kind == STMT_ASSIGN || pair->writer->kind == STMT_ASSIGN) &&
           !surely_own(pair, other->subscripts);
}

void check_independence(Counter *c, const Stmt *loop)
{
    const Kernel *kernel = c->sizes->kernel;
    int end = stmt_end(loop);
    for (int w = loop->id + 1; w < end; w++) {
        Pair pair = {c, loop, kernel->stmts[w], .tensor = kernel->stmts[w]->target};
        if (!pair.tensor || stmt_within(pair.tensor->definition, loop))
            continue;
        for (int r = loop->id + 1; r < end; r++) {
            const Stmt *other = kernel->stmts[r];
            pair.doubtful = false;
            stmt_walk(other, find_doubt, &pair);
            if (pair.doubtful && other->target)
                visit_stmt_reads(c, other, stmt_points(c, other), NULL, check_read, &pair);
            if (other->target && may_overwrite(&pair, other))
                check_access(&pair, stmt_points(c, other), other->subscripts, "changes",
                             other->span);
        }
    }
}

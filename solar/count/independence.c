/* The iterations of a for may run in any order: none reads what another writes, and none writes
 * what another overwrites with '='. */
#include "solar/count/counter.h"

typedef struct ConflictTest {
    Counter *c;
    const Stmt *loop, *writer;
    const Tensor *tensor; /* The writer's target. */
    bool may_conflict;
} ConflictTest;

/* True if the access and the write both have each of the loop's indices on the same axis. */
static bool same_iteration(const ConflictTest *test, Expr *const *subscripts)
{
    const Domain *domain = &test->loop->domain;
    for (int i = 0; i < domain->nindices; i++) {
        bool shared = false;
        for (int a = 0; a < test->tensor->rank; a++)
            shared |= subscripts[a]->kind == EXPR_INDEX &&
                      subscripts[a]->index == domain->indices[i] &&
                      expr_equal(subscripts[a], test->writer->subscripts[a]);
        if (!shared)
            return false;
    }
    return true;
}

static bool may_read_across(const ConflictTest *test, const Expr *expr)
{
    return expr->kind == EXPR_READ && expr->tensor == test->tensor &&
           !same_iteration(test, expr->args);
}

static bool find_conflict(const Expr *expr, void *context)
{
    ConflictTest *test = context;
    test->may_conflict |= may_read_across(test, expr);
    return !test->may_conflict;
}

/* The elements touched, each with the iteration that touches it. An element is told apart by the
 * loops outside this one too, whose own independence is checked on its own. */
static Set touches(const ConflictTest *test, Set points, Expr *const *subscripts, int nouter)
{
    Access access = access_of_slots(nouter);
    for (int i = 0; i < test->tensor->rank; i++)
        access.axes[access.rank++] = (Subscript){.expr = subscripts[i]};
    for (int i = 0; i < test->loop->domain.nindices; i++)
        access.axes[access.rank++] = (Subscript){.slot = nouter + i};
    return points_image(test->c, points, &access);
}

/* Of the elements that both the access and the write touch, each must belong to one iteration. */
static void check_access(const ConflictTest *test, Set points, Expr *const *subscripts,
                         const char *verb, Span span)
{
    Counter *c = test->c;
    const Tensor *tensor = test->tensor;
    Index *outer[MAX_INDICES];
    int nouter = stmt_outer_indices(test->loop, outer);
    if (c->diag->errors || nouter + tensor->rank + test->loop->domain.nindices > MAX_AXES)
        return;
    Access element = access_of_slots(nouter + tensor->rank);
    Set own = touches(test, points, subscripts, nouter);
    Set writes = touches(test, stmt_points(c, test->writer), test->writer->subscripts, nouter);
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
    diag_note(c->diag, test->writer->span,
              "written here; iterations that build on each other are a 'scan'");
}

static void check_read(Counter *c, Set points, const Expr *read, void *test)
{
    (void)c;
    if (may_read_across(test, read))
        check_access(test, points, read->args, "reads", read->span);
}

/* A statement that meets itself is left to the rule for '=', unless a scan comes between. */
static bool may_overwrite(const ConflictTest *test, const Stmt *other)
{
    bool apart = other->id > test->writer->id;
    for (const Stmt *s = other; other == test->writer && s != test->loop; s = s->parent)
        apart |= s->kind == STMT_SCAN;
    return apart && other->target == test->tensor &&
           (other->kind == STMT_ASSIGN || test->writer->kind == STMT_ASSIGN) &&
           !same_iteration(test, other->subscripts);
}

void check_independence(Counter *c, const Stmt *loop)
{
    const Kernel *kernel = c->sizes->kernel;
    int end = stmt_end(loop);
    for (int w = loop->id + 1; w < end; w++) {
        ConflictTest test = {c, loop, kernel->stmts[w], .tensor = kernel->stmts[w]->target};
        if (!test.tensor || stmt_within(test.tensor->definition, loop))
            continue;
        for (int r = loop->id + 1; r < end; r++) {
            const Stmt *other = kernel->stmts[r];
            test.may_conflict = false;
            stmt_walk(other, find_conflict, &test);
            if (test.may_conflict && other->target)
                visit_stmt_reads(c, other, stmt_points(c, other), NULL, check_read, &test);
            if (other->target && may_overwrite(&test, other))
                check_access(&test, stmt_points(c, other), other->subscripts, "changes",
                             other->span);
        }
    }
}

/* Demand through a scan, for all its steps at once where that can be proved.
 *
 * A tensor that the scan writes and that outlives a step is carried. If each step writes elements
 * of its own, it is a history, and its demand needs no notion of time. Otherwise it is state, and
 * its demand gets an axis for time: what is needed at the end of each step. That is what the next
 * step needs at its start. This recurrence has one solution, so a guess that satisfies it is exact.
 * Failing that, the steps are taken one at a time, from the last, while the budget lasts. */
#include "solar/count/counter.h"

enum { GUESSES = 3, STEP_COST = 128 };

typedef struct Carried {
    const Tensor *tensor;
    bool history;
    Set after, guess, start;
} Carried;

typedef struct Scan {
    Counter *c;
    const Stmt *stmt;
    int end; /* The id after its last statement. */
    int slot;
    Set points;
    Interval time;
    bool nests;
    int ncarried;
    Carried *carried;
} Scan;

/* step * t + offset */
typedef struct Stride {
    int64_t step, offset;
} Stride;

static bool find_stride(const Scan *s, const Expr *expr, Stride *stride)
{
    if (!expr->uses || expr->kind == EXPR_INDEX) {
        *stride = expr->uses ? (Stride){1, 0} : (Stride){0, sizes_integer(s->c->sizes, expr)};
        return !expr->uses || expr->index == s->stmt->domain.indices[0];
    }
    Stride other;
    if (expr->kind != EXPR_CALL || (expr->function != FN_ADD && expr->function != FN_SUB) ||
        !find_stride(s, expr->args[0], stride) || !find_stride(s, expr->args[1], &other))
        return false;
    int sign = expr->function == FN_ADD ? 1 : -1;
    stride->step += sign * other.step;
    return !__builtin_add_overflow(stride->offset, sign * other.offset, &stride->offset);
}

typedef struct HistoryTest {
    const Scan *s;
    const Stmt *writer, *reader;
    int axis; /* That the writer steps along; -1 to ask that nothing reads the tensor. */
    Stride written;
    bool holds;
} HistoryTest;

/* Of the latest place that a subscript reads: an index reads up to the end of its range. */
static bool find_latest(const HistoryTest *test, const Expr *subscript, Stride *read)
{
    if (find_stride(test->s, subscript, read))
        return true;
    bool rising = test->written.step > 0;
    if (subscript->kind != EXPR_INDEX ||
        !find_stride(test->s, rising ? subscript->index->hi : subscript->index->lo, read))
        return false;
    read->offset -= rising;
    return true;
}

static bool test_read(const Expr *expr, void *context)
{
    HistoryTest *test = context;
    Stride read;
    if (expr->kind != EXPR_READ || expr->tensor != test->writer->target)
        return true;
    if (test->axis < 0 || !find_latest(test, expr->args[test->axis], &read) ||
        read.step != test->written.step) {
        test->holds = false;
        return false;
    }
    Wide ahead = ((Wide)read.offset - test->written.offset) * (read.step > 0 ? 1 : -1);
    test->holds &= ahead < 0 || (ahead == 0 && test->reader->id > test->writer->id);
    return true;
}

/* One statement writes it, along an axis that moves with time or only by +=, and every read comes
 * after the write of its element. */
static bool is_history(const Scan *s, const Stmt *writer)
{
    const Tensor *tensor = writer->target;
    HistoryTest test = {s, writer, .axis = -1};
    for (int i = 0; i < tensor->rank && test.axis < 0; i++)
        if (find_stride(s, writer->subscripts[i], &test.written) && test.written.step)
            test.axis = i;
    test.holds = test.axis >= 0 || writer->kind == STMT_ADD;
    for (int id = s->stmt->id + 1; id < s->end && test.holds; id++) {
        const Stmt *stmt = test.reader = s->c->sizes->kernel->stmts[id];
        test.holds = (stmt == writer || stmt->target != tensor) && stmt->operands[0] != tensor &&
                     stmt->operands[1] != tensor;
        stmt_walk(stmt, test_read, &test);
    }
    return test.holds;
}

static void find_carried(Scan *s)
{
    Counter *c = s->c;
    const Kernel *kernel = c->sizes->kernel;
    s->end = stmt_end(s->stmt);
    for (int id = s->stmt->id + 1; id < s->end; id++) {
        const Stmt *stmt = kernel->stmts[id];
        const Tensor *target = stmt->target;
        s->nests |= stmt->kind == STMT_SCAN;
        if (!target || stmt_within(target->definition, s->stmt) ||
            dependence_writer_within(c->dependence, target, s->stmt) != stmt)
            continue;
        c->tensors[target->id].intact = false;
        ARENA_PUSH(c->z.arena, s->carried, s->ncarried,
                   (Carried){target, is_history(s, stmt), .after = c->tensors[target->id].demand});
    }
}

/* {(e, t) : (e, u) is in the set for some u with t + 1 <= u <= t + reach} */
static Set earlier(const Scan *s, Set timed, int64_t reach)
{
    Algebra *z = &s->c->z;
    Set result = {.basis = timed.basis};
    for (int i = 0; i < timed.count; i++) {
        CellBuffer buffer;
        SetCell *cell = cell_open(&buffer, timed.cells[i]);
        Affine forms[MAX_AXES];
        for (int a = 0; a < cell->rank; a++)
            forms[a] = affine_var(cell->axes[a]);
        Affine *time = &forms[cell->rank - 1], gap = *time;
        *time = affine_var(cell_add_var(z, cell, s->time.lo, s->time.hi - 1));
        affine_add(z, &gap, -1, time);
        cell_confine(z, cell, &gap, 1, reach);
        result = set_union(z, result, set_of_image(z, cell, forms, cell->rank));
    }
    return result;
}

static bool is_subset(Algebra *z, Set a, Set b)
{
    a.basis = b.basis = BASIS_EXACT; /* Compares the points that they are known to hold. */
    return set_is_empty(z, set_subtract(z, a, b));
}

/* Checks the guess against what the pass gave, and makes a better one if it fails. */
static bool confirm(const Scan *s, Carried *carried)
{
    Algebra *z = &s->c->z;
    carried->start = s->c->tensors[carried->tensor->id].demand;
    if (carried->history)
        return is_subset(z, carried->start, carried->after);
    Set last = set_extend(z, carried->after, (Interval){s->time.hi - 1, s->time.hi});
    Set implied = set_union(z, earlier(s, carried->start, 1), last);
    if (implied.basis <= carried->guess.basis && is_subset(z, implied, carried->guess) &&
        is_subset(z, carried->guess, implied))
        return true;
    bool too_little = is_subset(z, carried->guess, implied);
    carried->guess =
        too_little ? set_union(z, earlier(s, implied, s->time.hi - s->time.lo), implied) : implied;
    return false;
}

static void mark_carried(const Scan *s, bool inside)
{
    for (int i = 0; i < s->ncarried; i++) {
        TensorState *state = &s->c->tensors[s->carried[i].tensor->id];
        state->keeps_demand = inside && s->carried[i].history;
        state->time_slot_plus_one = inside && !s->carried[i].history ? s->slot + 1 : 0;
    }
}

static bool try_guess(Scan *s)
{
    Counter *c = s->c;
    size_t nstmts = (size_t)(s->end - s->stmt->id);
    Set *live = c->live + s->stmt->id, *before = arena_copy(c->z.arena, live, nstmts, sizeof(Set));
    c->saving = true;
    c->nsaved = 0;
    mark_carried(s, true);
    for (int i = 0; i < s->ncarried; i++)
        if (!s->carried[i].history)
            demand_set(c, s->carried[i].tensor, s->carried[i].guess);
    demand_block(c, &s->stmt->body, s->points);
    c->saving = false;
    bool confirmed = true;
    for (int i = 0; i < s->ncarried; i++)
        confirmed &= confirm(s, &s->carried[i]);
    for (int i = c->nsaved; !confirmed && i-- > 0;)
        c->tensors[c->saved[i].tensor->id] = c->saved[i].state;
    for (size_t i = 0; !confirmed && i < nstmts; i++)
        live[i] = before[i];
    mark_carried(s, false);
    return confirmed;
}

static void demand_before_scan(const Scan *s, const Carried *carried)
{
    Counter *c = s->c;
    const Tensor *tensor = carried->tensor;
    Set demand = carried->start;
    if (carried->history) {
        const Stmt *writer = dependence_writer_within(c->dependence, tensor, s->stmt);
        const Stmt *path[MAX_INDICES + 1];
        int depth = 0;
        for (const Stmt *stmt = writer; stmt != s->stmt; stmt = stmt->parent)
            path[depth++] = stmt;
        Set points = s->points;
        while (depth)
            points = points_of_domain(c, points, &path[--depth]->domain);
        Access access = access_of(c, tensor, writer->subscripts);
        if (writer->kind == STMT_ASSIGN)
            demand = set_subtract(&c->z, demand, points_image(c, points, &access));
    } else {
        Access element = access_of_slots(c->tensors[tensor->id].rank);
        demand = set_slice(&c->z, demand, element.rank, (Interval){s->time.lo, s->time.lo + 1});
        demand = points_image(c, demand, &element);
    }
    demand_set(c, tensor, demand);
}

static bool take_all_steps(Scan *s)
{
    for (int i = 0; i < s->ncarried; i++)
        s->carried[i].guess = set_extend(&s->c->z, s->carried[i].after, s->time);
    for (int guess = 0; guess < GUESSES; guess++) {
        if (try_guess(s)) {
            for (int i = 0; i < s->ncarried; i++)
                demand_before_scan(s, &s->carried[i]);
            return true;
        }
    }
    return false;
}

static void take_each_step(const Scan *s)
{
    Counter *c = s->c;
    int64_t t = s->time.hi;
    for (; t > s->time.lo && algebra_spend(&c->z, (int64_t)STEP_COST * (s->end - s->stmt->id)); t--)
        demand_block(c, &s->stmt->body, set_slice(&c->z, s->points, s->slot, (Interval){t - 1, t}));
    if (t == s->time.lo && s->points.count)
        return;
    /* No step, or some left out: a pass over no points still passes the basis on. */
    Set rest = set_finish(&c->z, (Set){.basis = s->points.basis});
    demand_block(c, &s->stmt->body, rest);
}

void demand_scan(Counter *c, const Stmt *scan, Set points)
{
    Scan s = {c, scan, .slot = c->dependence->slots[scan->domain.indices[0]->id], .points = points};
    s.time = set_range(points, s.slot);
    find_carried(&s);
    c->scan_depth++;
    if (s.nests || !points.count || !take_all_steps(&s))
        take_each_step(&s);
    if (--c->scan_depth)
        return;
    for (int id = s.end; --id > scan->id;) {
        const Stmt *stmt = c->sizes->kernel->stmts[id];
        if (stmt->target || stmt->kind == STMT_INTRINSIC)
            demand_count_gathered(c, stmt);
    }
}

/* From the number of a point to its indices.
 *
 * A domain's points are numbered over a box: each index has a width, the most values that it takes
 * at once, and stands at an offset from its own lower bound. Points past an upper bound or against
 * a guard are skipped. Dividing a point's number by the box leaves its row in the loop around it,
 * and so on outwards. A loop whose domain is not a box keeps a table of each row's indices, so that
 * its bounds are read once, before its body can change them. */
#include "einsum/emit/emitter.h"

bool index_is_constant(const Index *index)
{
    return !index->lo->uses && !index->hi->uses;
}

bool domain_is_box(const Domain *domain)
{
    for (int i = 0; i < domain->nindices; i++)
        if (!index_is_constant(domain->indices[i]))
            return false;
    return domain->nguards == 0;
}

const char *index_name(Emitter *e, const Index *index)
{
    return emit_text(e, "i%d", index->id);
}

int index_width_slot(Emitter *e, const Index *index)
{
    int *slot = &e->index_slots[index->id];
    for (int i = 0; i < e->nwidths && !*slot; i++) {
        const SlotInfo *width = &e->slots[e->widths[i]];
        if (expr_equal(width->hi, index->hi) && expr_equal(width->lo, index->lo))
            *slot = e->widths[i];
    }
    if (!*slot) {
        INVARIANT(index_is_constant(index));
        *slot = new_slots(e, 1);
        e->slots[*slot].lo = index->lo;
        e->slots[*slot].hi = index->hi;
        ARENA_PUSH(e->arena, e->widths, e->nwidths, *slot);
    }
    return *slot;
}

int index_trips_slot(Emitter *e, const Index *index)
{
    return index_is_constant(index) ? index_width_slot(e, index) : SLOT_LONG;
}

const char *index_width(Emitter *e, const Index *index)
{
    const Expr *lo = index->lo, *hi = index->hi;
    if (lo->kind == EXPR_INTEGER && hi->kind == EXPR_INTEGER && lo->integer >= 0 &&
        hi->integer > lo->integer)
        return integer_literal(e, hi->integer - lo->integer);
    return slot_value(e, index_width_slot(e, index));
}

const char *domain_shape(Emitter *e, const Domain *domain)
{
    SlotList shape = {0};
    for (int i = 0; i < domain->nindices; i++)
        slot_list_add(e, &shape, index_width_slot(e, domain->indices[i]));
    return slot_list_text(e, &shape);
}

const char *row_name(Emitter *e, const Stmt *loop)
{
    while (loop && loop->kind == STMT_SCAN)
        loop = loop->parent;
    return loop ? emit_text(e, "row%d", loop->id) : "0";
}

void emit_guards(Emitter *e, const Domain *domain)
{
    for (int i = 0; i < domain->nguards; i++)
        emit_line(e, "if (!%s) continue;", emit_expr_as(e, domain->guards[i], FMT_BOOL));
}

const char *table_entry(Emitter *e, const Stmt *loop)
{
    int table = e->stmts[loop->id].table;
    return emit_text(e, "(int64_t *)POINTER(%s) + (%s - %s) * %d", slot_value(e, table),
                     row_name(e, loop), slot_value(e, table + 1), loop->domain.nindices + 1);
}

/* Divides the offsets of a domain's first indices off the variable "rest". */
static void peel_offsets(Emitter *e, const Domain *domain, int count)
{
    for (int i = count - 1; i >= 0; i--) {
        const char *width = index_width(e, domain->indices[i]);
        emit_line(e, "const int64_t o%d = rest %% %s;", domain->indices[i]->id, width);
        emit_line(e, "rest /= %s;", width);
    }
}

static void bind_index(Emitter *e, const Index *index, const char *offset)
{
    const char *lo = emit_expr(e, index->lo);
    if (!index_is_constant(index))
        emit_line(e, "if (%s >= width_of(%s, %s)) continue;", offset, lo, emit_expr(e, index->hi));
    emit_line(e, "const int64_t %s = %s + %s;", index_name(e, index), lo, offset);
}

static void bind_offsets(Emitter *e, const Domain *domain, int count)
{
    for (int i = 0; i < count; i++)
        bind_index(e, domain->indices[i], emit_text(e, "o%d", domain->indices[i]->id));
}

/* An entry holds a count and then the indices. For a for, the count is 1 if the row is in the
 * domain; for a scan it is the number of iterations, and the index is that of the first. */
static void bind_from_table(Emitter *e, const Stmt *loop, const char *iteration)
{
    const char *entry = emit_fresh_name(e);
    emit_line(e, "const int64_t *%s = %s;", entry, table_entry(e, loop));
    emit_line(e, "if (%s >= %s[0]) continue;", iteration, entry);
    for (int i = 0; i < loop->domain.nindices; i++)
        emit_line(e, "const int64_t %s = %s[%d] + %s;", index_name(e, loop->domain.indices[i]),
                  entry, i + 1, iteration);
}

/* Takes the rows off "rest" on the way out, and binds the indices on the way back in. */
static void bind_loops(Emitter *e, const Stmt *loop)
{
    if (!loop)
        return;
    const Domain *domain = &loop->domain;
    const StmtPlan *plan = &e->stmts[loop->id];
    if (loop->kind == STMT_FOR) {
        emit_line(e, "const int64_t %s = rest;", row_name(e, loop));
        peel_offsets(e, domain, domain->nindices);
        if (!e->step.fastest && domain->nindices > 0)
            e->step.fastest = domain->indices[domain->nindices - 1];
    }
    bind_loops(e, loop->parent);
    const char *iteration = loop->kind == STMT_SCAN ? slot_value(e, plan->counter) : "0";
    if (plan->table)
        bind_from_table(e, loop, iteration);
    else if (loop->kind == STMT_SCAN)
        bind_index(e, domain->indices[0], iteration);
    else
        bind_offsets(e, domain, domain->nindices);
}

void open_points(Emitter *e, const Domain *domain)
{
    int outer = domain->nindices > 0 ? domain->nindices - 1 : 0;
    const Index *last = domain->nindices > 0 ? domain->indices[outer] : NULL;
    const char *width = last ? index_width(e, last) : "1";
    e->step.fastest = last;
    emit_open(e, "for (ColumnRun run = FIRST_RUN; next_run(&run, %s, lanes);)", width);
    emit_line(e, "int64_t rest = run.line;");
    peel_offsets(e, domain, outer);
    bind_loops(e, e->step.stmt->parent);
    bind_offsets(e, domain, outer);
    emit_open(e, "for (int64_t column = run.from; column < run.to; column++)");
    emit_line(e, "const int64_t point = run.line * %s + column;", width);
    if (last)
        bind_index(e, last, "column");
    emit_guards(e, domain);
}

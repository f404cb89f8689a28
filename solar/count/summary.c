/* Turns the demand that reached the start of the kernel into bytes, and adds up the operations. */
#include <string.h>

#include "solar/count/counter.h"

enum { NAMES_IN_A_NOTE = 6 };

static const char *kind_of(const Stmt *stmt, const Work *work)
{
    if (stmt->kind == STMT_INTRINSIC)
        return intrinsics[stmt->intrinsic].name;
    if (mpz_sgn(work->contraction))
        return "contraction";
    if (stmt->value->uses & USES_REDUCE)
        return "reduction";
    const Expr *value = stmt->value;
    while (value->kind == EXPR_CAST)
        value = value->args[0];
    bool plain = value->kind == EXPR_READ || !value->uses || expr_splits(value);
    return plain && !mpz_sgn(work->vector) && !mpz_sgn(work->special) ? "copy" : "elementwise";
}

static void add_op(Counter *c, Cost *cost, const Stmt *stmt)
{
    OpCost op = c->ops[stmt->id];
    op.name = (stmt->target ? stmt->target : stmt->results[0])->name;
    op.kind = kind_of(stmt, &op.work);
    op.file = stmt->span.source ? stmt->span.source->path : "";
    op.line = span_line(stmt->span);
    work_add(c->arena, &cost->work, &op.work);
    mpz_add(cost->unfused, cost->unfused, op.unfused);
    cost->basis = basis_weaker(cost->basis, op.basis);
    cost->ops[cost->nops++] = op;
}

static mpz_ptr bytes_of(Counter *c, TensorCost *row, Set elements, mpz_srcptr least)
{
    mpz_ptr bytes = arena_mpz(c->arena);
    row->basis = basis_weaker(row->basis, set_count(&c->z, elements, bytes));
    if (least && mpz_cmp(least, bytes) > 0)
        mpz_set(bytes, least);
    mpz_mul_ui(bytes, bytes, (unsigned long)formats[row->format].bits);
    mpz_cdiv_q_2exp(bytes, bytes, 3);
    return bytes;
}

static const char *explain(const Tensor *tensor, const TensorState *state, const TensorCost *row)
{
    bool all_read = mpz_cmp(row->read, row->declared) == 0;
    if (tensor->role == ROLE_OUTPUT || (tensor->role == ROLE_INPUT && all_read))
        return NULL;
    if (tensor_is_scalar(tensor))
        return "a scalar is free";
    if (row->basis == BASIS_LEAST)
        return "only the elements proved to be needed";
    if (tensor->role == ROLE_INOUT)
        return all_read && mpz_cmp(row->written, row->declared) == 0
                   ? NULL
                   : "updated in place: only the elements used and changed";
    if (!mpz_sgn(row->read))
        return "no output needs it";
    return state->gathered ? "only the gathered elements"
                           : "the rest is masked, sliced off or unused";
}

static void add_tensor(Counter *c, Cost *cost, const Tensor *tensor)
{
    const TensorState *state = &c->tensors[tensor->id];
    int64_t *shape = ARENA_ARRAY(c->arena, int64_t, tensor->rank);
    for (int i = 0; i < tensor->rank; i++)
        shape[i] = sizes_extent(c->sizes, tensor, i);
    TensorCost row = {tensor->name, tensor->role, tensor->format, tensor->rank, .shape = shape};
    bool output = tensor->role == ROLE_OUTPUT;
    row.declared = bytes_of(c, &row, tensor_box(c, tensor), NULL);
    row.read = bytes_of(c, &row, output ? (Set){0} : state->demand, state->least_read);
    row.written = output ? row.declared : bytes_of(c, &row, state->written, state->least_written);
    row.why = explain(tensor, state, &row);
    mpz_add(cost->read, cost->read, row.read);
    mpz_add(cost->written, cost->written, row.written);
    cost->basis = basis_weaker(cost->basis, row.basis);
    cost->tensors[cost->ntensors++] = row;
}

/* Lists the first few of some names, and says how many more there are. */
typedef struct NameList {
    Text text;
    int count;
    const char *last;
    int last_line;
} NameList;

static void names_add(NameList *names, const char *name, int line)
{
    if (names->last && strcmp(names->last, name) == 0 && names->last_line == line)
        return;
    names->last = name;
    names->last_line = line;
    if (names->count++ >= NAMES_IN_A_NOTE)
        return;
    text_printf(&names->text, "%s%s", names->count > 1 ? ", " : "", name);
    if (line)
        text_printf(&names->text, " (line %d)", line);
}

static const char *names_finish(NameList *names, const char *plural, Arena *arena)
{
    const char *listed = text_finish(&names->text, arena);
    return names->count > NAMES_IN_A_NOTE
               ? arena_printf(arena, "%d %s such as %s", names->count, plural, listed)
               : listed;
}

static void add_note(Counter *c, Cost *cost, Basis basis)
{
    static const char *const forms[] = {
        [BASIS_SAMPLED] = "the values of %s are drawn from the problem's generator",
        [BASIS_ASSUMED] = "the values of %s are assumed",
        [BASIS_LEAST] = "the values of %s are unknown, so only what any values need is counted"};
    const Kernel *kernel = c->sizes->kernel;
    NameList values = {0}, ops = {0};
    for (int i = 0; i < kernel->ntensors; i++)
        if (c->tensors[i].asked && c->tensors[i].lookup_basis == basis)
            names_add(&values, kernel->tensors[i]->name, 0);
    for (int i = 0; i < cost->nops; i++)
        if (cost->ops[i].basis == basis)
            names_add(&ops, cost->ops[i].name, cost->ops[i].line);
    Text note = {0};
    if (values.count)
        text_printf(&note, forms[basis], names_finish(&values, "tensors", c->arena));
    if (basis == BASIS_LEAST && c->unproved_order)
        text_printf(&note,
                    "%sa product of more than %d operands is left out, since its cheapest "
                    "order is not proved",
                    note.length ? "; " : "", MAX_OPERANDS);
    if (basis == BASIS_LEAST && !note.length && cost->basis == BASIS_LEAST)
        text_puts(&note,
                  "a set was too intricate to count in full, so only a part of it is counted");
    const char *concerned = names_finish(&ops, "operations", c->arena);
    if (note.length && ops.count)
        text_printf(&note, "; this concerns %s", concerned);
    if (note.length)
        ARENA_PUSH(c->arena, cost->notes, cost->nnotes,
                   (CostNote){basis, text_finish(&note, c->arena)});
}

Cost *counter_summarise(Counter *c)
{
    const Kernel *kernel = c->sizes->kernel;
    Cost *cost = cost_new(c->arena);
    int nexternal = 0;
    for (int i = 0; i < kernel->ntensors; i++)
        nexternal += !tensor_is_local(kernel->tensors[i]);
    cost->precision = kernel->precision;
    cost->ops = c->ops; /* Closes up over the places of the loops. */
    cost->tensors = ARENA_ARRAY(c->arena, TensorCost, nexternal);
    for (int i = 0; i < kernel->nstmts; i++)
        if (c->ops[i].unfused)
            add_op(c, cost, kernel->stmts[i]);
    for (int i = 0; i < kernel->ntensors; i++)
        if (!tensor_is_local(kernel->tensors[i]))
            add_tensor(c, cost, kernel->tensors[i]);
    for (Basis basis = BASIS_SAMPLED; basis <= cost->basis; basis++)
        add_note(c, cost, basis);
    return cost;
}

/* A Python loop leaves a statement for each turn, so rows are merged to follow the source text. */
#include "solar/torch/graph_cost.h"

#include <string.h>

#include "solar/count/count.h"

typedef struct LineRows {
    int count;
    int *rows;
} LineRows;

typedef struct NoteList {
    int count;
    CostNote *notes;
} NoteList;

/* Passes the lowering's questions on to an oracle, and keeps what the answers assume. */
typedef struct OracleLog {
    Arena *arena;
    const Oracle *oracle;
    bool has_masks, hides_masks;
    NoteList of_values, of_masks;
} OracleLog;

static Basis weaker(Basis a, Basis b)
{
    return a > b ? a : b;
}

static OpCost *row_for(Arena *arena, Cost *cost, LineRows *line, const OpCost *op)
{
    for (int i = 0; cost->ops && i < line->count; i++)
        if (strcmp(cost->ops[line->rows[i]].kind, op->kind) == 0)
            return &cost->ops[line->rows[i]];
    ARENA_PUSH(arena, line->rows, line->count, cost->nops);
    ARENA_PUSH(arena, cost->ops, cost->nops,
               (OpCost){.name = op->name,
                        .kind = op->kind,
                        .line = op->line,
                        .work = work_new(arena),
                        .unfused = arena_mpz(arena)});
    return &cost->ops[cost->nops - 1];
}

static void merge_rows(Arena *arena, Cost *cost, const Source *reference)
{
    LineRows *lines = ARENA_ARRAY(arena, LineRows, reference->nlines + 1);
    const OpCost *ops = cost->ops;
    int count = cost->nops;
    cost->ops = NULL;
    cost->nops = 0;
    for (int i = 0; i < count; i++) {
        OpCost *row = row_for(arena, cost, &lines[ops[i].line], &ops[i]);
        row->file = reference->path;
        row->why = row->why ? row->why : ops[i].why;
        row->basis = weaker(row->basis, ops[i].basis);
        work_add(arena, &row->work, &ops[i].work);
        mpz_add(row->unfused, row->unfused, ops[i].unfused);
    }
}

static void add_notes(Arena *arena, Cost *cost, NoteList list)
{
    for (const CostNote *note = list.notes; list.count--; note++) {
        int i = 0;
        while (i < cost->nnotes && strcmp(cost->notes[i].text, note->text) != 0)
            i++;
        if (i == cost->nnotes)
            ARENA_PUSH(arena, cost->notes, cost->nnotes, *note);
        cost->basis = weaker(cost->basis, note->basis);
    }
}

static CostNote note_of(Arena *arena, const Json *assumption)
{
    const char *basis = json_get_string(assumption, "basis", "");
    const char *text = json_get_string(assumption, "text", "");
    int line = (int)json_get_integer(assumption, "line", 0);
    text = line ? arena_printf(arena, "line %d: %s", line, text) : arena_strdup(arena, text);
    if (strcmp(basis, "least") == 0)
        return (CostNote){BASIS_LEAST, text};
    return (CostNote){strcmp(basis, "sampled") == 0 ? BASIS_SAMPLED : BASIS_ASSUMED, text};
}

static void merge_notes(Arena *arena, Cost *cost, const Json *assumptions, const OracleLog *log)
{
    NoteList counted = {cost->nnotes, cost->notes};
    cost->notes = NULL;
    cost->nnotes = 0;
    JSON_EACH (assumption, assumptions)
        add_notes(arena, cost, (NoteList){1, (CostNote[]){note_of(arena, assumption)}});
    add_notes(arena, cost, log->of_values);
    add_notes(arena, cost, counted);
    add_notes(arena, cost, log->of_masks);
}

static const Json *ask_and_log(void *context, Arena *arena, const Json *question)
{
    static const Json nothing = {.kind = JSON_OBJECT};
    OracleLog *log = context;
    bool is_mask = strcmp(json_get_string(question, "want", ""), "values") != 0;
    if (!log->oracle || (is_mask && log->hides_masks))
        return &nothing;
    const Json *answer = log->oracle->ask(log->oracle->context, arena, question);
    NoteList *list = is_mask ? &log->of_masks : &log->of_values;
    log->has_masks |= is_mask && json_get(answer, "basis");
    if (json_get(answer, "text"))
        ARENA_PUSH(log->arena, list->notes, list->count, note_of(log->arena, answer));
    return answer;
}

/* True for a matrix product whose inner extent is 1, which is an outer product. */
static bool sums_nothing(const Json *node, const Json *values)
{
    const char *op = json_get_string(node, "op", "");
    if (strcmp(op, "mm.default") != 0 && strcmp(op, "bmm.default") != 0)
        return false;
    int64_t left = json_get_integer(json_get(json_get(node, "args"), "self"), "value", 0);
    const Json *shape =
        left >= 0 && left < values->count ? json_get(&values->items[left], "shape") : NULL;
    return shape && shape->count && shape->items[shape->count - 1].integer == 1;
}

/* The IR no longer shows that these were written as matrix products. */
static void explain_outer_products(Arena *arena, Cost *cost, const Json *graph, int nlines)
{
    bool *has_one = ARENA_ARRAY(arena, bool, nlines + 1);
    JSON_EACH (node, json_get(graph, "nodes")) {
        int64_t line = json_get_integer(node, "line", 0);
        if (line >= 0 && line <= nlines && sums_nothing(node, json_get(graph, "values")))
            has_one[line] = true;
    }
    for (int i = 0; i < cost->nops; i++) {
        OpCost *op = &cost->ops[i];
        if (has_one[op->line] && !op->why && strcmp(op->kind, "reduction") == 0)
            op->why = "an outer product sums nothing";
    }
}

/* Why a row has more FLOPs than the shapes of PyTorch's matrix operators suggest, or NULL. */
static const char *hidden_work(const OpCost *op)
{
    if (strcmp(op->name, "scaled_mm") == 0 && op->work.by_format[FMT_E2M1])
        return "each byte holds two FP4 values";
    bool is_sum = strcmp(op->name, "sum") == 0 || strcmp(op->name, "mean") == 0;
    return is_sum && mpz_sgn(op->work.contraction) ? "a matrix product written as a sum" : NULL;
}

static void explain_hidden_work(Arena *arena, Cost *cost)
{
    for (int i = 0; i < cost->nops; i++) {
        OpCost *op = &cost->ops[i];
        const char *why = hidden_work(op);
        if (why)
            op->why = op->why ? arena_printf(arena, "%s; %s", why, op->why) : why;
    }
}

static void explain_tensor(Cost *cost, const char *name, const char *why)
{
    for (int i = 0; i < cost->ntensors; i++)
        if (!cost->tensors[i].why && strcmp(cost->tensors[i].name, name) == 0)
            cost->tensors[i].why = why;
}

/* The IR declares only the storage behind an output. */
static void explain_broadcast(Cost *cost, const LoweredOutput *output)
{
    bool repeats = false;
    for (int axis = 0; axis < output->rank; axis++)
        repeats |= output->shape[axis] > 1 && output->strides[axis] == 0;
    if (repeats)
        explain_tensor(cost, output->tensor->name, "returned as a broadcast view of this");
}

/* Such a tensor only shows the counter what is needed, or what is data. */
static void drop_unmoved(Cost *cost, const char *name)
{
    for (TensorCost *t = cost->tensors; t < cost->tensors + cost->ntensors; t++)
        if (strcmp(t->name, name) == 0) {
            mpz_sub(cost->read, cost->read, t->read);
            mpz_sub(cost->written, cost->written, t->written);
            mpz_set_ui(t->read, 0);
            mpz_set_ui(t->written, 0);
            t->why = "need never be in memory";
        }
}

/* Inputs that the lowered program computes for itself keep their rows in the report. */
static void add_constants(Arena *arena, Cost *cost, const Json *constants)
{
    TensorCost *rows = NULL;
    int count = 0;
    JSON_EACH (constant, constants) {
        const Json *extents = json_get(constant, "shape");
        TensorCost row = {
            json_get_string(constant, "name", ""), ROLE_INPUT,
            .declared = arena_mpz(arena),          .read = arena_mpz(arena),
            .written = arena_mpz(arena),           .why = "a fixed mask, which is computed"};
        if (!json_is(extents, JSON_ARRAY) ||
            !format_find(json_get_string(constant, "dtype", ""), &row.format))
            continue;
        int64_t *shape = ARENA_ARRAY(arena, int64_t, extents->count);
        mpz_set_ui(row.declared, (unsigned long)format_bytes(row.format, 1));
        JSON_EACH (extent, extents)
            mpz_mul_si(row.declared, row.declared, shape[row.rank++] = extent->integer);
        row.shape = shape;
        ARENA_PUSH(arena, rows, count, row);
    }
    for (int i = 0; i < cost->ntensors; i++)
        ARENA_PUSH(arena, rows, count, cost->tensors[i]);
    cost->tensors = rows;
    cost->ntensors = count;
}

static Cost *count_lowered(Arena *arena, const Lowered *lowered, Diag *diag)
{
    const Sizes *sizes = lowered ? sizes_bind(arena, lowered->kernel, NULL, 0, diag) : NULL;
    return sizes ? count_kernel(arena, sizes, (ValueSource){0}, diag) : NULL;
}

static bool same_bound(const Cost *a, const Cost *b)
{
    return mpz_cmp(a->work.contraction, b->work.contraction) == 0 &&
           mpz_cmp(a->read, b->read) == 0 && mpz_cmp(a->written, b->written) == 0;
}

Cost *graph_cost(Arena *arena, const Json *graph, const Source *reference, const Oracle *oracle,
                 Diag *diag)
{
    OracleLog log = {.arena = arena, .oracle = oracle};
    Oracle logged = {ask_and_log, &log};
    const Lowered *lowered = lower_graph(arena, graph, reference, &logged, diag);
    Cost *cost = count_lowered(arena, lowered, diag);
    /* A result does not rest on the values of masks that spare nothing. */
    if (cost && log.has_masks && cost->basis != BASIS_EXACT) {
        log.hides_masks = true;
        Cost *plain =
            count_lowered(arena, lower_graph(arena, graph, reference, &logged, diag), diag);
        if (!plain || same_bound(cost, plain)) {
            cost = plain;
            log.of_masks.count = 0;
        }
    }
    if (!lowered || !cost)
        return NULL;
    merge_rows(arena, cost, reference);
    explain_outer_products(arena, cost, graph, reference->nlines);
    explain_hidden_work(arena, cost);
    add_constants(arena, cost, json_get(graph, "constants"));
    JSON_EACH (name, json_get(graph, "unmoved"))
        if (name->kind == JSON_STRING)
            drop_unmoved(cost, name->string);
    JSON_EACH (name, json_get(graph, "broadcasts"))
        if (name->kind == JSON_STRING)
            explain_tensor(cost, name->string, "passed as a broadcast view of this");
    for (int i = 0; i < lowered->noutputs; i++)
        explain_broadcast(cost, &lowered->outputs[i]);
    merge_notes(arena, cost, json_get(graph, "assumptions"), &log);
    return cost;
}

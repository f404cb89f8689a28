/* A Python loop leaves a statement for each turn, so rows are merged to follow the source text. */
#include "solar/torch/graph_cost.h"

#include <string.h>

#include "einsum/lower/lower.h"
#include "solar/count/count.h"

typedef struct LineRows {
    int count;
    int *rows;
} LineRows;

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

static void add_note(Arena *arena, Cost *cost, CostNote note)
{
    for (int i = 0; i < cost->nnotes; i++)
        if (strcmp(cost->notes[i].text, note.text) == 0)
            return;
    ARENA_PUSH(arena, cost->notes, cost->nnotes, note);
    cost->basis = weaker(cost->basis, note.basis);
}

static void merge_notes(Arena *arena, Cost *cost, const Json *assumptions)
{
    const CostNote *notes = cost->notes;
    int count = cost->nnotes;
    cost->notes = NULL;
    cost->nnotes = 0;
    JSON_EACH (assumption, assumptions) {
        bool sampled = strcmp(json_get_string(assumption, "basis", ""), "sampled") == 0;
        const char *text = json_get_string(assumption, "text", "");
        int line = (int)json_get_integer(assumption, "line", 0);
        text = line ? arena_printf(arena, "line %d: %s", line, text) : text;
        add_note(arena, cost, (CostNote){sampled ? BASIS_SAMPLED : BASIS_ASSUMED, text});
    }
    for (int i = 0; i < count; i++)
        add_note(arena, cost, notes[i]);
}

Cost *graph_cost(Arena *arena, const Json *graph, const Source *reference, Diag *diag)
{
    const Lowered *lowered = lower_graph(arena, graph, reference, diag);
    const Sizes *sizes = lowered ? sizes_bind(arena, lowered->kernel, NULL, 0, diag) : NULL;
    Cost *cost = sizes ? count_kernel(arena, sizes, (ValueSource){0}, diag) : NULL;
    if (!cost)
        return NULL;
    merge_rows(arena, cost, reference);
    merge_notes(arena, cost, json_get(graph, "assumptions"));
    return cost;
}

/* Lowers a graph node by node: finds each operator's rule, and keeps track of the known values. */
#include "einsum/lower/lower.h"

#include <stdlib.h>
#include <string.h>

#include "einsum/lower/rules/rules.h"

static const Rule *const tables[] = {
    elementwise_rules, formula_rules,   random_rules,  creation_rules, layout_rules,
    indexing_rules,    reduction_rules, norm_rules,    product_rules,  sliding_rules,
    resample_rules,    order_rules,     complex_rules, solve_rules};

typedef struct RuleIndex {
    int count;
    Rule *rules; /* By name. */
} RuleIndex;

static int compare_rules(const void *a, const void *b)
{
    return strcmp(((const Rule *)a)->name, ((const Rule *)b)->name);
}

static RuleIndex index_rules(Arena *arena)
{
    RuleIndex index = {0};
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const Rule *rule = tables[i]; rule->name; rule++)
            ARENA_PUSH(arena, index.rules, index.count, *rule);
    INVARIANT(index.rules);
    qsort(index.rules, index.count, sizeof(Rule), compare_rules);
    return index;
}

const char **lower_operators(Arena *arena)
{
    RuleIndex index = index_rules(arena);
    const char **names = ARENA_ARRAY(arena, const char *, index.count + 1);
    for (int i = 0; i < index.count; i++)
        names[i] = index.rules[i].name;
    return names;
}

static const Rule *find_rule(Lowering *l, const RuleIndex *index)
{
    const char *overload = strrchr(l->op, '.');
    size_t length = overload ? (size_t)(overload - l->op) : strlen(l->op);
    if (length > 1 && l->op[length - 1] == '_' && l->op[length - 2] != '_')
        length--;
    Rule wanted = {.name = arena_strndup(l->scratch, l->op, length)};
    const Rule *rule = bsearch(&wanted, index->rules, index->count, sizeof(Rule), compare_rules);
    if (!rule)
        lower_unsupported(l, "there is no rule for this operator");
    return rule;
}

/* Marks the tensors among the arguments as read, and returns whether one of them is complex. */
static bool mark_operands(Lowering *l, const Json *arguments)
{
    bool complex = false;
    JSON_EACH (argument, arguments) {
        if (argument->kind == JSON_ARRAY) {
            complex |= mark_operands(l, argument);
        } else if (is_tensor(argument)) {
            graph_value(l, argument)->storage->is_read = true;
            complex |= graph_value(l, argument)->complex;
        }
    }
    return complex;
}

static void enter_node(Lowering *l, const Json *node, const Source *source)
{
    int line = (int)json_get_integer(node, "line", 0);
    l->builder.span = source ? source_line(source, line) : NOWHERE;
    l->op = graph_member(l, node, "op", JSON_STRING)->string;
    l->args = graph_member(l, node, "args", JSON_OBJECT);
    l->results = graph_member(l, node, "results", JSON_ARRAY);
    l->nvariables = 0;
}

static void find_uses(Lowering *l, const Json *nodes, const Json *outputs, const Source *source)
{
    for (int i = 0; i < nodes->count; i++) {
        enter_node(l, &nodes->items[i], source);
        mark_operands(l, l->args);
        JSON_EACH (id, l->results)
            if (id->kind != JSON_NULL)
                graph_value(l, id)->storage->last_write = i;
    }
    mark_operands(l, outputs);
}

typedef struct KnownList {
    const Json *record;
    struct KnownList *next;
} KnownList;

/* Entry 0 has the records of the inputs, and entry n + 1 those of node n. */
static KnownList **known_by_node(Lowering *l, const Json *records, int nnodes)
{
    KnownList **lists = ARENA_ARRAY(l->scratch, KnownList *, nnodes + 1);
    JSON_EACH (record, records) {
        int64_t node = graph_member(l, record, "node", JSON_INTEGER)->integer;
        int64_t storage = graph_member(l, record, "storage", JSON_INTEGER)->integer;
        if (node < -1 || node >= nnodes || storage < 0 || storage >= l->nstorages)
            lower_malformed(l, "known values name no node or no storage");
        KnownList entry = {record, lists[node + 1]};
        lists[node + 1] = arena_copy(l->scratch, &entry, 1, sizeof entry);
    }
    return lists;
}

static void note_known(Lowering *l, const KnownList *list)
{
    for (; list; list = list->next) {
        Storage *storage = &l->storages[json_get_integer(list->record, "storage", 0)];
        storage->known = list->record;
        storage->lookup = NULL;
    }
}

static void note_masks(Lowering *l, const KnownList *list)
{
    for (; list && l->follows_masks; list = list->next)
        mask_apply(l, &l->storages[json_get_integer(list->record, "storage", 0)], list->record);
}

static void apply_rule(Lowering *l, const Rule *rule)
{
    bool complex = mark_operands(l, l->args), empty = true;
    JSON_EACH (id, l->results)
        if (id->kind != JSON_NULL) {
            const Value *value = graph_value(l, id);
            if (value->format == FMT_COUNT)
                lower_unsupported(l, "the dtype %s is not supported", value->dtype);
            complex |= value->complex;
            empty &= window_size(&value->window) == 0;
        }
    l->name = rule->name + strspn(rule->name, "_");
    if (empty)
        return;
    if (complex && !rule->takes_complex)
        lower_complex_arithmetic(l, rule->name);
    else
        rule->lower(l, rule->variant);
}

static void lower_inputs(Lowering *l, const Json *inputs, Lowered *lowered)
{
    lowered->inputs = ARENA_ARRAY(l->builder.arena, Tensor *, inputs->count);
    JSON_EACH (input, inputs) {
        const char *name = graph_member(l, input, "name", JSON_STRING)->string;
        Value *value = graph_value(l, input);
        l->op = arena_printf(l->scratch, "the input '%s'", name);
        storage_bind_input(l, value, name);
        lowered->inputs[lowered->ninputs++] = value->storage->tensor;
    }
}

static Lowered *lower_all(Lowering *l, const Json *graph, const Source *source)
{
    Lowered *lowered = ARENA_NEW(l->builder.arena, Lowered);
    const Json *nodes = graph_member(l, graph, "nodes", JSON_ARRAY);
    const Json *outputs = graph_member(l, graph, "outputs", JSON_ARRAY);
    RuleIndex index = index_rules(l->scratch);
    graph_read_values(l, graph);
    find_uses(l, nodes, outputs, source);
    KnownList **known = known_by_node(l, json_get(graph, "known"), nodes->count);
    KnownList **masks = known_by_node(l, json_get(graph, "masks"), nodes->count);

    l->builder.span = l->builder.kernel->span;
    lower_inputs(l, graph_member(l, graph, "inputs", JSON_ARRAY), lowered);
    note_known(l, known[0]);
    note_masks(l, masks[0]);
    for (l->node = 0; l->node < nodes->count; l->node++) {
        enter_node(l, &nodes->items[l->node], source);
        apply_rule(l, find_rule(l, &index));
        note_known(l, known[l->node + 1]);
        note_masks(l, masks[l->node + 1]);
    }
    lower_outputs(l, outputs, lowered);
    lowered->kernel = l->builder.kernel;
    return lowered;
}

static void refuse_shapes(void *context)
{
    Lowering *l = context;
    lower_malformed(l, "the operands of %s do not fit each other", l->op);
}

static Lowered *lower_or_fail(Lowering *l, const Json *graph, const Source *source)
{
    l->terms->refuse = refuse_shapes;
    l->terms->context = l;
    if (setjmp(l->failure))
        return NULL;
    return lower_all(l, graph, source);
}

static Lowered *lower(Arena *arena, const Json *graph, const Source *source, const Oracle *oracle,
                      bool follows_masks, Diag *diag)
{
    const char *name = arena_strdup(arena, json_get_string(graph, "name", "traced"));
    Terms terms = {.arena = arena_new()};
    Lowering l = {.builder = build_kernel(arena, name, source ? source_line(source, 1) : NOWHERE),
                  .terms = &terms,
                  .scratch = terms.arena,
                  .diag = diag,
                  .oracle = oracle,
                  .follows_masks = follows_masks,
                  .node = -1,
                  .op = "the graph"};
    Lowered *lowered = lower_or_fail(&l, graph, source);
    arena_free(terms.arena);
    return lowered;
}

Lowered *lower_graph(Arena *arena, const Json *graph, const Source *source, const Oracle *oracle,
                     Diag *diag)
{
    return lower(arena, graph, source, oracle, true, diag);
}

Lowered *lower_graph_unmasked(Arena *arena, const Json *graph, const Source *source,
                              const Oracle *oracle, Diag *diag)
{
    return lower(arena, graph, source, oracle, false, diag);
}

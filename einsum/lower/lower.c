/* Lowers a graph node by node, each by the rule of its operator. */
#include "einsum/lower/lower.h"

#include <string.h>

#include "einsum/lower/rules/rules.h"
#include "einsum/support/table.h"

static const OperatorRule *const tables[] = {
    elementwise_rules, formula_rules,   random_rules,  creation_rules, layout_rules,
    indexing_rules,    reduction_rules, norm_rules,    product_rules,  sliding_rules,
    resample_rules,    order_rules,     complex_rules, solve_rules,    opaque_rules};

/* Files a rule under each name, and returns the names, ended by NULL. */
static const char **index_rules(Arena *arena, HashTable *index)
{
    const char **names = NULL;
    int count = 0;
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const OperatorRule *row = tables[i]; row->name; row++)
            for (char *rest = arena_strdup(arena, row->name); rest;) {
                OperatorRule *rule = arena_copy(arena, row, 1, sizeof *row);
                rule->name = strsep(&rest, " ");
                if (tables[i] == elementwise_rules || tables[i] == formula_rules ||
                    tables[i] == layout_rules)
                    rule->traits |= KEEPS_PATTERN;
                *table_slot(arena, index, rule->name) = rule;
                ARENA_PUSH(arena, names, count, rule->name);
            }
    ARENA_PUSH(arena, names, count, NULL);
    return names;
}

const char **lower_operators(Arena *arena)
{
    return index_rules(arena, &(HashTable){0});
}

static const OperatorRule *find_rule(Lowering *l, const HashTable *index)
{
    static const OperatorRule none = {.name = ""};
    const char *overload = strrchr(l->op, '.');
    size_t length = overload ? (size_t)(overload - l->op) : strlen(l->op);
    if (length > 1 && l->op[length - 1] == '_' && l->op[length - 2] != '_')
        length--;
    const OperatorRule *rule = table_get(index, arena_strndup(l->scratch, l->op, length));
    return rule ? rule : &none;
}

/* Adds the tensors among the arguments to the node, and marks them as read. */
static void add_operands(Lowering *l, GraphNode *node, const Json *arguments, const char *name)
{
    JSON_EACH (argument, arguments) {
        const char *key = argument->key ? argument->key : name;
        if (argument->kind == JSON_ARRAY) {
            add_operands(l, node, argument, key);
        } else if (is_tensor(argument)) {
            const GraphValue *value = graph_value(l, argument);
            value->storage->is_read = true;
            ARENA_PUSH(l->scratch, node->operands, node->noperands,
                       (NodeOperand){key, value, value->storage->version, false});
        }
    }
}

static void enter_node(Lowering *l, const Json *node, const Source *source)
{
    l->line = (int)json_get_integer(node, "line", 0);
    l->builder.span = source ? source_line(source, l->line) : NOWHERE;
    l->op = graph_member(l, node, "op", JSON_STRING)->string;
    l->args = graph_member(l, node, "args", JSON_OBJECT);
    l->results = graph_member(l, node, "results", JSON_ARRAY);
    l->nvariables = 0;
}

static void read_node(Lowering *l, const Json *json, const OperatorRule *rule)
{
    GraphNode *node = &l->nodes[l->nnodes];
    *node = (GraphNode){.json = json, .rule = rule};
    add_operands(l, node, l->args, "");
    JSON_EACH (id, l->results)
        if (id->kind != JSON_NULL) {
            Storage *storage = graph_value(l, id)->storage;
            storage->version = ARENA_NEW(l->scratch, StorageVersion);
            *storage->version = (StorageVersion){.storage = storage, .node = l->nnodes};
            storage->last_write = l->nnodes;
            storage->nwrites++;
            ARENA_PUSH(l->scratch, node->results, node->nresults, storage->version);
        }
    l->nnodes++;
}

static void enter_version(Lowering *l, StorageVersion *version)
{
    version->storage->version = version;
    version->storage->lookup = NULL;
    bool restored =
        version->is_applied && !version->is_pattern && restore_regions(l, version->storage);
    if (!restored || !version->want || strcmp(version->want, "scatter") != 0)
        mask_resolve(l, version->storage);
}

static void apply_rule(Lowering *l, const GraphNode *node)
{
    const OperatorRule *rule = node->rule;
    if (!rule->lower)
        lower_unsupported(l, "there is no rule for this operator");
    bool complex = false, empty = true;
    for (int i = 0; i < node->noperands; i++)
        complex |= node->operands[i].value->complex;
    JSON_EACH (id, l->results)
        if (id->kind != JSON_NULL) {
            const GraphValue *value = graph_value(l, id);
            if (value->format == FMT_COUNT)
                lower_unsupported(l, "the dtype %s is not supported", value->dtype);
            complex |= value->complex;
            empty &= window_size(&value->window) == 0;
        }
    l->name = rule->name + strspn(rule->name, "_");
    if (empty)
        return;
    if (complex && !(rule->traits & COMPLEX_TOO))
        lower_complex_arithmetic(l, rule->name);
    else
        rule->lower(l, rule->variant);
}

static void lower_inputs(Lowering *l, const Json *inputs, Lowered *lowered)
{
    lowered->inputs = ARENA_ARRAY(l->builder.arena, Tensor *, inputs->count);
    JSON_EACH (input, inputs) {
        const char *name = graph_member(l, input, "name", JSON_STRING)->string;
        GraphValue *value = graph_value(l, input);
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
    HashTable index = {0};
    index_rules(l->builder.arena, &index); /* Tensors are named after rules. */
    graph_read_values(l, graph);
    l->nodes = ARENA_ARRAY(l->scratch, GraphNode, nodes->count);
    JSON_EACH (json, nodes) {
        enter_node(l, json, source);
        read_node(l, json, find_rule(l, &index));
    }
    stages_find(l);
    GraphNode caller = {0};
    add_operands(l, &caller, outputs, "");

    l->builder.span = l->builder.kernel->span;
    lower_inputs(l, graph_member(l, graph, "inputs", JSON_ARRAY), lowered);
    find_masks(l, &caller);
    for (int i = 0; i < l->nstorages; i++)
        enter_version(l, &l->storages[i].passed);
    stages_assign(l, lowered, -1);
    for (l->node = 0; l->node < nodes->count; l->node++) {
        const GraphNode *node = &l->nodes[l->node];
        enter_node(l, node->json, source);
        if (l->keeps_stages_apart)
            stages_hand_over(l, lowered, node);
        l->terms->gain = node->gain;
        l->terms->exists = result_is_applied(l) ? mask_exists : NULL;
        apply_rule(l, node);
        l->terms->gain = 0;
        l->terms->exists = NULL;
        for (int i = 0; i < node->nresults; i++)
            enter_version(l, node->results[i]);
        stages_assign(l, lowered, l->node);
    }
    lower_outputs(l, outputs, lowered);
    stages_assign_outputs(l, lowered, &caller);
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
    l->terms->project = mask_project;
    l->terms->context = l;
    if (setjmp(l->failure))
        return NULL;
    return lower_all(l, graph, source);
}

static Lowered *lower(Arena *arena, const Json *graph, const Source *source, const Oracle *oracle,
                      bool keeps_stages_apart, Diag *diag)
{
    const char *name = arena_strdup(arena, json_get_string(graph, "name", "traced"));
    Terms terms = {.arena = arena_new()};
    Lowering l = {.builder = build_kernel(arena, name, source ? source_line(source, 1) : NOWHERE),
                  .terms = &terms,
                  .scratch = terms.arena,
                  .diag = diag,
                  .oracle = oracle,
                  .keeps_stages_apart = keeps_stages_apart,
                  .node = -1,
                  .op = "the graph"};
    Lowered *lowered = lower_or_fail(&l, graph, source);
    arena_free(terms.arena);
    return lowered;
}

Lowered *lower_graph(Arena *arena, const Json *graph, const Source *source, const Oracle *oracle,
                     Diag *diag)
{
    return lower(arena, graph, source, oracle, false, diag);
}

Lowered *lower_graph_in_stages(Arena *arena, const Json *graph, const Source *source,
                               const Oracle *oracle, Diag *diag)
{
    return lower(arena, graph, source, oracle, true, diag);
}

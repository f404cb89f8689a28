/* Graphs for tests, and what is done with them. */
#include "tests/lower/graphs.h"

#include <string.h>

#include "einsum/compile.h"
#include "einsum/interp/interp.h"
#include "einsum/ir/print.h"
#include "solar/count/count.h"

Window shape_of(int rank, const int64_t *extents)
{
    Window window = {.rank = rank};
    memcpy(window.shape, extents, rank * sizeof *extents);
    return window_row_major(&window);
}

int graph_setup(void **state)
{
    Arena *arena = arena_new();
    Graph *g = *state = ARENA_NEW(arena, Graph);
    g->arena = arena;
    return 0;
}

void graph_clear(Graph *g)
{
    Text *texts[] = {&g->values, &g->inputs, &g->nodes, &g->outputs, &g->answers, &g->asked};
    for (int i = 0; i < COUNT_OF(texts); i++)
        text_free(texts[i]);
    *g = (Graph){.arena = g->arena};
}

int graph_teardown(void **state)
{
    Graph *g = *state;
    graph_clear(g);
    arena_free(g->arena);
    return 0;
}

static Text *next_item(Text *list)
{
    text_puts(list, list->length ? ", " : "");
    return list;
}

static void put_list(Text *out, const char *key, const int64_t *items, int count)
{
    text_printf(out, ", '%s': [", key);
    for (int i = 0; i < count; i++)
        text_printf(out, "%s%lld", i ? ", " : "", (long long)items[i]);
    text_putc(out, ']');
}

View view(Graph *g, View base, Window window)
{
    text_printf(next_item(&g->values), "{'storage': %d, 'dtype': '%s', 'offset': %lld",
                base.storage, base.dtype, (long long)window.offset);
    put_list(&g->values, "shape", window.shape, window.rank);
    put_list(&g->values, "strides", window.strides, window.rank);
    text_putc(&g->values, '}');
    int id = g->nvalues++;
    return (View){arena_printf(g->arena, "{'value': %d}", id), base.dtype, id, base.storage,
                  window};
}

static View new_storage(Graph *g, const char *dtype, Window window)
{
    return view(g, (View){.dtype = dtype, .storage = g->nstorages++}, window);
}

View input(Graph *g, const char *name, const char *dtype, Window window)
{
    View value = new_storage(g, dtype, window);
    text_printf(next_item(&g->inputs), "{'name': '%s', 'value': %d}", name, value.id);
    return value;
}

View transposed(Graph *g, View base)
{
    Window window = base.window;
    for (int i = 1; i <= 2; i++) {
        window.shape[window.rank - i] = base.window.shape[window.rank - 3 + i];
        window.strides[window.rank - i] = base.window.strides[window.rank - 3 + i];
    }
    return view(g, base, window);
}

View sliced(Graph *g, View base, int axis, int64_t begin, int64_t end)
{
    Window window = base.window;
    window.offset += begin * window.strides[axis];
    window.shape[axis] = end - begin;
    return view(g, base, window);
}

static void open_node(Graph *g, const char *op, View written)
{
    text_printf(next_item(&g->nodes), "{'op': '%s', 'results': [%d], 'line': %d, 'args': {", op,
                written.id, ++g->nnodes);
}

View node(Graph *g, const char *op, const char *dtype, Window window, const char *arguments, ...)
{
    View value = new_storage(g, dtype, window);
    open_node(g, op, value);
    va_list list;
    va_start(list, arguments);
    text_vprintf(&g->nodes, arguments, list);
    va_end(list);
    text_puts(&g->nodes, "}}");
    return value;
}

void in_place(Graph *g, const char *op, View self, const char *arguments, ...)
{
    open_node(g, op, self);
    text_printf(&g->nodes, "'self': %s, ", self.json);
    va_list list;
    va_start(list, arguments);
    text_vprintf(&g->nodes, arguments, list);
    va_end(list);
    text_puts(&g->nodes, "}}");
}

void output(Graph *g, View value)
{
    text_printf(next_item(&g->outputs), "{'name': 'out%d', 'value': %d}", g->noutputs++, value.id);
}

void answer(Graph *g, View value, const char *members)
{
    text_printf(next_item(&g->answers), "'%d %d': {%s}", value.storage, g->nnodes - 1, members);
}

static const Json *parsed(Arena *arena, char *text)
{
    Diag diag = diag_to_stderr();
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    const Json *json = json_parse(arena, source_from_text(arena, "g", text, strlen(text)), &diag);
    assert_non_null(json);
    return json;
}

static const Json *ask(void *context, Arena *arena, const Json *question)
{
    Graph *g = context;
    int storage = (int)json_get_integer(question, "storage", -2);
    int node = (int)json_get_integer(question, "node", -2);
    text_printf(&g->asked, "%s %d %s;", json_get_string(question, "want", ""), node,
                json_get_string(question, "origin", ""));
    const Json *all = parsed(arena, arena_printf(arena, "{%s}", text_string(&g->answers)));
    const Json *found = json_get(all, arena_printf(arena, "%d %d", storage, node));
    return found || g->oracle_fails ? found : parsed(arena, arena_strdup(arena, "{}"));
}

Lowered *try_lowering(Graph *g, Diag *diag)
{
    static const char reference[] = "first\nsecond\nthird\n";
    char *text =
        arena_printf(g->arena, "{'values': [%s], 'inputs': [%s], 'nodes': [%s], 'outputs': [%s]}",
                     text_string(&g->values), text_string(&g->inputs), text_string(&g->nodes),
                     text_string(&g->outputs));
    const Json *graph = parsed(g->arena, text);
    text_clear(&g->asked);
    return lower_graph(g->arena, graph,
                       source_from_text(g->arena, "ref.py", reference, strlen(reference)),
                       &(Oracle){ask, g}, diag);
}

Lowered *lowered(Graph *g)
{
    Diag diag = diag_to_stderr();
    Lowered *program = try_lowering(g, &diag);
    assert_non_null(program);
    return program;
}

static const Sizes *sizes_of(Graph *g, const Kernel *kernel)
{
    Diag diag = diag_to_stderr();
    const Sizes *sizes = sizes_bind(g->arena, kernel, NULL, 0, &diag);
    assert_non_null(sizes);
    return sizes;
}

static const Cost *cost_of(Graph *g, const Kernel *kernel)
{
    Diag diag = diag_to_stderr();
    const Cost *cost = count_kernel(g->arena, sizes_of(g, kernel), (ValueSource){0}, &diag);
    assert_non_null(cost);
    return cost;
}

const Cost *counted(Graph *g)
{
    const Kernel *kernel = lowered(g)->kernel;
    Text text = {0};
    kernel_print(&text, kernel);
    const char *printed = text_finish(&text, g->arena);
    Diag diag = {0};
    const Program *program = einsum_compile(
        g->arena, source_from_text(g->arena, "k.ein", printed, strlen(printed)), &diag);
    const char *messages = text_finish(&diag.log, g->arena);
    if (!program) {
        fail_msg("%s", messages);
        return NULL;
    }
    const Cost *cost = cost_of(g, kernel), *again = cost_of(g, program->kernels[0]);
    assert_int_equal(mpz_cmp(cost->work.contraction, again->work.contraction), 0);
    assert_int_equal(mpz_cmp(cost->work.vector, again->work.vector), 0);
    assert_int_equal(mpz_cmp(cost->read, again->read), 0);
    assert_int_equal(mpz_cmp(cost->written, again->written), 0);
    assert_int_equal(cost->basis, again->basis);
    return cost;
}

void **interpreted(Graph *g, const Lowered *program, void *const *inputs)
{
    const Kernel *kernel = program->kernel;
    const Sizes *sizes = sizes_of(g, kernel);
    void **arrays = ARENA_ARRAY(g->arena, void *, kernel->ntensors);
    for (int i = 0; i < kernel->ntensors; i++)
        if (!tensor_is_local(kernel->tensors[i]))
            arrays[i] = ARENA_ARRAY(g->arena, double, sizes_elements(sizes, kernel->tensors[i]));
    for (int i = 0; i < program->ninputs; i++)
        arrays[program->inputs[i]->id] = inputs[i];
    Diag diag = diag_to_stderr();
    assert_true(interpret(sizes, arrays, &diag));
    return arrays;
}

int64_t element_offset(const Window *window, int64_t position)
{
    int64_t offset = window->offset;
    for (int i = window->rank - 1; i >= 0; i--) {
        offset += position % window->shape[i] * window->strides[i];
        position /= window->shape[i];
    }
    return offset;
}

double output_element(const LoweredOutput *result, void *const *arrays, int64_t position)
{
    Window window = {.rank = result->rank, .offset = result->offset};
    memcpy(window.shape, result->shape, sizeof window.shape);
    memcpy(window.strides, result->strides, sizeof window.strides);
    return format_load(result->tensor->format, arrays[result->tensor->id],
                       element_offset(&window, position));
}

int64_t draw(uint64_t *seed, int64_t n)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)((*seed >> 33) % (uint64_t)n);
}

/* Nodes are named by number, so a user's names appear only inside quoted labels. An edge leads from
 * each statement that wrote a tensor to one that reads it; it is dashed where the tensor is an
 * index. */
#include "solar/report/dot.h"

#include <unistd.h>

#include "einsum/ir/print.h"
#include "einsum/support/process.h"
#include "einsum/support/utf8.h"
#include "solar/report/table.h"

enum { LINE_WIDTH = 48, MOST_CHARACTERS = 240, LAYOUT_TIMEOUT_S = 120 };

typedef struct Writers {
    int count;
    const Stmt **stmts;
} Writers;

typedef struct Graph {
    Text *out;
    Arena *arena;
    Writers *writers;   /* By tensor. */
    const Stmt **shown; /* By tensor: the last statement whose reading of it has its edges. */
    const Stmt *reader;
    bool indexing;
} Graph;

/* Graphviz reads escapes after a backslash and entities after an ampersand. */
static void put_label(Text *out, const char *label)
{
    Text safe = {0};
    put_styled(&safe, label, STYLE_PLAIN, false);
    const char *next = text_string(&safe);
    text_puts(out, "label=\"");
    for (int count = 0, column = 0; *next && count < MOST_CHARACTERS; count++, column++) {
        const char *start = next;
        int32_t code = utf8_next(&next);
        if (code == ' ' && column >= LINE_WIDTH) {
            text_puts(out, "\\n");
            column = 0;
        } else if (code == '&') {
            text_puts(out, "&amp;");
        } else {
            text_puts(out, code == '"' || code == '\\' ? "\\" : "");
            text_append(out, start, (size_t)(next - start));
        }
    }
    text_puts(out, *next ? " ...\"" : "\"");
    text_free(&safe);
}

static void put_tensor(const Graph *graph, const Tensor *tensor)
{
    Text label = {0};
    text_printf(&label, "%s: ", tensor->name);
    tensor_print_type(&label, tensor);
    text_printf(graph->out, "  t%d [", tensor->id);
    put_label(graph->out, text_finish(&label, graph->arena));
    text_printf(graph->out, ", style=filled, fillcolor=\"%s\"];\n",
                tensor->role == ROLE_INPUT ? "#dbeafe" : "#d1fae5");
}

static const char *assignment_label(Arena *arena, const Stmt *stmt)
{
    Text label = {0};
    Tensor *target = stmt->target;
    expr_print(&label, &(Expr){EXPR_READ, .nargs = target->rank, .args = stmt->subscripts,
                               .tensor = target});
    text_puts(&label, stmt->kind == STMT_ADD ? " += " : " = ");
    expr_print(&label, stmt->value);
    return text_finish(&label, arena);
}

static const char *intrinsic_label(Arena *arena, const Stmt *stmt)
{
    const Tensor *second = stmt->results[1], *other = stmt->operands[1];
    return arena_printf(arena, "%s%s%s = %s(%s%s%s)", stmt->results[0]->name, second ? ", " : "",
                        second ? second->name : "", intrinsics[stmt->intrinsic].name,
                        stmt->operands[0]->name, other ? ", " : "", other ? other->name : "");
}

static const char *loop_label(Arena *arena, const Stmt *loop)
{
    Text label = {0};
    text_puts(&label, loop->kind == STMT_SCAN ? "scan" : "for");
    for (int i = 0; i < loop->domain.nindices; i++)
        text_printf(&label, "%s %s", i ? "," : "", loop->domain.indices[i]->name);
    return text_finish(&label, arena);
}

static bool is_loop(const Stmt *stmt)
{
    return stmt->kind == STMT_FOR || stmt->kind == STMT_SCAN;
}

static void add_writer(Graph *graph, const Tensor *tensor, const Stmt *stmt)
{
    Writers *writers = tensor ? &graph->writers[tensor->id] : NULL;
    if (writers)
        ARENA_PUSH(graph->arena, writers->stmts, writers->count, stmt);
}

static void put_block(Graph *graph, const Block *block)
{
    for (int i = 0; i < block->count; i++) {
        const Stmt *stmt = block->stmts[i];
        if (is_loop(stmt)) {
            text_printf(graph->out, "  subgraph cluster_%d {\n  ", stmt->id);
            put_label(graph->out, loop_label(graph->arena, stmt));
            text_puts(graph->out, "; labeljust=l; style=\"rounded,dashed\";\n");
            put_block(graph, &stmt->body);
            text_puts(graph->out, "  }\n");
            continue;
        }
        bool intrinsic = stmt->kind == STMT_INTRINSIC;
        text_printf(graph->out, "  s%d [", stmt->id);
        put_label(graph->out, (intrinsic ? intrinsic_label : assignment_label)(graph->arena, stmt));
        text_puts(graph->out, intrinsic || stmt->value->uses & USES_REDUCE
                                  ? ", fillcolor=\"#ffedd5\"];\n"
                                  : "];\n");
        add_writer(graph, stmt->target, stmt);
        add_writer(graph, stmt->results[0], stmt);
        add_writer(graph, stmt->results[1], stmt);
    }
}

/* A later statement's write is seen only in the next turn of a scan around both. */
static bool share_a_scan(const Stmt *reader, const Stmt *writer, const Tensor *tensor)
{
    for (const Stmt *loop = reader->parent; loop; loop = loop->parent)
        if (loop->kind == STMT_SCAN && stmt_within(writer, loop) &&
            !(tensor->definition && stmt_within(tensor->definition, loop)))
            return true;
    return false;
}

static void put_read(Graph *graph, const Tensor *tensor)
{
    const Stmt *reader = graph->reader;
    if (!tensor || graph->shown[tensor->id] == reader)
        return;
    graph->shown[tensor->id] = reader;
    const char *style = graph->indexing ? " [style=dashed]" : "";
    if (tensor->role == ROLE_INPUT || tensor->role == ROLE_INOUT)
        text_printf(graph->out, "  t%d -> s%d%s;\n", tensor->id, reader->id, style);
    const Writers *writers = &graph->writers[tensor->id];
    for (int i = 0; i < writers->count; i++)
        if (writers->stmts[i]->id < reader->id || share_a_scan(reader, writers->stmts[i], tensor))
            text_printf(graph->out, "  s%d -> s%d%s;\n", writers->stmts[i]->id, reader->id, style);
}

/* The value's own reads come first. Whatever a second walk still finds is an index. */
static bool visit_read(const Expr *expr, void *context)
{
    Graph *graph = context;
    if (expr->kind == EXPR_READ)
        put_read(graph, expr->tensor);
    if (expr->kind == EXPR_REDUCE && !graph->indexing)
        expr_walk(expr->args[0], visit_read, graph);
    return graph->indexing || (expr->kind != EXPR_READ && expr->kind != EXPR_REDUCE);
}

static void put_edges(Graph *graph, const Stmt *stmt)
{
    graph->reader = stmt;
    graph->indexing = false;
    if (stmt->kind == STMT_INTRINSIC) {
        put_read(graph, stmt->operands[0]);
        put_read(graph, stmt->operands[1]);
    } else {
        expr_walk(stmt->value, visit_read, graph);
        if (stmt->kind == STMT_ADD && stmt->target->definition)
            put_read(graph, stmt->target);
        graph->indexing = true;
        stmt_walk(stmt, visit_read, graph);
        if (!tensor_is_local(stmt->target))
            text_printf(graph->out, "  s%d -> t%d;\n", stmt->id, stmt->target->id);
    }
    graph->indexing = true;
    for (const Stmt *loop = stmt->parent; loop; loop = loop->parent)
        domain_walk(&loop->domain, visit_read, graph);
}

void kernel_print_dot(Text *out, const Kernel *kernel)
{
    Arena *arena = arena_new();
    Graph graph = {.out = out,
                   .arena = arena,
                   .writers = ARENA_ARRAY(arena, Writers, kernel->ntensors),
                   .shown = ARENA_ARRAY(arena, const Stmt *, kernel->ntensors)};
    text_puts(out, "digraph {\n  ");
    put_label(out, kernel->name);
    text_puts(out, "; labelloc=t; fontname=Helvetica; color=gray60;\n"
                   "  node [shape=box, style=\"rounded,filled\", fillcolor=white, color=gray50, "
                   "fontname=Helvetica, fontsize=11];\n"
                   "  edge [color=gray40, arrowsize=0.7];\n");
    for (int i = 0; i < kernel->ntensors; i++)
        if (!tensor_is_local(kernel->tensors[i]))
            put_tensor(&graph, kernel->tensors[i]);
    put_block(&graph, &kernel->body);
    for (int i = 0; i < kernel->nstmts; i++)
        if (!is_loop(kernel->stmts[i]))
            put_edges(&graph, kernel->stmts[i]);
    text_puts(out, "}\n");
    arena_free(arena);
}

const PictureFormat *dot_format(const char *path)
{
    static const PictureFormat known[] = {
        {".svg", {"a drawing of Graphviz", "^<\\?xml.*Generated by graphviz"}},
        {".png", {"a PNG image", "^\x89PNG"}},
        {".pdf", {"a PDF document", "^%PDF"}},
        {".dot", {"a graph of solarc", "^digraph [{].*; labelloc=t; fontname=Helvetica"}},
    };
    for (int i = 0; i < COUNT_OF(known); i++)
        if (path_has_suffix(path, known[i].suffix))
            return &known[i];
    return NULL;
}

static void lay_out(Arena *arena, const Text *graph, const char *path, Diag *diag)
{
    const char *input = arena_printf(arena, "%s.%d.dot", path, (int)getpid());
    if (!file_write(input, graph->data, graph->length, diag))
        return;
    const char *argv[] = {"dot", arena_printf(arena, "-T%s", dot_format(path)->suffix + 1), NULL};
    ProcessResult result =
        process_run(arena, &(Command){.argv = argv, .input = input, .timeout_s = LAYOUT_TIMEOUT_S});
    path_remove(input);
    if (result.ok)
        destination_write(path, result.output, result.output_length, diag);
    else if (result.end == PROCESS_NOT_STARTED)
        diag_error(
            diag, NOWHERE,
            "drawing needs Graphviz, whose program dot %s; a name that ends in .dot does not",
            result.summary);
    else
        diag_error(diag, NOWHERE, "Graphviz's dot %s: %.400s", result.summary, result.errors);
}

void kernel_draw(const Kernel *kernel, const char *path, Diag *diag)
{
    Arena *arena = arena_new();
    Text graph = {0};
    kernel_print_dot(&graph, kernel);
    if (path_has_suffix(path, ".dot"))
        destination_write(path, graph.data, graph.length, diag);
    else if (folder_make(path_folder(arena, path), diag))
        lay_out(arena, &graph, path, diag);
    text_free(&graph);
    arena_free(arena);
}

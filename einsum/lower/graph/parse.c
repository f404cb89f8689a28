/* Reads the graph's values and arguments and the oracle's answers, checking what it takes. */
#include "einsum/lower/graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "einsum/ir/sizes.h"

static const char *message(Lowering *l, const char *format, va_list arguments)
{
    Text text = {0};
    text_vprintf(&text, format, arguments);
    return text_finish(&text, l->scratch);
}

void lower_malformed(Lowering *l, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_error(l->diag, l->builder.span, "the traced graph is malformed: %s",
               message(l, format, arguments));
    va_end(arguments);
    longjmp(l->failure, 1);
}

void lower_unsupported(Lowering *l, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_unsupported(l->diag, l->builder.span, "cannot lower %s: %s", l->op,
                     message(l, format, arguments));
    va_end(arguments);
    longjmp(l->failure, 1);
}

const Json *graph_member(Lowering *l, const Json *object, const char *key, JsonKind kind)
{
    const Json *member = json_get(object, key);
    if (!json_is(member, kind))
        lower_malformed(l, "'%s' is missing or of the wrong kind", key);
    return member;
}

static void read_dtype(GraphValue *value)
{
    static const struct {
        const char *name;
        FormatId format;
    } complex_types[] = {{"complex32", FMT_F16}, {"complex64", FMT_F32}, {"complex128", FMT_F64}};
    if (format_find(value->dtype, &value->format))
        return;
    value->packed = strcmp(value->dtype, "float4_e2m1fn_x2") == 0;
    value->format = value->packed ? FMT_U8 : FMT_COUNT;
    for (int i = 0; i < COUNT_OF(complex_types); i++)
        if (strcmp(value->dtype, complex_types[i].name) == 0) {
            value->format = complex_types[i].format;
            value->complex = true;
        }
}

static void read_window(Lowering *l, const Json *json, GraphValue *value)
{
    const Json *shape = graph_member(l, json, "shape", JSON_ARRAY);
    const Json *strides = graph_member(l, json, "strides", JSON_ARRAY);
    Window *window = &value->window;
    int parts = value->complex ? 2 : 1;
    if (shape->count + value->complex > MAX_RANK)
        lower_unsupported(l, "a tensor has more than %d axes", MAX_RANK);
    if (strides->count != shape->count)
        lower_malformed(l, "a value's shape and strides differ in length");
    double size = parts, reach = (double)json_get_integer(json, "offset", 0);
    if (reach < 0)
        lower_malformed(l, "a value has a negative offset");
    for (int i = 0; i < shape->count; i++) {
        if (shape->items[i].integer < 0 || strides->items[i].integer < 0)
            lower_malformed(l, "a value has a negative size or stride");
        double extent = shape->items[i].integer ? (double)shape->items[i].integer : 1;
        size *= extent;
        reach += extent * (double)strides->items[i].integer;
    }
    if (size >= (double)(LARGEST_SIZE >> 3) || reach >= (double)(LARGEST_SIZE >> 3))
        lower_unsupported(l, "a tensor has 2^57 elements or more");
    window->offset = parts * json_get_integer(json, "offset", 0);
    for (; window->rank < shape->count; window->rank++) {
        window->shape[window->rank] = shape->items[window->rank].integer;
        window->strides[window->rank] = parts * strides->items[window->rank].integer;
    }
    if (value->complex) {
        window->shape[window->rank] = 2;
        window->strides[window->rank++] = 1;
    }
}

static void check_inside(Lowering *l, const GraphValue *value)
{
    const Window *window = &value->window;
    const Storage *storage = value->storage;
    if (value->format == FMT_COUNT || storage->format == FMT_COUNT || window_size(window) == 0)
        return;
    int64_t end = window->offset + 1;
    for (int i = 0; i < window->rank; i++)
        end += (window->shape[i] - 1) * window->strides[i];
    if (format_bytes(value->format, end) >
        format_bytes(storage->format, window_size(&storage->layout)))
        lower_malformed(l, "a value reaches outside its storage");
}

void graph_read_values(Lowering *l, const Json *graph)
{
    const Json *values = graph_member(l, graph, "values", JSON_ARRAY);
    l->values = ARENA_ARRAY(l->scratch, GraphValue, values->count);
    l->storages = ARENA_ARRAY(l->scratch, Storage, values->count);
    JSON_EACH (json, values) {
        GraphValue *value = &l->values[l->nvalues++];
        int64_t storage = graph_member(l, json, "storage", JSON_INTEGER)->integer;
        if (storage < 0 || storage > l->nstorages)
            lower_malformed(l, "storages are not numbered in order");
        value->storage = &l->storages[storage];
        value->dtype = graph_member(l, json, "dtype", JSON_STRING)->string;
        read_dtype(value);
        read_window(l, json, value);
        if (storage == l->nstorages) {
            Window compact = window_compact(&value->window);
            l->storages[l->nstorages++] = (Storage){.format = value->format,
                                                    .layout = window_row_major(&compact),
                                                    .last_write = -1,
                                                    .passed = {value->storage, -1},
                                                    .version = &value->storage->passed};
        }
        check_inside(l, value);
    }
}

GraphValue *graph_value(Lowering *l, const Json *reference)
{
    const Json *id = is_tensor(reference) ? json_get(reference, "value") : reference;
    if (!json_is(id, JSON_INTEGER) || id->integer < 0 || id->integer >= l->nvalues)
        lower_malformed(l, "%s names no value where it needs one", l->op);
    return &l->values[id->integer];
}

bool is_tensor(const Json *argument)
{
    return json_get(argument, "value") != NULL;
}

Term *graph_constant(Lowering *l, const Json *number)
{
    Terms *t = l->terms;
    const char *real = json_get_string(number, "real", NULL);
    const char *integer = json_get_string(number, "integer", NULL);
    if (real)
        return term_number(t, FMT_F32, strtod(real, NULL));
    if (integer)
        return term_integer(t, strtoll(integer, NULL, 10));
    if (json_is(number, JSON_BOOL))
        return term_bool(t, number->integer);
    if (json_is(number, JSON_INTEGER))
        return term_integer(t, number->integer);
    if (json_get(number, "complex"))
        lower_unsupported(l, "it has a complex constant");
    if (!json_is(number, JSON_REAL))
        lower_malformed(l, "%s has no number where it needs one", l->op);
    return term_number(t, FMT_F32, number->real);
}

const Json *graph_ask(Lowering *l, const char *want, const StorageVersion *version, Basis *basis)
{
    static const char *const origins[] = {"data", "integers", "indices"};
    if (!l->oracle)
        return NULL;
    const char *text = arena_printf(
        l->scratch,
        "{\"want\": \"%s\", \"storage\": %td, \"node\": %d, \"origin\": \"%s\", \"line\": %d}",
        want, version->storage - l->storages, version->node, origins[version->origin], l->line);
    const Source *question = source_from_text(l->scratch, "question", text, strlen(text));
    const Json *answer =
        l->oracle->ask(l->oracle->context, l->scratch, json_parse(l->scratch, question, l->diag));
    const char *fault = answer ? json_get_string(answer, "fault", NULL) : "tracing has ended";
    if (fault) {
        diag_error(l->diag, l->builder.span, "cannot compute the values for %s: %s", l->op, fault);
        longjmp(l->failure, 1);
    }
    if (!answer->count)
        return NULL;
    const char *name = graph_member(l, answer, "basis", JSON_STRING)->string;
    for (*basis = BASIS_EXACT; *basis < BASIS_LEAST && strcmp(name, basis_names[*basis]) != 0;)
        ++*basis;
    return answer;
}

const Json *arg(Lowering *l, const char *name)
{
    return json_get(l->args, name);
}

GraphValue *arg_tensor(Lowering *l, const char *name)
{
    if (!is_tensor(arg(l, name)))
        lower_unsupported(l, "this overload has no tensor '%s'", name);
    return graph_value(l, arg(l, name));
}

GraphValue *arg_optional(Lowering *l, const char *name)
{
    return is_tensor(arg(l, name)) ? arg_tensor(l, name) : NULL;
}

int64_t arg_integer(Lowering *l, const char *name, int64_t fallback)
{
    return arg(l, name) ? term_cast(l->terms, FMT_I64, graph_constant(l, arg(l, name)))->integer
                        : fallback;
}

double arg_real(Lowering *l, const char *name, double fallback)
{
    return arg(l, name) ? term_value(graph_constant(l, arg(l, name))) : fallback;
}

int64_t arg_item(Lowering *l, const char *name, int i, int64_t fallback)
{
    const Json *list = arg(l, name);
    int64_t item = fallback;
    if (!json_is(list, JSON_ARRAY))
        item = arg_integer(l, name, fallback);
    else if (list->count == 1 || i < list->count)
        item = graph_constant(l, &list->items[list->count == 1 ? 0 : i])->integer;
    if (item < -(LARGEST_SIZE >> 3) || item > LARGEST_SIZE >> 3)
        lower_unsupported(l, "its '%s' is beyond 2^57", name);
    return item;
}

int axis_of(Lowering *l, const GraphValue *value, int64_t axis)
{
    int rank = value->window.rank - value->complex;
    rank += rank == 0;
    if (axis < -rank || axis >= rank)
        lower_malformed(l, "%s names an axis that its operand lacks", l->op);
    return (int)(axis < 0 ? axis + rank : axis);
}

GraphValue *result(Lowering *l, int i)
{
    return graph_value(l, i < l->results->count ? &l->results->items[i] : NULL);
}

GraphValue *result_if_read(Lowering *l, int i)
{
    if (i >= l->results->count || l->results->items[i].kind == JSON_NULL)
        return NULL;
    return result(l, i)->storage->is_read ? result(l, i) : NULL;
}

/* A cost as JSON. Only this build can have written an entry under its keys, so the structure is
 * taken on trust. */
#include "solar/bounder/cost_json.h"

/* Four totals, then a format and its FLOPs for each format that has any. */
static void put_work(Text *out, const Work *work)
{
    json_open_array(out, "work");
    json_put_mpz(out, NULL, work->contraction);
    json_put_mpz(out, NULL, work->vector);
    json_put_mpz(out, NULL, work->special);
    json_put_mpz(out, NULL, work->nominal);
    for (int format = 0; format < FMT_COUNT; format++) {
        if (!work->by_format[format])
            continue;
        json_put_integer(out, NULL, format);
        json_put_mpz(out, NULL, work->by_format[format]);
    }
    json_close_array(out);
}

static mpz_ptr get_count(Arena *arena, const Json *json)
{
    mpz_ptr count = arena_mpz(arena);
    json_to_mpz(count, json);
    return count;
}

static Work get_work(Arena *arena, const Json *owner)
{
    const Json *list = json_get(owner, "work"), *item = list->items;
    Work work = {0};
    work.contraction = get_count(arena, item++);
    work.vector = get_count(arena, item++);
    work.special = get_count(arena, item++);
    work.nominal = get_count(arena, item++);
    for (; item < json_end(list); item += 2)
        work.by_format[item->integer] = get_count(arena, item + 1);
    return work;
}

static Basis get_basis(const Json *owner)
{
    return (Basis)json_get_integer(owner, "basis", 0);
}

static void put_op(Text *out, const OpCost *op)
{
    json_open_object(out, NULL);
    json_put_string(out, "name", op->name);
    json_put_string(out, "kind", op->kind);
    json_put_string(out, "why", op->why);
    json_put_integer(out, "line", op->line);
    put_work(out, &op->work);
    json_put_mpz(out, "unfused", op->unfused);
    json_put_integer(out, "basis", op->basis);
    json_close_object(out);
}

static OpCost get_op(Arena *arena, const Json *json, const char *file)
{
    return (OpCost){.name = json_get_string(json, "name", NULL),
                    .kind = json_get_string(json, "kind", NULL),
                    .why = json_get_string(json, "why", NULL),
                    .file = file,
                    .line = (int)json_get_integer(json, "line", 0),
                    .work = get_work(arena, json),
                    .unfused = get_count(arena, json_get(json, "unfused")),
                    .basis = get_basis(json)};
}

static void put_tensor(Text *out, const TensorCost *tensor)
{
    json_open_object(out, NULL);
    json_put_string(out, "name", tensor->name);
    json_put_integer(out, "role", tensor->role);
    json_put_integer(out, "format", tensor->format);
    json_open_array(out, "shape");
    for (int axis = 0; axis < tensor->rank; axis++)
        json_put_integer(out, NULL, tensor->shape[axis]);
    json_close_array(out);
    json_put_mpz(out, "declared", tensor->declared);
    json_put_mpz(out, "read", tensor->read);
    json_put_mpz(out, "written", tensor->written);
    json_put_string(out, "why", tensor->why);
    json_put_integer(out, "basis", tensor->basis);
    json_close_object(out);
}

static TensorCost get_tensor(Arena *arena, const Json *json)
{
    const Json *extents = json_get(json, "shape");
    int64_t *shape = ARENA_ARRAY(arena, int64_t, extents->count);
    for (int axis = 0; axis < extents->count; axis++)
        shape[axis] = extents->items[axis].integer;
    return (TensorCost){.name = json_get_string(json, "name", NULL),
                        .role = (Role)json_get_integer(json, "role", 0),
                        .format = (FormatId)json_get_integer(json, "format", 0),
                        .rank = extents->count,
                        .shape = shape,
                        .declared = get_count(arena, json_get(json, "declared")),
                        .read = get_count(arena, json_get(json, "read")),
                        .written = get_count(arena, json_get(json, "written")),
                        .why = json_get_string(json, "why", NULL),
                        .basis = get_basis(json)};
}

void cost_put_json(Text *out, const Cost *cost)
{
    json_open_object(out, NULL);
    put_work(out, &cost->work);
    json_put_mpz(out, "read", cost->read);
    json_put_mpz(out, "written", cost->written);
    json_put_mpz(out, "unfused", cost->unfused);
    json_put_integer(out, "basis", cost->basis);
    json_put_integer(out, "precision", cost->precision);
    json_put_bool(out, "draw_invalid", cost->draw_invalid);
    json_open_array(out, "ops");
    for (int i = 0; i < cost->nops; i++)
        put_op(out, &cost->ops[i]);
    json_close_array(out);
    json_open_array(out, "tensors");
    for (int i = 0; i < cost->ntensors; i++)
        put_tensor(out, &cost->tensors[i]);
    json_close_array(out);
    json_open_array(out, "notes");
    for (int i = 0; i < cost->nnotes; i++) {
        json_open_object(out, NULL);
        json_put_integer(out, "basis", cost->notes[i].basis);
        json_put_string(out, "text", cost->notes[i].text);
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
}

Cost *cost_from_json(Arena *arena, const Json *json, const char *file)
{
    Cost *cost = ARENA_NEW(arena, Cost);
    *cost = (Cost){.work = get_work(arena, json),
                   .read = get_count(arena, json_get(json, "read")),
                   .written = get_count(arena, json_get(json, "written")),
                   .unfused = get_count(arena, json_get(json, "unfused")),
                   .basis = get_basis(json),
                   .precision = (Precision)json_get_integer(json, "precision", 0),
                   .draw_invalid = json_get_bool(json, "draw_invalid", false)};
    JSON_EACH (op, json_get(json, "ops"))
        ARENA_PUSH(arena, cost->ops, cost->nops, get_op(arena, op, file));
    JSON_EACH (tensor, json_get(json, "tensors"))
        ARENA_PUSH(arena, cost->tensors, cost->ntensors, get_tensor(arena, tensor));
    JSON_EACH (note, json_get(json, "notes"))
        ARENA_PUSH(arena, cost->notes, cost->nnotes,
                   (CostNote){get_basis(note), json_get_string(note, "text", "")});
    return cost;
}

/* Tensors in memory, with a check on every access. */
#include <stdlib.h>

#include "einsum/interp/machine.h"

enum { MOST_ELEMENTS = 1 << 28 };

void machine_fail(Machine *m, Span span, const char *format, ...)
{
    if (m->failed)
        return;
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    diag_error(m->diag, span, "%s", text_string(&text));
    text_free(&text);
    m->failed = true;
}

static TensorStorage *open_box(Machine *m, const Tensor *tensor, const Interval *box)
{
    TensorStorage *storage = &m->storage[tensor->id];
    storage_close(storage, tensor);
    double count = 1;
    for (int i = 0; i < tensor->rank; i++) {
        storage->box[i] = box[i];
        count *= (double)box[i].hi - (double)box[i].lo;
    }
    if (count > MOST_ELEMENTS)
        machine_fail(m, tensor->span, "'%s' is too large for the interpreter", tensor->name);
    storage->count = m->failed ? 0 : (int64_t)count;
    storage->first_id = m->next_id;
    m->next_id += storage->count;
    if (tensor->role != ROLE_INPUT)
        storage->last_writes =
            memory_or_exit(calloc((size_t)storage->count + 1, sizeof(LastWrite)));
    return storage;
}

void storage_open_external(Machine *m, const Tensor *tensor, void *data)
{
    Interval box[MAX_INDICES];
    sizes_box(m->sizes, tensor, box);
    open_box(m, tensor, box)->data = data;
}

void storage_open_local(Machine *m, const Tensor *tensor, const Interval *box)
{
    TensorStorage *storage = open_box(m, tensor, box);
    storage->data = memory_or_exit(calloc((size_t)storage->count + 1, sizeof(ScalarValue)));
}

void storage_close(TensorStorage *storage, const Tensor *tensor)
{
    if (tensor_is_local(tensor))
        free(storage->data);
    free(storage->last_writes);
    *storage = (TensorStorage){0};
}

static void fail_at(Machine *m, Span span, const Tensor *tensor, const int64_t *subscripts,
                    const char *fault)
{
    Text text = {0};
    if (tensor->rank)
        text_put_integers(&text, subscripts, tensor->rank);
    machine_fail(m, span, "%s%s %s", tensor->name, text_string(&text), fault);
    text_free(&text);
}

int64_t storage_locate(Machine *m, const Tensor *tensor, const int64_t *subscripts, bool must_exist,
                       Span span)
{
    if (m->failed)
        return -1;
    const TensorStorage *storage = &m->storage[tensor->id];
    int64_t place = 0;
    for (int i = 0; i < tensor->rank && place >= 0; i++) {
        Interval axis = storage->box[i];
        bool inside = subscripts[i] >= axis.lo && subscripts[i] < axis.hi;
        place = inside ? place * (axis.hi - axis.lo) + (subscripts[i] - axis.lo) : -1;
    }
    bool missing = place >= 0 && must_exist && tensor->role >= ROLE_OUTPUT &&
                   !storage->last_writes[place].stmt;
    if (place < 0 || (missing && tensor_is_local(tensor)))
        fail_at(m, span, tensor, subscripts, "lies outside the tensor");
    else if (missing)
        fail_at(m, span, tensor, subscripts, "is read before it is written");
    return m->failed ? -1 : place;
}

ScalarValue storage_load(Machine *m, const Tensor *tensor, int64_t place)
{
    const TensorStorage *storage = &m->storage[tensor->id];
    record_access(
        m->record,
        (RecordedAccess){.writer = storage->last_writes ? storage->last_writes[place].step : 0,
                         .tensor = tensor,
                         .element = storage->first_id + place});
    if (tensor_is_local(tensor))
        return ((const ScalarValue *)storage->data)[place];
    if (formats[tensor->format].integer)
        return (ScalarValue){.integer = format_load_integer(tensor->format, storage->data, place)};
    return (ScalarValue){.real = format_load(tensor->format, storage->data, place)};
}

void storage_store(Machine *m, const Stmt *stmt, const Tensor *tensor, int64_t place,
                   ScalarValue value, FormatId type)
{
    TensorStorage *storage = &m->storage[tensor->id];
    storage->last_writes[place] =
        (LastWrite){stmt, m->tick, record_current(m->record), storage->last_writes[place].changed};
    record_access(
        m->record,
        (RecordedAccess){.tensor = tensor, .element = storage->first_id + place, .writes = true});
    if (tensor_is_local(tensor))
        ((ScalarValue *)storage->data)[place] = value_convert(value, type, tensor->format);
    else if (formats[type].integer)
        format_store_integer(tensor->format, storage->data, place, value.integer);
    else
        format_store(tensor->format, storage->data, place, value.real);
}

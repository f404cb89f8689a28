/* The intrinsics, a row at a time, each by its definition. */
#include <math.h>
#include <stdlib.h>

#include "einsum/interp/machine.h"

typedef struct RowItem {
    ScalarValue value, imaginary;
    int64_t position;
} RowItem;

static int compare_items(const void *left, const void *right, void *context)
{
    const Stmt *stmt = context;
    const RowItem *a = left, *b = right;
    int order;
    if (formats[stmt->results[0]->format].integer)
        order = (a->value.integer > b->value.integer) - (a->value.integer < b->value.integer);
    else if (isnan(a->value.real) || isnan(b->value.real))
        order = !isnan(b->value.real) - !isnan(a->value.real);
    else
        order = (a->value.real > b->value.real) - (a->value.real < b->value.real);
    if (order)
        return stmt->intrinsic == INTRINSIC_TOPK ? -order : order;
    return (a->position > b->position) - (a->position < b->position);
}

static RowItem fourier_term(const RowItem *row, int64_t n, int64_t k)
{
    double re = 0, im = 0;
    for (int64_t j = 0; j < n; j++) {
        double angle = -2 * M_PI * (double)(j * k % n) / (double)n;
        re += row[j].value.real * cos(angle) - row[j].imaginary.real * sin(angle);
        im += row[j].value.real * sin(angle) + row[j].imaginary.real * cos(angle);
    }
    return (RowItem){.value.real = re, .imaginary.real = im};
}

static ScalarValue load(Machine *m, const Stmt *stmt, int operand, int64_t place)
{
    const Tensor *tensor = stmt->operands[operand];
    if (tensor->role == ROLE_OUTPUT && !m->storage[tensor->id].last_writes[place].stmt)
        machine_fail(m, stmt->span, "'%s' is read before it is written", tensor->name);
    return value_convert(storage_load(m, tensor, place), format_arithmetic(tensor->format),
                         stmt->results[0]->format);
}

static void run_row(Machine *m, const Stmt *stmt, int64_t row, RowItem *items)
{
    const Tensor *first = stmt->results[0], *second = stmt->results[1];
    int64_t n = sizes_extent(m->sizes, stmt->operands[0], first->rank - 1);
    int64_t kept = sizes_extent(m->sizes, first, first->rank - 1);
    bool fourier = stmt->intrinsic == INTRINSIC_FFT;
    for (int64_t j = 0; j < n; j++) {
        items[j] = (RowItem){.value = load(m, stmt, 0, row * n + j), .position = j};
        if (fourier)
            items[j].imaginary = load(m, stmt, 1, row * n + j);
    }
    if (!fourier)
        qsort_r(items, (size_t)n, sizeof(RowItem), compare_items, (void *)stmt);
    for (int64_t k = 0; k < kept; k++) {
        RowItem item = fourier ? fourier_term(items, n, k) : items[k];
        storage_store(m, stmt, first, row * kept + k, item.value, first->format);
        storage_store(m, stmt, second, row * kept + k,
                      fourier ? item.imaginary : (ScalarValue){.integer = item.position},
                      second->format);
    }
}

void machine_run_intrinsic(Machine *m, const Stmt *stmt)
{
    const Tensor *operand = stmt->operands[0];
    Interval box[MAX_RANK];
    for (int i = 0; i < operand->rank; i++)
        box[i] = (Interval){0, sizes_extent(m->sizes, stmt->results[0], i)};
    for (int i = 0; i < intrinsics[stmt->intrinsic].nresults; i++)
        storage_open_local(m, stmt->results[i], box);
    int64_t count = m->storage[operand->id].count;
    int64_t n = sizes_extent(m->sizes, operand, operand->rank - 1);
    if (m->failed || count == 0)
        return;
    Arena *arena = arena_new();
    RowItem *items = ARENA_ARRAY(arena, RowItem, n);
    int step = record_current(m->record);
    for (int64_t row = 0; row < count / n; row++) {
        record_step(m->record, stmt, false);
        run_row(m, stmt, row, items);
        record_resume(m->record, step);
    }
    arena_free(arena);
}

#include "tests/count/oracle.h"

#include <string.h>

#include "einsum/interp/interp.h"

int random_between(Random *random, int lo, int hi)
{
    uint64_t x = random->state += 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return lo + (int)((x ^ x >> 31) % (uint64_t)(hi - lo + 1));
}

static void set_integers(Arena *arena, Data *data, const Tensor *tensor, const int64_t *values,
                         int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        format_store_integer(tensor->format, data->arrays[tensor->id], i, values[i]);
    data->values[tensor->id] =
        arena_copy(arena, &(Values){values, count, .basis = BASIS_EXACT}, 1, sizeof(Values));
}

static int64_t *draw_integers(Arena *arena, const Sizes *sizes, const Tensor *tensor,
                              Random *random)
{
    int64_t count = sizes_elements(sizes, tensor), *values = ARENA_ARRAY(arena, int64_t, count);
    Interval range = tensor->limit ? sizes->values[tensor->id] : (Interval){0, 2};
    for (int64_t i = 0; i < count; i++) {
        values[i] = random_between(random, (int)range.lo, (int)range.hi - 1);
        for (int64_t j = 0; tensor->distinct && j < i; j++)
            if (values[j] == values[i])
                j = --i;
    }
    return values;
}

Data data_new(Arena *arena, const Sizes *sizes, Random *random)
{
    const Kernel *kernel = sizes->kernel;
    Data data = {ARENA_ARRAY(arena, void *, kernel->ntensors),
                 ARENA_ARRAY(arena, Values *, kernel->ntensors)};
    for (int t = 0; t < kernel->ntensors; t++) {
        const Tensor *tensor = kernel->tensors[t];
        if (tensor_is_local(tensor))
            continue;
        int64_t count = sizes_elements(sizes, tensor);
        data.arrays[t] = ARENA_ARRAY(arena, double, count);
        for (int64_t i = 0; i < count; i++)
            format_store(tensor->format, data.arrays[t], i,
                         random_between(random, -100, 100) / 64.0);
        if (formats[tensor->format].integer)
            set_integers(arena, &data, tensor, draw_integers(arena, sizes, tensor, random), count);
    }
    return data;
}

void data_set(Arena *arena, Data *data, const Sizes *sizes, const char *name, const int64_t *values)
{
    for (int t = 0; t < sizes->kernel->ntensors; t++) {
        const Tensor *tensor = sizes->kernel->tensors[t];
        if (strcmp(tensor->name, name) == 0)
            set_integers(arena, data, tensor, values, sizes_elements(sizes, tensor));
    }
}

static const Values *get_values(void *context, const Tensor *tensor)
{
    return ((const Data *)context)->values[tensor->id];
}

ValueSource data_source(Data *data)
{
    return (ValueSource){get_values, .context = data};
}

static Verdict worse(Verdict a, Verdict b)
{
    return a > b ? a : b;
}

static Verdict hold(const char *owner, const char *what, Basis basis, mpz_srcptr counted,
                    int64_t seen)
{
    int order = counted ? mpz_cmp_si(counted, seen) : -(seen > 0);
    if (order == 0 || (order < 0 && basis == BASIS_LEAST))
        return basis == BASIS_LEAST ? VERDICT_BELOW : VERDICT_EQUAL;
    print_error("%s, %s: counted %ld (%s), but the run had %ld\n", owner, what,
                counted ? mpz_get_si(counted) : 0, basis_names[basis], (long)seen);
    return VERDICT_WRONG;
}

static Verdict hold_op(const OpCost *op, const Work *seen, int64_t unfused)
{
    Verdict verdict = hold(op->name, "unfused", op->basis, op->unfused, unfused);
    if (op->basis == BASIS_LEAST) { /* With fewer points another order may be the cheapest. */
        mpz_t total;
        mpz_init(total);
        mpz_add(total, op->work.contraction, op->work.vector);
        verdict = worse(verdict, hold(op->name, "FLOPs", op->basis, total,
                                      mpz_get_si(seen->contraction) + mpz_get_si(seen->vector)));
        mpz_clear(total);
        return verdict;
    }
    for (FormatId f = 0; f < FMT_COUNT; f++)
        verdict = worse(verdict, hold(op->name, formats[f].name, op->basis, op->work.by_format[f],
                                      seen->by_format[f] ? mpz_get_si(seen->by_format[f]) : 0));
    verdict = worse(verdict,
                    hold(op->name, "vector", op->basis, op->work.vector, mpz_get_si(seen->vector)));
    verdict = worse(
        verdict, hold(op->name, "special", op->basis, op->work.special, mpz_get_si(seen->special)));
    return worse(verdict,
                 hold(op->name, "nominal", op->basis, op->work.nominal, mpz_get_si(seen->nominal)));
}

static Verdict hold_cost(const Kernel *kernel, const Cost *cost, const RunCounts *tally)
{
    Verdict verdict = VERDICT_EQUAL;
    const OpCost *op = cost->ops;
    for (int i = 0; i < kernel->nstmts; i++)
        if (kernel->stmts[i]->target || kernel->stmts[i]->kind == STMT_INTRINSIC)
            verdict = worse(verdict, hold_op(op++, &tally->work[i], tally->unfused[i]));
    const TensorCost *row = cost->tensors;
    for (int t = 0; t < kernel->ntensors; t++) {
        if (tensor_is_local(kernel->tensors[t]))
            continue;
        verdict = worse(verdict, hold(row->name, "read", row->basis, row->read,
                                      format_bytes(row->format, tally->read[t])));
        verdict = worse(verdict, hold(row->name, "written", row->basis, row->written,
                                      format_bytes(row->format, tally->written[t])));
        row++;
    }
    return verdict;
}

Verdict hold_against_run(Arena *arena, const Sizes *sizes, Data *data, bool hide_values)
{
    Diag ran = {0}, counted = {0};
    const RunCounts *tally = interpret_and_count(arena, sizes, data->arrays, &ran);
    const Cost *cost =
        count_kernel(arena, sizes, hide_values ? (ValueSource){0} : data_source(data), &counted);
    const char *run_said = text_finish(&ran.log, arena),
               *count_said = text_finish(&counted.log, arena);
    if (tally && cost)
        return hold_cost(sizes->kernel, cost, tally);
    /* Only the counter looks across iterations; only a run sees every value, and dead reads. */
    if (tally ? strstr(count_said, "another iteration") || strstr(count_said, "more than once")
              : !cost || strstr(run_said, "read before it is written"))
        return VERDICT_BOTH_REFUSE;
    print_error("only one of them refuses:\nrun: %s\ncounter: %s\n", run_said, count_said);
    return VERDICT_WRONG;
}

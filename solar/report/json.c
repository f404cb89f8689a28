/* A result as one line of JSON. Keys may be added within a format, but none changes its meaning. */
#include "solar/report/modules.h"

enum { FORMAT_VERSION = 1 };

static void put_workload(Text *out, const Workload *workload)
{
    json_open_object(out, "workload");
    json_put_string(out, "uuid", workload->uuid);
    workload_put_axes(out, workload);
    json_close_object(out);
}

void work_put_json(Text *out, const Work *work)
{
    json_open_object(out, "flops");
    json_put_mpz(out, "contraction", work->contraction);
    json_put_mpz(out, "vector", work->vector);
    json_put_mpz(out, "special", work->special);
    json_close_object(out);
}

void formats_put_json(Text *out, const Work *work)
{
    json_open_object(out, "contraction_by_format");
    for (FormatId format = 0; format < FMT_COUNT; format++)
        if (work->by_format[format])
            json_put_mpz(out, formats[format].name, work->by_format[format]);
    json_close_object(out);
}

static void put_ops(Text *out, const Result *result)
{
    double unfused_ms = result_unfused_ms(result);
    json_open_array(out, "ops");
    for (int i = 0; i < result->cost->nops; i++) {
        const OpCost *op = &result->cost->ops[i];
        json_open_object(out, NULL);
        json_put_string(out, "name", op->name);
        json_put_string(out, "kind", op->kind);
        json_put_string(out, "file", op->file);
        json_put_integer(out, "line", op->line);
        work_put_json(out, &op->work);
        formats_put_json(out, &op->work);
        json_put_mpz(out, "nominal_flops", op->work.nominal);
        json_put_mpz(out, "unfused_bytes", op->unfused);
        json_put_real(out, "share", result_share(result, op, unfused_ms));
        json_put_string(out, "why", op->why);
        json_put_string(out, "basis", basis_names[op->basis]);
        json_close_object(out);
    }
    json_close_array(out);
}

static void put_tensors(Text *out, const Cost *cost)
{
    json_open_array(out, "tensors");
    for (int i = 0; i < cost->ntensors; i++) {
        const TensorCost *tensor = &cost->tensors[i];
        json_open_object(out, NULL);
        json_put_string(out, "name", tensor->name);
        json_put_string(out, "role", role_names[tensor->role]);
        json_put_string(out, "dtype", formats[tensor->format].name);
        json_open_array(out, "shape");
        for (int axis = 0; axis < tensor->rank; axis++)
            json_put_integer(out, NULL, tensor->shape[axis]);
        json_close_array(out);
        json_put_mpz(out, "declared", tensor->declared);
        json_put_mpz(out, "read", tensor->read);
        json_put_mpz(out, "written", tensor->written);
        json_put_string(out, "why", tensor->why);
        json_put_string(out, "basis", basis_names[tensor->basis]);
        json_close_object(out);
    }
    json_close_array(out);
}

void notes_put_json(Text *out, const Cost *cost)
{
    json_open_array(out, "notes");
    for (int i = 0; i < cost->nnotes; i++) {
        json_open_object(out, NULL);
        json_put_string(out, "basis", basis_names[cost->notes[i].basis]);
        json_put_string(out, "text", cost->notes[i].text);
        json_close_object(out);
    }
    json_close_array(out);
}

static void put_times(Text *out, const Result *result)
{
    const Bound *bound = &result->bound;
    json_put_real(out, "t_compute_ms", bound->compute_ms);
    json_put_real(out, "t_memory_ms", bound->memory_ms);
    json_put_real(out, "t_sol_ms", bound->sol_ms);
    json_put_string(out, "bound_by", result_bound_by(result));
    json_put_real(out, "t_attainable_ms", bound->attainable_ms);
    json_put_bool(out, "below_launch", bound->below_launch);
    json_put_real(out, "clock_mhz", result->roof->clock_mhz);
    json_put_string(out, "precision", precision_names[bound->precision]);
    json_put_bool(out, "estimate", result->roof->hardware->estimate);
}

void result_put_json(Text *out, const char *key, const Result *result, bool ops)
{
    const Cost *cost = result->cost;
    json_open_object(out, key);
    json_put_integer(out, "format", FORMAT_VERSION);
    json_put_string(out, "problem", result->problem);
    put_workload(out, result->workload);
    json_put_string(out, "hardware", result->roof->hardware->name);
    json_put_string(out, "basis", basis_names[cost->basis]);
    work_put_json(out, &cost->work);
    json_open_object(out, "bytes");
    json_put_mpz(out, "read", cost->read);
    json_put_mpz(out, "written", cost->written);
    json_put_mpz(out, "unfused", cost->unfused);
    json_close_object(out);
    put_times(out, result);
    formats_put_json(out, &cost->work);
    json_put_mpz(out, "nominal_flops", cost->work.nominal);
    notes_put_json(out, cost);
    if (cost->nmodules)
        modules_put_json(out, result);
    if (ops)
        put_ops(out, result);
    put_tensors(out, cost);
    json_close_object(out);
}

void result_print_json(Text *out, const Result *result, bool ops)
{
    result_put_json(out, NULL, result, ops);
    text_putc(out, '\n');
}

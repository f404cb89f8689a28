/* Writes requests in the form that solar/bridge/job.py reads. */
#include "solar/torch/request.h"

#include <stdlib.h>
#include <string.h>

#include "einsum/lower/lower.h"
#include "einsum/support/files.h"
#include "einsum/support/store.h"
#include "solar/problem/inputs.h"

enum { DEFAULT_TIMEOUT_S = 120, LONGEST_TIMEOUT_S = 1000000 };

static void put_number(Text *out, const char *key, Number number)
{
    if (number.type == FMT_BOOL)
        json_put_bool(out, key, number.integer != 0);
    else if (number.type == FMT_I64)
        json_put_integer(out, key, number.integer);
    else
        json_put_real(out, key, number.real);
}

static void put_file(Arena *arena, Text *out, const Problem *problem, const InputSpec *input,
                     Diag *diag)
{
    const char *path = input_locate(arena, problem, input, diag);
    Digest digest;
    if (!path)
        return;
    if (!file_digest(path, &digest))
        diag_error(diag, input->span, "cannot read '%s'", path);
    json_put_string(out, "path", path_absolute(arena, path));
    json_put_string(out, "tensor_key", input->tensor_key);
    json_put_string(out, "digest", digest.hex);
}

static void put_input(Arena *arena, Text *out, const Problem *problem, const InputSpec *input,
                      Diag *diag)
{
    json_open_object(out, input->name);
    json_put_string(out, "type", input_kind_names[input->kind]);
    if (input->kind == INPUT_SCALAR) {
        put_number(out, "value", input->value);
    } else if (input->kind == INPUT_VALUES) {
        json_open_array(out, "values");
        for (int64_t i = 0; i < input->nvalues; i++)
            put_number(out, NULL, input->values[i]);
        json_close_array(out);
    } else if (input->kind == INPUT_SAFETENSORS) {
        put_file(arena, out, problem, input, diag);
    }
    json_close_object(out);
}

const char *request_workload(Arena *arena, const Problem *problem, const Workload *workload,
                             Diag *diag)
{
    int failures = diag_failures(diag);
    if (problem->definition && !definition_check_sizes(arena, problem->definition, workload, diag))
        return NULL;
    Text out = {0};
    json_open_object(&out, NULL);
    workload_put_axes(&out, workload);
    json_open_object(&out, "inputs");
    for (int i = 0; i < workload->ninputs && diag_failures(diag) == failures; i++)
        put_input(arena, &out, problem, &workload->inputs[i], diag);
    json_close_object(&out);
    json_close_object(&out);
    const char *text = text_finish(&out, arena);
    return diag_failures(diag) == failures ? text : NULL;
}

static int64_t timeout_s(void)
{
    const char *text = getenv("SOL_TRACE_TIMEOUT");
    int64_t seconds = text ? strtoll(text, NULL, 10) : 0;
    if (seconds <= 0)
        return DEFAULT_TIMEOUT_S;
    return seconds < LONGEST_TIMEOUT_S ? seconds : LONGEST_TIMEOUT_S;
}

const char *request_job(Arena *arena, const Problem *problem, bool backward, const char *sample)
{
    Text out = {0};
    json_open_object(&out, NULL);
    text_printf(&out, "\"problem\": %s", problem->torch->description);
    json_put_bool(&out, "backward", backward);
    json_put_string(&out, "sample", sample);
    json_put_integer(&out, "timeout", timeout_s());
    json_open_array(&out, "operators");
    for (const char **name = lower_operators(arena); *name; name++)
        json_put_string(&out, NULL, *name);
    json_close_array(&out);
    json_close_object(&out);
    return text_finish(&out, arena);
}

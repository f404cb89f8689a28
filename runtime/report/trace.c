/* Keys come in the order in which SOL-ExecBench writes them. */
#include "runtime/report/trace.h"

#include <time.h>

#include "einsum/support/json.h"

const char *solution_origin(const Solution *solution)
{
    return solution ? solution->origin : "reference";
}

static void put_real_if(Text *out, const char *key, bool known, double value)
{
    if (known)
        json_put_real(out, key, value);
    else
        json_put_null(out, key);
}

/* The trace format has no inline values, so such an input is left out. */
static void put_input(Text *out, const InputSpec *input)
{
    static const char *const types[] = {[INPUT_RANDOM] = "random",
                                        [INPUT_CUSTOM] = "custom",
                                        [INPUT_SCALAR] = "scalar",
                                        [INPUT_SAFETENSORS] = "safetensors"};
    if (input->kind == INPUT_VALUES)
        return;
    json_open_object(out, input->name);
    json_put_string(out, "type", types[input->kind]);
    if (input->kind == INPUT_SAFETENSORS) {
        json_put_string(out, "path", input->path);
        json_put_string(out, "tensor_key", input->tensor_key);
    } else if (input->kind == INPUT_SCALAR && input->value.type == FMT_BOOL) {
        json_put_bool(out, "value", input->value.integer);
    } else if (input->kind == INPUT_SCALAR && input->value.type == FMT_I64) {
        json_put_integer(out, "value", input->value.integer);
    } else if (input->kind == INPUT_SCALAR) {
        json_put_real(out, "value", input->value.real);
    }
    json_close_object(out);
}

static void put_workload(Text *out, const Workload *workload)
{
    json_open_object(out, "workload");
    json_open_object(out, "axes");
    for (int i = 0; i < workload->naxes; i++)
        json_put_integer(out, workload->axes[i].name, workload->axes[i].value);
    json_close_object(out);
    json_open_object(out, "inputs");
    for (int i = 0; i < workload->ninputs; i++)
        put_input(out, &workload->inputs[i]);
    json_close_object(out);
    json_put_string(out, "uuid", workload->uuid);
    const Tolerance *tolerance = &workload->tolerance;
    json_open_object(out, "tolerance");
    json_put_real(out, "max_atol", tolerance->max_atol);
    json_put_real(out, "max_rtol", tolerance->max_rtol);
    json_put_real(out, "required_matched_ratio", tolerance->required_matched_ratio);
    put_real_if(out, "max_error_cap", tolerance->has_error_cap, tolerance->max_error_cap);
    json_put_bool(out, "allow_negative_inf", tolerance->allow_negative_inf);
    json_close_object(out);
    json_close_object(out);
}

static void put_timestamp(Text *out)
{
    struct timespec now;
    struct tm local;
    char text[64];
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(text, sizeof text, "%FT%T", localtime_r(&now.tv_sec, &local));
    snprintf(text + length, sizeof text - length, ".%06ld", now.tv_nsec / 1000);
    json_put_string(out, "timestamp", text);
}

static void put_correctness(Text *out, const Outcome *outcome)
{
    Status status = outcome->verdict.status;
    if (status != STATUS_PASSED && status != STATUS_INCORRECT_NUMERICAL) {
        json_put_null(out, "correctness");
        return;
    }
    const Errors *errors = &outcome->measurement.errors;
    json_open_object(out, "correctness");
    json_put_real(out, "max_relative_error", errors->max_relative);
    json_put_real(out, "max_absolute_error", errors->max_absolute);
    json_put_bool(out, "has_nan", errors->has_nan);
    json_put_bool(out, "has_inf", errors->has_inf);
    json_put_null(out, "extra");
    json_close_object(out);
}

static void put_performance(Text *out, const Outcome *outcome)
{
    if (outcome->verdict.status != STATUS_PASSED) {
        json_put_null(out, "performance");
        return;
    }
    double ms = outcome->measurement.median_ms;
    double baseline_ms = outcome_has_baseline(outcome) ? outcome->baseline_ms : 0;
    json_open_object(out, "performance");
    json_put_real(out, "latency_ms", ms);
    json_put_real(out, "reference_latency_ms", baseline_ms);
    json_put_real(out, "speedup_factor", ms > 0 ? baseline_ms / ms : 0);
    json_close_object(out);
}

static void put_evaluation(Text *out, const Device *device, const Outcome *outcome)
{
    json_open_object(out, "evaluation");
    json_put_string(out, "status", status_names[outcome->verdict.status]);
    json_open_object(out, "environment");
    json_put_string(out, "hardware", device->name);
    json_open_object(out, "libs");
    json_put_string(out, "solrun", SOL_VERSION);
    if (device->driver[0])
        json_put_string(out, "cuda", device->driver);
    json_close_object(out);
    json_close_object(out);
    put_timestamp(out);
    json_put_string(out, "log", text_string(&outcome->verdict.log));
    put_correctness(out, outcome);
    put_performance(out, outcome);
    json_close_object(out);
}

static void put_sol(Text *out, const Setting *setting, const Outcome *outcome)
{
    const Measurement *measurement = &outcome->measurement;
    const Verdict *verdict = &outcome->verdict;
    bool passed = verdict->status == STATUS_PASSED;
    const char *bound_by = outcome->bound.compute_bound ? "compute" : "memory";
    json_open_object(out, "sol");
    json_put_integer(out, "format", 1);
    put_real_if(out, "score", !verdict->flags[FLAG_BASELINE_FAILED], outcome->score);
    put_real_if(out, "t_sol_ms", outcome->cost != NULL, outcome->bound.sol_ms);
    put_real_if(out, "t_baseline_ms", outcome_has_baseline(outcome), outcome->baseline_ms);
    json_put_string(out, "baseline", solution_origin(setting->trial->baseline));
    json_put_string(out, "hardware", setting->roof->hardware->name);
    json_put_string(out, "timer", setting->device->timer);
    json_open_array(out, "samples_ms");
    for (int i = 0; passed && i < measurement->nsamples; i++)
        json_put_real(out, NULL, measurement->samples_ms[i]);
    json_close_array(out);
    json_open_array(out, "flags");
    for (int i = 0; i < FLAG_COUNT; i++)
        if (verdict->flags[i])
            json_put_string(out, NULL, flag_table[i].name);
    json_close_array(out);
    json_put_real(out, "clock_mhz", setting->roof->clock_mhz);
    json_put_string(out, "basis", outcome->cost ? basis_names[outcome->cost->basis] : NULL);
    json_put_string(out, "bound_by", outcome->cost ? bound_by : NULL);
    put_real_if(out, "busy_ms", passed, measurement->busy_ms);
    put_real_if(out, "kernels", passed, measurement->activities);
    json_put_integer(out, "checked_calls", measurement->nchecks);
    json_close_object(out);
}

void trace_print(Text *out, const Setting *setting, const Outcome *outcome)
{
    const Trial *trial = setting->trial;
    json_open_object(out, NULL);
    json_put_string(out, "definition", trial->problem->name);
    put_workload(out, outcome->workload);
    json_put_string(out, "solution", trial->solution ? trial->solution->name : "reference");
    put_evaluation(out, setting->device, outcome);
    put_sol(out, setting, outcome);
    json_close_object(out);
    text_putc(out, '\n');
}

#include "tests/report/pages.h"

#include <math.h>

#include "einsum/support/files.h"

static void put_event(Text *out, const char *name, double start_ms, double duration_ms)
{
    json_open_object(out, NULL);
    json_put_string(out, "name", name);
    json_put_real(out, "start_us", 1e3 * start_ms);
    json_put_real(out, "duration_us", 1e3 * duration_ms);
    json_put_integer(out, "stream", start_ms > 0 ? 8 : 7);
    json_close_object(out);
}

static void put_sol(Text *out, MadeUp run, double flops, double bytes, double sol_ms)
{
    double ms = run.slowness * sol_ms;
    json_open_object(out, "sol");
    json_put_string(out, "problem", "problems/gemm");
    json_put_string(out, "hardware", "h100-sxm");
    json_put_real(out, "clock_mhz", 1980);
    json_put_real(out, "score", run.status ? 0 : 9 / (8 + run.slowness));
    json_put_real(out, "flops", flops);
    json_put_real(out, "bytes", bytes);
    json_put_real(out, "t_sol_ms", sol_ms);
    json_put_real(out, "t_memory_ms", bytes / 3350e6);
    json_put_real(out, "t_compute_ms", flops / (132 * 4096 * 1980e3));
    json_put_real(out, "t_attainable_ms", 1.2 * sol_ms);
    json_put_real(out, "t_baseline_ms", 10 * sol_ms);
    json_put_real(out, "busy_ms", 0.9 * ms);
    json_put_real(out, "kernels", 2);
    json_open_array(out, "timeline");
    put_event(out, "first_kernel", 0, 0.6 * ms);
    put_event(out, run.text ? run.text : "second_kernel", 0.7 * ms, 0.3 * ms);
    json_close_array(out);
    json_close_object(out);
}

void put_made_up(Text *out, MadeUp run)
{
    double flops = 2.0 * run.m * 4096 * 4096, bytes = 2.0 * 4096 * (4096 + 2 * run.m);
    double sol_ms = fmax(bytes / 3350e6, flops / (132 * 4096 * 1980e3));
    json_open_object(out, NULL);
    json_put_string(out, "definition", run.definition ? run.definition : "gemm");
    json_put_string(out, "solution", run.solution ? run.solution : "tuned");
    text_printf(out,
                ", \"workload\": {\"uuid\": \"u%d\", \"axes\": {\"M\": %d, \"N\": 4096, "
                "\"K\": 4096}}",
                run.m, run.m);
    json_open_object(out, "evaluation");
    json_put_string(out, "status", run.status ? run.status : "PASSED");
    json_put_string(out, "log", run.text ? run.text : "");
    json_open_object(out, "environment");
    json_put_string(out, "hardware", run.device ? run.device : "NVIDIA H100 80GB HBM3");
    json_close_object(out);
    json_open_object(out, "performance");
    json_put_real(out, "latency_ms", run.slowness * sol_ms);
    json_close_object(out);
    json_close_object(out);
    put_sol(out, run, flops, bytes, sol_ms);
    json_close_object(out);
    text_putc(out, '\n');
}

const char *write_made_up(const Scratch *scratch, const char *name, MadeUp run, int count)
{
    Text text = {0};
    for (run.m = 1; run.m <= count; run.m++)
        put_made_up(&text, run);
    return scratch_write(scratch, name, text_finish(&text, scratch->arena));
}

const char *scratch_path(const Scratch *scratch, const char *name)
{
    return path_join(scratch->arena, scratch->folder, name);
}

const char *read_text(const Scratch *scratch, const char *path)
{
    Diag diag = diag_to_stderr();
    const Source *source = source_read(scratch->arena, path, &diag);
    assert_non_null(source);
    return source ? source->text : "";
}

int occurrences(const char *text, const char *part)
{
    int count = 0;
    for (text = strstr(text, part); text; text = strstr(text + 1, part))
        count++;
    return count;
}

ProcessResult solarc_with(const Scratch *scratch, const char *const *arguments)
{
    const char *argv[32] = {SOL_BIN "/solarc"};
    for (int i = 0; arguments[i]; i++)
        argv[i + 1] = arguments[i];
    ProcessResult result = process_run(scratch->arena, &(Command){.argv = argv, .timeout_s = 600});
    if (result.end != PROCESS_EXITED || strstr(result.errors, "Sanitizer"))
        fail_msg("solarc %s\n%s", result.summary, result.errors);
    return result;
}

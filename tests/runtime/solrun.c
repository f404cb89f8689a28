/* Failed assertions print the log of the trace, which usually names the cause. */
#include "tests/runtime/solrun.h"

#include <stdlib.h>

#include "einsum/support/files.h"
#include "runtime/device/device.h"
#include "runtime/host/confine.h"

int scratch_setup(void **state)
{
    Arena *arena = arena_new();
    Scratch *scratch = ARENA_NEW(arena, Scratch);
    *scratch = (Scratch){arena, mkdtemp(arena_strdup(arena, "/tmp/solrun test XXXXXX"))};
    *state = scratch;
    setenv("SOL_CONFINE_ENV", "TEST_*,MOCK_*,OTHER_*", 1);
    /* So that --strict runs on a machine that lacks some mechanisms. */
    if (confine_missing(confine_probe()))
        setenv("SOL_CONFINE", confine_names(confine_probe()).text, 0);
    return scratch->folder ? 0 : -1;
}

int scratch_teardown(void **state)
{
    Scratch *scratch = *state;
    path_remove(scratch->folder);
    arena_free(scratch->arena);
    return 0;
}

const char *scratch_write(const Scratch *scratch, const char *name, const char *text)
{
    Diag diag = diag_to_stderr();
    const char *path = path_join(scratch->arena, scratch->folder, name);
    assert_true(folder_make(path_folder(scratch->arena, path), &diag));
    assert_true(file_write(path, text, strlen(text), &diag));
    return path;
}

Run solrun_with(const Scratch *scratch, const char *const *arguments)
{
    Arena *arena = scratch->arena;
    const char *argv[64] = {SOL_BIN "/solrun"};
    bool json = false;
    for (int i = 0; arguments[i]; i++) {
        argv[i + 1] = arguments[i];
        json |= strcmp(arguments[i], "--json") == 0;
    }
    ProcessResult process = process_run(arena, &(Command){.argv = argv, .timeout_s = 600});
    if (process.end != PROCESS_EXITED || strstr(process.errors, "Sanitizer"))
        fail_msg("solrun %s\n%s", process.summary, process.errors);
    Run run = {.code = process.code, .output = process.output, .errors = process.errors};
    Diag diag = diag_to_stderr();
    JsonStream stream = {source_from_text(arena, "traces", run.output, process.output_length),
                         .offset = 0};
    for (const Json *trace; json && (trace = json_next(arena, &stream, &diag));)
        ARENA_PUSH(arena, run.traces, run.ntraces, trace);
    assert_false(stream.failed);
    return run;
}

const Json *trace_get(const Run *run, int trace, const char *path)
{
    if (trace >= run->ntraces) {
        fail_msg("no trace %d:\n%s", trace, run->errors);
        return NULL;
    }
    const Json *json = run->traces[trace];
    for (; *path; path += *path == '.') {
        char key[64];
        int length = (int)strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", length, path);
        json = json_get(json, key);
        path += length;
    }
    return json;
}

double trace_real(const Run *run, int trace, const char *path)
{
    const Json *json = trace_get(run, trace, path);
    if (!json_is(json, JSON_REAL))
        fail_msg("%s is no number in trace %d:\n%s", path, trace, run->errors);
    return json ? json->real : 0;
}

const char *trace_string(const Run *run, int trace, const char *path)
{
    const Json *json = trace_get(run, trace, path);
    assert_true(json_is(json, JSON_STRING));
    return json ? json->string : "";
}

bool trace_has_flag(const Run *run, int trace, const char *flag)
{
    const Json *flags = trace_get(run, trace, "sol.flags");
    for (int i = 0; flags && i < flags->count; i++)
        if (strcmp(flags->items[i].string, flag) == 0)
            return true;
    return false;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("expected \"%s\" in:\n%s", part, text);
}

void assert_outcome(const Run *run, int trace, const char *status, const char *log)
{
    const char *found = trace_string(run, trace, "evaluation.status");
    const char *found_log = trace_string(run, trace, "evaluation.log");
    if (strcmp(found, status) != 0)
        fail_msg("trace %d is %s, not %s: %s", trace, found, status, found_log);
    assert_contains(found_log, log);
    if (strcmp(status, "PASSED") != 0) {
        assert_true(trace_real(run, trace, "sol.score") == 0);
        assert_null(trace_get(run, trace, "evaluation.performance"));
    }
}

bool gpu_is_present(void)
{
    Diag diag = {0};
    Device *device = device_open((DeviceId){DEVICE_CUDA, 0}, &diag);
    bool present = device != NULL;
    device_close(device);
    text_free(&diag.log);
    return present;
}

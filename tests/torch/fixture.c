/* Problems are written as real definitions, so that the tests take the path that users do. */
#include "tests/torch/fixture.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "solar/torch/fork_server.h"

Arena *arena;
static const char *scratch;

bool fixture_begin(void)
{
    arena = arena_new();
    const char *probe[] = {python_program(arena), "-c",
                           "import importlib.util as u, sys; sys.exit(not u.find_spec('torch'))",
                           NULL};
    if (!probe[0] || !process_run(arena, &(Command){.argv = probe}).ok) {
        fputs("skipped: there is no Python with PyTorch; tools/test provides one\n", stderr);
        arena_free(arena);
        return false;
    }
    scratch = mkdtemp(arena_strdup(arena, "/tmp/sol-test-XXXXXX"));
    INVARIANT(scratch && chdir(scratch) == 0);
    setenv("SOL_CACHE_DIR", path_join(arena, scratch, ".cache"), 1);
    return true;
}

void fixture_end(void)
{
    path_remove(scratch);
    arena_free(arena);
}

void write_file(const char *path, const char *text)
{
    Diag diag = diag_to_stderr();
    INVARIANT(folder_make(path_folder(arena, path), &diag) &&
              file_write(path, text, strlen(text), &diag));
}

/* The parts of a definition that follow from the list of inputs. */
typedef struct Parts {
    Text parameters, axes, inputs, custom;
} Parts;

static void add_input(Parts *parts, char *input, const char *made)
{
    const char *name = strsep(&input, ":"), *dtype = strsep(&input, "[");
    text_printf(&parts->parameters, "%s, ", name);
    json_open_object(&parts->inputs, name);
    json_put_string(&parts->inputs, "dtype", dtype);
    if (input) {
        json_open_array(&parts->inputs, "shape");
        for (const char *extent; *(extent = strsep(&input, ",]"));) {
            json_put_string(&parts->inputs, NULL, extent);
            if (isalpha((unsigned char)*extent)) {
                json_open_object(&parts->axes, extent);
                json_close_object(&parts->axes);
            }
        }
        json_close_array(&parts->inputs);
    }
    json_close_object(&parts->inputs);
    if (made && strstr(made, arena_printf(arena, "%s=", name))) {
        json_open_object(&parts->custom, name);
        json_put_string(&parts->custom, "type", "custom");
        json_close_object(&parts->custom);
    }
}

static const char *reference_of(const Sketch *sketch, const char *parameters)
{
    Text text = {0};
    text_printf(&text, "import torch\nimport torch.nn.functional as F\ndef run(%s):\n", parameters);
    char *body = arena_strdup(arena, sketch->body);
    for (const char *line; (line = strsep(&body, "\n"));)
        text_printf(&text, "    %s\n", line);
    text_printf(&text, "def make(axes, device):\n    return dict(%s)\n",
                sketch->made ? sketch->made : "");
    return text_finish(&text, arena);
}

void write_problem(const char *folder, const Sketch *sketch)
{
    Parts parts = {0};
    json_open_object(&parts.axes, NULL);
    json_open_object(&parts.inputs, NULL);
    json_open_object(&parts.custom, NULL);
    char *inputs = arena_strdup(arena, sketch->inputs);
    for (char *input; (input = strsep(&inputs, " "));)
        add_input(&parts, input, sketch->made);

    Text text = {0};
    json_open_object(&text, NULL);
    json_put_string(&text, "name", sketch->name);
    json_put_string(&text, "reference",
                    reference_of(sketch, text_finish(&parts.parameters, arena)));
    json_put_string(&text, "custom_inputs_entrypoint", "make");
    text_printf(&text, ", \"axes\": %s}, \"inputs\": %s}, \"outputs\": {",
                text_finish(&parts.axes, arena), text_finish(&parts.inputs, arena));
    for (int i = 0; i == 0 || i < sketch->outputs; i++)
        text_printf(&text, "%s\"out%d\": {\"dtype\": \"float32\"}", i ? ", " : "", i);
    text_puts(&text, "}}");

    folder = path_join(arena, folder, sketch->name);
    write_file(path_join(arena, folder, "definition.json"), text_finish(&text, arena));
    const char *plain = arena_printf(arena, "{\"uuid\": \"w\", \"axes\": {}, \"inputs\": %s}}\n",
                                     text_finish(&parts.custom, arena));
    write_file(path_join(arena, folder, "workload.jsonl"),
               sketch->workloads ? sketch->workloads : plain);
}

ProcessResult solarc(const char *setting, const char *const *arguments)
{
    const char **argv = NULL, *environment[] = {setting, NULL};
    int count = 0;
    ARENA_PUSH(arena, argv, count, SOL_BIN "/solarc");
    for (; *arguments; arguments++)
        ARENA_PUSH(arena, argv, count, *arguments);
    ARENA_PUSH(arena, argv, count, NULL);
    return process_run(arena, &(Command){.argv = argv, .environment = environment});
}

const Json *result_of(const ProcessResult *run, const char *problem)
{
    Diag diag = diag_to_stderr();
    JsonStream lines = {.source = source_from_text(arena, "", run->output, run->output_length)};
    for (const Json *line; (line = json_next(arena, &lines, &diag));)
        if (strcmp(json_get_string(line, "problem", ""), problem) == 0)
            return line;
    fail_msg("no result for '%s':\n%s", problem, run->errors);
    return NULL;
}

int64_t flops_of(const Json *result)
{
    return json_get_integer(json_get(result, "flops"), "contraction", -1);
}

int64_t read_of(const Json *result)
{
    return json_get_integer(json_get(result, "bytes"), "read", -1);
}

int64_t written_of(const Json *result)
{
    return json_get_integer(json_get(result, "bytes"), "written", -1);
}

void assert_status(const ProcessResult *run, int status)
{
    if (run->end != PROCESS_EXITED || run->code != status) {
        fprintf(stderr, "%s%s", run->output, run->errors); /* Too long for a message. */
        fail_msg("solarc %s, not %d", run->summary, status);
    }
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in:\n%s", part, text);
}
